"""For a PyTorch extension that pip built for another GPU, the printed command works when it is run unchanged."""

import shutil
from pathlib import Path

import pytest

from support.frameworks import extension_tools
from support.paths import part
from support.run import run, run_on_gpu

LAUNCH = "import torch, my_ops; print(my_ops.launch())"


@pytest.fixture
def python(tmp_path):
    """A virtual environment on top of the real PyTorch."""
    run_well(
        [part("torch-2.10") / "bin/python", "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "env"],
        {},
    )
    return tmp_path / "env/bin/python"


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(Path(__file__).with_name("pip_extension"), tmp_path / "my-ops")


@pytest.fixture
def tools(tmp_path):
    return extension_tools() | {"PIP_CACHE_DIR": tmp_path / "pip-cache", "PIP_NO_INDEX": "1"}


def run_well(command, env, **options):
    outcome = run(command, env, timeout=900, **options)
    assert outcome.status == 0, outcome.stdout + outcome.stderr


def fail_and_fix(python, tools, directory):
    """Runs the first step of the fix, checks that the extension then runs on both GPUs, and returns the message."""
    failed = run_on_gpu([python, "-c", LAUNCH], "8.6", cwd=directory)
    assert failed.stdout == "209\n", failed.stderr
    assert "not in PyTorch, so reinstalling PyTorch" in failed.message["fix"]
    run_well(["sh", "-c", failed.message["fix"].splitlines()[0].split(": ", 1)[1]], tools, cwd="/")
    for gpu in ("8.6", "7.5"):
        fixed = run_on_gpu([python, "-c", LAUNCH], gpu, cwd=directory)
        assert (fixed.stdout, fixed.messages) == ("0\n", [])
    return failed.message


def test_installed_by_pip(python, source, tools, tmp_path):
    run_well([python, "-m", "pip", "install", "--no-build-isolation", source], tools | {"TORCH_CUDA_ARCH_LIST": "7.5"})
    message = fail_and_fix(python, tools, tmp_path)
    assert message["library"].endswith("(my_ops 1.0, pip)")


def test_built_in_place(python, source, tools):
    run_well([python, "setup.py", "build_ext", "--inplace"], tools | {"TORCH_CUDA_ARCH_LIST": "7.5"}, cwd=source)
    message = fail_and_fix(python, tools, source)
    assert message["library"].endswith("(your own build)")
