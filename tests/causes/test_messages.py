"""Each cause, reproduced on the real driver, gives the message in messages.txt, which docs/causes.md quotes."""

import re

import pytest
from causes.libraries import HERE, driver_without_jit, failure, launching, loading, place

from support.build import nvcc, toolkit_root
from support.compilers import compiler_file, compiling
from support.paths import ROOT
from support.reports import only_report
from support.run import REMINDER, run_on_gpu, unfolded

PAGE = (ROOT / "docs/causes.md").read_text()
BAD_PTX = b".version 8.0\n.target sm_80\n.address_size 64\n.entry scale() { no_such_instruction; }\n"


def fatbin_of_cuda_13():
    return nvcc("ops.fatbin", HERE / "ops.cu", "-fatbin", images="sm_86", toolkit="13.2").read_bytes()


# For each cause: a function that builds the library in a scratch directory, the GPU, the driver, and variables.
SCENARIOS = {
    "bad-image": (lambda directory: loading(b"<html>404 Not Found</html>", directory), "8.6", 595, {}),
    "kernel-not-in-image": (lambda _: launching("sm_75,sm_80", "-DBF16"), "7.5", 595, {}),
    "stub-kernel": (lambda _: launching("sm_75,sm_80", "-DSTUB"), "7.5", 595, {}),
    "jit-forced": (lambda _: launching("sm_75"), "7.5", 595, {"CUDA_FORCE_PTX_JIT": "1"}),
    "jit-disabled": (lambda _: launching("compute_80"), "8.6", 595, {"CUDA_DISABLE_PTX_JIT": "1"}),
    "jit-missing": (lambda _: launching("compute_80"), "8.6", 595, {}),
    "ptx-shadowed": (lambda _: launching("compute_80,compute_90a"), "12.0", 575, {}),
    "ptx-too-new": (lambda _: launching("sm_80,compute_80", toolkit="13.2"), "9.0", 590, {}),
    "driver-too-old": (lambda directory: loading(fatbin_of_cuda_13(), directory), "8.6", 535, {}),
    "jetson": (lambda _: launching("sm_80,sm_90"), "8.7", 575, {}),
    "arch-specific": (lambda _: launching("sm_80,sm_90a,sm_100a"), "10.3", 595, {}),
    "gpu-too-new": (lambda _: launching("sm_61"), "7.5", 575, {}),
    "gpu-too-old": (lambda _: launching("sm_80,sm_90"), "6.1", 575, {}),
    "not-built": (lambda _: launching("sm_80,sm_90,sm_100,sm_120"), "11.0", 595, {}),
    "compiler-too-old": (lambda _: compiler_file("nvrtc"), "12.1", 595, {}),
    "compiler-too-new": (lambda _: toolkit_root("13.5") / "bin/ptxas", "6.1", 575, {}),
    "unknown": (lambda directory: loading(BAD_PTX, directory), "8.6", 595, {}),
}


def as_documented(message, directory):
    """Replaces the parts of the message that depend on the run, or on whether the tests are in a container."""
    message = re.sub(r"kimgshim\[\d+\]", "kimgshim[4127]", message).replace(str(directory), "/app")
    return message.replace("mount the host's", "install the driver's").replace("the host's driver", "the driver")


def refusal(compiler, gpu, driver, directory):
    """Returns the message, with the paths of an environment in /env, and the saved finding."""
    command = compiling("ptxas" if compiler.name == "ptxas" else "nvrtc", f"sm_{gpu.replace('.', '')}", path=compiler)
    message = run_on_gpu(command, gpu, driver, env={"KIMGSHIM_REPORT": directory}).stderr
    message = message.replace(str(compiler).split("/lib/python3")[0], "/env").replace(str(command[1].parent), "/app")
    message = re.sub(r"compile.py:\d+", "compile.py:7", message)
    return re.sub(r"called by \S+", "called by /env/bin/python3.12", message), only_report(directory)["findings"][0]


def test_every_cause_has_a_scenario_and_a_section():
    causes = re.findall(r'X\(CAUSE_\w+, "(.*)"\)', (ROOT / "shim/core/verdict/verdict.h").read_text())
    assert causes == list(SCENARIOS) == re.findall(r"^### (.*)", PAGE, re.MULTILINE)


@pytest.mark.parametrize("cause", SCENARIOS)
def test_the_message(cause, tmp_path):
    build, gpu, driver, env = SCENARIOS[cause]
    if cause == "jit-missing":
        env = driver_without_jit(driver, tmp_path / "driver")
    if cause.startswith("compiler"):
        message, finding = refusal(build(tmp_path), gpu, driver, tmp_path)
    else:
        outcome, finding = failure(place(build(tmp_path), tmp_path / "libops.so"), gpu, driver, tmp_path, env)
        message = outcome.stderr
    assert finding["cause"] == cause
    expected = re.search(rf"(?ms)^# {cause}\n(.*?)(?=^#|\Z)", (HERE / "messages.txt").read_text())[1]
    assert as_documented(REMINDER.sub("", message), tmp_path) == unfolded(expected)
    section = re.search(rf"(?ms)^### {cause}\n(.*?)^##", PAGE)[1]
    assert [sample for sample in re.findall(r"(?s)```text\n(.*?)```", section) if sample not in expected] == []
