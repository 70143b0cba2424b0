"""A runtime of a later major release than the driver, which gives error 35 for every call."""

import sys

import pytest
from causes.libraries import install_wheel

from support.build import cc
from support.paths import KIMGSHIM, SHIM, driver_directory
from support.reports import merge, only_report
from support.run import REMINDER, run, run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED_12, SHARED_13, STATIC_12, STATIC_13, Runtime, kernel_library

OF_CUDA_13 = [Runtime("13.0", "shared"), Runtime("13.0", "static"), SHARED_13, STATIC_13]


def calling(*libraries, function="launch"):
    """Opens the libraries, prints the result of the last one's function, and succeeds."""
    code = f"import ctypes, sys; print([ctypes.CDLL(path) for path in sys.argv[1:]][-1].{function}())"
    return [sys.executable, "-c", code, *libraries]


def launch(runtime, gpu, driver=575, images="sm_75,sm_80", **env):
    outcome = run_unchanged(calling(kernel_library(runtime, images)), gpu, driver, env)
    assert outcome.stdout == "35\n"
    return outcome


@pytest.mark.parametrize("runtime", OF_CUDA_13, ids=str)
def test_a_newer_driver_helps_if_the_build_covers_the_gpu(runtime):
    message = launch(runtime, "8.0", KIMGSHIM_ON_ERROR="exit").message
    assert message.severity == "warning"
    assert message.headline.endswith("for sm_80 in libsm_75,sm_80.so, whose CUDA 13 runtime is newer than the driver")
    assert message["needs"] == "sm_80 (NVIDIA A100-PCIE-40GB; driver for CUDA 12.9)"
    update, rebuild = message["fix"].splitlines()
    assert "driver to 580 or later (CUDA 13.0)" in update
    assert "for capability 8.0 (needs CUDA 11.0 to 12.9)" in rebuild


@pytest.mark.parametrize("runtime", OF_CUDA_13, ids=str)
def test_it_does_not_if_cuda_has_dropped_the_gpu(runtime, tmp_path):
    message = launch(runtime, "7.0", KIMGSHIM_REPORT=tmp_path).message
    assert message["why"].endswith("updating the driver will not help: CUDA 13 has dropped sm_70")
    assert "driver" not in message["fix"]
    (finding,) = only_report(tmp_path)["findings"]
    assert (finding["error"], finding["runtime"], finding["cause"]) == (35, "13.0", "gpu-too-old")
    assert message["why"] in merge(tmp_path)


def test_nor_if_the_build_has_left_it_out():
    message = launch(SHARED_13, "9.0").message
    assert "updating the driver will not help: the GPU is newer than every image" in message["why"]
    assert "driver" not in message["fix"]


def test_the_driver_that_is_named_reads_the_ptx():
    assert "driver to 595 or later (CUDA 13.2)" in launch(SHARED_13, "9.0", images="compute_80").message["fix"]


@pytest.mark.parametrize(("runtime", "branch"), [(SHARED_12, 525), (STATIC_12, 525), (STATIC_13, 580)], ids=str)
def test_a_driver_before_cuda_12(runtime, branch):
    assert f"driver to {branch} or later" in launch(runtime, "8.0", 470).message["fix"]


def test_each_kind_of_gpu_gets_its_own_answer():
    volta, ampere = launch(SHARED_13, "7.0,8.0,8.0").messages
    assert ("will not help" in volta["why"], "will not help" in ampere["why"]) == (True, False)


def test_for_an_unknown_gpu_it_says_what_the_build_covers():
    message = launch(SHARED_13, "7.0:Mystery").message
    assert message["needs"].startswith("unknown (Mystery")
    assert message["has"].startswith("machine code for sm_75 sm_80")
    assert "helps only if one of the images above serves the GPU" in message["why"]


def test_a_caller_without_device_code_stands_for_its_package(tmp_path):
    """Another package has registered its kernels first, and is not meant."""
    other = install_wheel(tmp_path, "other", "1.0", kernel_library(SHARED_13, "sm_90"), "other/ops.so")
    kernels = install_wheel(tmp_path, "engine", "1.0", kernel_library(SHARED_13, "sm_80"), "engine/ops.so")
    core = kernels.with_name("core.so")
    core.write_bytes(SHARED_13.link("core.so", cc("core.o", "-c", "-fPIC", PROGRAMS / "count_devices.c")).read_bytes())
    with open(next(tmp_path.rglob("engine-*/RECORD")), "a") as record:
        record.write("engine/core.so,,\n")
    message = run_unchanged(calling(other, kernels, core, function="count"), "8.0", 575).message
    assert message["library"].startswith(f"{kernels} (engine 1.0")


