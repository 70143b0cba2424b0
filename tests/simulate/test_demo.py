"""scripts/demo shows CUDA's error and then ours, on the machine's GPU or a simulated one."""

import shutil
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT, part
from support.run import gpu_environment, parse_messages, run

CUDA_ERROR = "CUDA error: no kernel image is available for execution on the device"


def demo(env):
    outcome = run([ROOT / "scripts/demo"], {"KIMGSHIM_BUILD_DIR": BUILD, **env}, timeout=900)
    assert outcome.status == 0, outcome
    which, rest = outcome.stdout.split("== Without kimgshim")
    without, with_shim = rest.split("== With kimgshim")
    assert CUDA_ERROR in without
    assert not parse_messages(without)
    (message,) = parse_messages(with_shim)
    assert message["library"].startswith(f"{BUILD}/demo")
    assert message["kernel"] == "scale(float*, float)"
    return which, message


def test_without_a_gpu(user):
    # The tests' user has an empty cache, but the compiler need not be downloaded again.
    which, message = demo({**user, "KIMGSHIM_DEV_CACHE": part("cuda-12.9").parent})
    assert "using a simulated one" in which
    assert "sm_86" in message.headline


def test_on_a_machine_with_the_gpu_that_it_would_have_built_for():
    which, message = demo(gpu_environment("9.0", shim=False))
    assert "Using this machine's GPU: NVIDIA H100 PCIe" in which
    assert "sm_90" in message.headline


def test_the_scripts_need_no_conda_client_and_no_cache(tmp_path):
    if shutil.which("conda", path="/usr/bin:/bin"):
        pytest.skip("this machine has a conda client among the system's programs")
    env = {"PATH": "/usr/bin:/bin", "KIMGSHIM_DEV_CACHE": tmp_path, "MAMBA_ROOT_PREFIX": tmp_path / "mamba"}
    outcome = run([ROOT / "scripts/fetch", "nvml-13.2"], env, timeout=900)
    assert "installing micromamba" in outcome.stderr
    assert list(Path(outcome.stdout.strip()).rglob("nvml.h")), outcome
