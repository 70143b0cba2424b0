"""Triton 3.5.0 and NVRTC 12.8 on a GB10: the printed fix is applied, and the error goes."""

import shlex
import shutil
from pathlib import Path

import pytest

from support.compilers import FILES, SITE, compiling
from support.paths import part
from support.run import gpu_environment, run, run_on_gpu


@pytest.fixture
def environment(tmp_path):
    """A virtual environment for the fix to change. It takes pip from the one that it is made of."""
    run([part("triton-3.5") / "bin/python", "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "env"])
    yield tmp_path / "env"
    shutil.rmtree(tmp_path / "env")


def copy_package(environment, directory, record):
    site = part("triton-3.5") / SITE
    for source in (site / directory, next(site.glob(record))):
        shutil.copytree(source, environment / SITE / source.relative_to(site))


def after_the_fix(message, command, env):
    """Pastes the first step's command into a shell, and runs the program there."""
    fix = message["fix"].splitlines()[0].split(": ", 1)[1]
    variables = [f"{name}={value}" for name, value in (gpu_environment("12.1") | env).items()]
    return run(["bash", "-c", f"{{ {fix}; }} >&2 && env {shlex.join(map(str, [*variables, *command]))}"])


def test_triton(environment, tmp_path):
    copy_package(environment, "triton", "triton-*.dist-info")
    command = [environment / "bin/python", Path(__file__).with_name("triton_kernel.py")]
    env = {"TRITON_HOME": tmp_path, "TMPDIR": tmp_path}
    outcome = run_on_gpu(command, "12.1", env=env)
    message = outcome.message
    assert message.headline == "no kernel image for sm_121, because ptxas 12.8 (triton/ptxas) is too old"
    assert message["library"].endswith("/triton/backends/nvidia/bin/ptxas (triton 3.5.0, pip)")
    assert f"\nkimgshim: {message.headline}; set TRITON_PTXAS_PATH" in outcome.stderr.partition("PTXASError: ")[2]

    fixed = after_the_fix(message, command, env)
    assert (fixed.status, fixed.stdout, fixed.messages) == (0, "load gave 0\n", []), fixed.stderr


def test_nvrtc(environment):
    copy_package(environment, "nvidia/cuda_nvrtc", "nvidia_cuda_nvrtc_cu12-*.dist-info")
    command = compiling("nvrtc", "sm_121", path=environment / SITE / FILES["nvrtc"])
    fixed = after_the_fix(run_on_gpu(command, "12.1").message, command, {})
    assert (fixed.status, fixed.stdout, fixed.messages) == (0, "compiled\n", []), fixed.stderr