@pytest.mark.parametrize(
    ("package", "step"),
    [
        ("cupy_cuda13x", " fix --gpu 7.0 --driver 12.9 "),
        ("bindings", "a build of bindings made with CUDA 12.9 or earlier"),
    ],
)
def test_a_package_that_has_only_the_runtime(package, step, tmp_path):
    """CuPy's wheels have the platform tag of a local build."""
    library = STATIC_13.link("core.so", cc("core.o", "-c", "-fPIC", PROGRAMS / "count_devices.c"))
    installed = install_wheel(tmp_path, package, "14.0", library, "package/core.so")
    next(tmp_path.rglob("WHEEL")).write_text("Tag: cp312-cp312-linux_x86_64\n")
    message = run_unchanged(calling(installed, function="count"), "7.0", 575).message
    assert "will not help" in message["why"]
    (only,) = message["fix"].splitlines()
    assert step in only


def test_a_package_that_starts_cuda_for_another_is_not_replaced_alone(tmp_path):
    library = STATIC_13.link("core.so", cc("core.o", "-c", "-fPIC", PROGRAMS / "count_devices.c"))
    bindings = install_wheel(tmp_path, "bindings", "13.0", library, "bindings/core.so")
    user = install_wheel(tmp_path, "arrays", "1.0", kernel_library(SHARED_13, "sm_80"), "arrays/ops.so")
    message = run_unchanged(calling(user, bindings, function="count"), "7.0", 575).message
    assert (message["library"].startswith(str(bindings)), message["fix"].startswith("get one plan")) == (True, True)


def test_a_runtime_that_was_only_opened_is_named_itself():
    message = run_unchanged(calling(SHARED_13.library, function="cudaDeviceSynchronize"), "8.0", 575).message
    assert message["library"].startswith(str(SHARED_13.library))
    assert "driver to 580 or later (CUDA 13.0)" in message["fix"].splitlines()[0]


def test_the_driver_is_not_initialised(tmp_path):
    code = "import ctypes as c, sys; c.CDLL(sys.argv[1]).launch(); print(c.CDLL('libcuda.so.1').cuCtxSynchronize())"
    outcome = run_on_gpu([sys.executable, "-c", code, kernel_library(SHARED_13, "sm_80")], "8.0", 575)
    assert (outcome.stdout, len(outcome.messages)) == ("3\n", 1)


@pytest.mark.parametrize("runtime", [SHARED_13, STATIC_13], ids=str)
def test_silent_without_a_driver(runtime):
    outcome = run(calling(kernel_library(runtime, "sm_80")), {"LD_PRELOAD": SHIM})
    if outcome.stdout != "35\n":
        pytest.skip("this machine has a driver")
    assert outcome.stderr == ""


@pytest.mark.parametrize("hidden", ["", "-1", "NoDevFiles"])
def test_silent_if_the_program_is_to_use_no_gpu(hidden):
    assert launch(SHARED_13, "8.0", CUDA_VISIBLE_DEVICES=hidden).stderr == ""


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12], ids=str)
def test_silent_under_an_older_driver_of_the_same_major_release(runtime):
    outcome = run_unchanged(calling(kernel_library(runtime, "sm_80")), "8.0", 535)
    assert (outcome.stdout, outcome.stderr) == ("0\n", "")


@pytest.mark.parametrize("driver", [470, 575, 595])
def test_silent_if_a_program_only_looks_at_the_driver(driver):
    code = """import ctypes as c, _ctypes
cuda = c.CDLL("libcuda.so.1")
hasattr(cuda, "cuGetProcAddress_v2"), cuda.cuDriverGetVersion(c.byref(c.c_int()))
_ctypes.dlclose(cuda._handle)"""
    assert run_unchanged([sys.executable, "-c", code], "8.0", driver).stderr == ""


def test_simulate_follows_such_a_report(tmp_path):
    launch(SHARED_13, "7.0,8.0", KIMGSHIM_REPORT=tmp_path)
    command = [KIMGSHIM, "simulate", "--like", *tmp_path.iterdir(), "--", *calling(kernel_library(SHARED_13, "sm_80"))]
    outcome = run(command, {"LD_LIBRARY_PATH": driver_directory(575)})
    assert (outcome.stdout, len(outcome.messages)) == ("35\n", 2)
    assert "its GPU" not in outcome.stderr
    assert "another cause" not in outcome.stderr


def test_simulate_fails_a_run_that_fell_back_to_the_cpu():
    command = [KIMGSHIM, "simulate", "--each", "--gpu", "A100", "--", *calling(kernel_library(SHARED_13, "sm_80"))]
    outcome = run(command, {"LD_LIBRARY_PATH": driver_directory(575)}, input="")
    assert outcome.status == 1
    assert "error: libsm_80.so: driver-too-old" in outcome.stdout


def test_a_program_that_fails_after_the_refusal_ends_with_the_fix():
    code = "import ctypes, sys; sys.exit(f'error {ctypes.CDLL(sys.argv[1]).launch()}')"
    outcome = run_on_gpu([sys.executable, "-c", code, kernel_library(SHARED_13, "sm_75,sm_80")], "8.0", 575)
    (note,) = REMINDER.findall(outcome.stderr.partition("error 35\n")[2])
    assert "driver to 580 or later" in note
