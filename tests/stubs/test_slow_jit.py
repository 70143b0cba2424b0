"""The note about a long compilation of PTX. The shim gets a clock that jumps, so that nothing here depends on speed."""

import pytest

from support.build import cc
from support.run import gpu_environment, run
from support.runtimes import SHARED_12, SHARED_13, STATIC_11, STATIC_12, STATIC_13, Runtime, host, kernel_library
from support.stubs import PROGRAMS


def launch(*libraries, jump=11, driver=595, **env):
    settings = gpu_environment("8.6", driver) | {"CLOCK_JUMP": str(jump), **env}
    settings["LD_PRELOAD"] += f":{cc('fast_clock.so', '-shared', '-fPIC', PROGRAMS / 'fast_clock.c')}"
    opened = [word for library in libraries for word in ("local", library)]
    outcome = run([host(), *opened, *(word for i in range(len(libraries)) for word in ("launch", str(i)))], settings)
    expected = (7, "") if "END_IN_COMPILER" in env else (0, "0: no error\n" * len(libraries))
    assert (outcome.status, outcome.stdout) == expected, outcome.stderr
    return outcome


@pytest.mark.parametrize("mode", ["LAZY", "EAGER"])
@pytest.mark.parametrize(
    ("runtime", "driver"),
    [(runtime, 595) for runtime in (Runtime("11.8", "shared"), SHARED_12, SHARED_13, STATIC_11, STATIC_12, STATIC_13)]
    + [(Runtime("12.0", "shared"), 535), (SHARED_12, 575)],
    ids=str,
)
def test_only_the_library_without_machine_code_is_named(runtime, driver, mode):
    slow = kernel_library(runtime, "sm_75,compute_75")
    libraries = kernel_library(runtime, "sm_80"), slow, kernel_library(runtime, "sm_86,compute_75")
    note = launch(*libraries, driver=driver, CUDA_MODULE_LOADING=mode).message
    assert note.severity == "note"
    assert note.headline.endswith(f" s compiling PTX for sm_86 in {slow.name}")
    assert note["library"].startswith(str(slow))
    assert "no machine code for sm_86" in note["why"]
    assert "-gencode arch=compute_86,code=sm_86" in note["fix"]
    assert note["fix"].endswith("CUDA_MODULE_LOADING=LAZY" if mode == "EAGER" else "unset CUDA_CACHE_DISABLE")


@pytest.mark.parametrize(
    ("runtime", "mode"),
    [(runtime, mode) for runtime in (SHARED_12, SHARED_13, STATIC_12, STATIC_13) for mode in ("LAZY", "EAGER")]
    + [(Runtime("11.8", "shared"), "LAZY"), (STATIC_11, "LAZY")],
    ids=str,
)
def test_the_note_does_not_wait_for_the_end_of_a_module(runtime, mode):
    slow = kernel_library(runtime, "sm_75,compute_75")
    assert launch(slow, END_IN_COMPILER="1", CUDA_MODULE_LOADING=mode).message["library"].startswith(str(slow))


def test_a_short_wait_is_silent():
    assert launch(kernel_library(SHARED_12, "compute_75"), jump=0).stderr == ""


def test_compiling_that_the_user_has_forced_is_silent():
    assert launch(kernel_library(SHARED_12, "sm_86,compute_75"), CUDA_FORCE_PTX_JIT="1").stderr == ""


def test_code_from_the_drivers_cache_is_silent(tmp_path):
    cache = {"CUDA_CACHE_DISABLE": "0", "CUDA_CACHE_PATH": tmp_path}
    library = kernel_library(SHARED_12, "compute_75")
    assert "CUDA_CACHE_MAXSIZE" in launch(library, **cache).message["fix"]
    assert launch(library, jump=1, **cache).stderr == ""


def test_the_note_is_no_finding(tmp_path):
    outcome = launch(kernel_library(SHARED_12, "compute_75"), KIMGSHIM_REPORT=tmp_path, KIMGSHIM_ON_ERROR="exit")
    assert (outcome.message.severity, list(tmp_path.iterdir())) == ("note", [])
