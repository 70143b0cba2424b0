"""A program that fails after a library has hidden the reason, and programs that fail for other reasons."""

import shutil

import pytest
from causes.libraries import install_wheel, launching

from support.build import cc
from support.run import run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED_12, STATIC_12, STATIC_13

ENDINGS = {"exit": 1, "_exit": 1, "_Exit": 1, "abort": -6, "assert": -6, "race": -6}


def program():
    return cc("ending", PROGRAMS / "ending.c", "-ldl", "-pthread", "-rdynamic")


def ending(how, *calls, gpu="8.6", driver=595, **env):
    outcome = run_unchanged([program(), how, *calls], gpu, driver, env)
    assert "run" not in calls or "run: 0\n" in outcome.stdout
    return outcome


def hiding(runtime=SHARED_12, images="sm_75", fits=None):
    """With `fits`, the library has other code for those images."""
    parts = [runtime.compile(PROGRAMS / "hiding.cu", images=images)]
    parts += [runtime.compile(PROGRAMS / "fitting.cu", images=fits)] if fits else []
    return runtime.link("libhiding.so", *parts)


def healthy():
    return [launching("sm_86"), "run"]


@pytest.mark.parametrize("how", ENDINGS)
def test_a_deferred_finding_is_printed_in_full(how, tmp_path):
    outcome = ending(how, hiding(fits="sm_86"), "query", KIMGSHIM_REPORT=tmp_path)
    message = outcome.message
    assert (outcome.status, message.severity) == (ENDINGS[how], "warning")
    assert message.headline == "no kernel image for sm_86 in libhiding.so, kernel hidden (suspected)"
    assert message["call"].startswith("cudaFuncGetAttributes returned 209")
    assert message["fix"].startswith("rebuild libhiding.so")
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("how", ["succeed", "vfork"])
def test_not_if_the_program_succeeds(how):
    assert ending(how, hiding(fits="sm_86"), "query").stderr == ""


def test_not_if_the_program_went_on_with_other_code():
    assert ending("exit", hiding(fits="sm_86"), "query", *healthy()).stderr == ""


def test_eager_loading_is_never_the_suspect():
    calls = [hiding(STATIC_12, fits="sm_86"), "allocate"]
    assert "failures held: 0" not in ending("exit", *calls, CUDA_MODULE_LOADING="EAGER", KIMGSHIM_VERBOSE="1").stderr
    assert ending("exit", *calls, CUDA_MODULE_LOADING="EAGER").stderr == ""


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12], ids=str)
@pytest.mark.parametrize("function", ["query", "query_and_log"])
def test_the_probes_of_nccl_are_never_the_suspect(runtime, function, tmp_path):
    nccl = shutil.copy(hiding(runtime, "sm_90a", fits="sm_80,sm_90"), tmp_path / "libnccl.so.2")
    outcome = ending("exit", nccl, function, KIMGSHIM_ON_ERROR="exit")
    assert (outcome.status, outcome.stderr) == (1, "")
    assert outcome.stdout != f"{function}: 0\n"


@pytest.mark.parametrize("function", ["query_and_log", "query_and_name"])
@pytest.mark.parametrize("fits", [None, "sm_86"], ids=["warned of", "deferred"])
def test_an_error_whose_text_is_asked_for_has_leaked(function, fits):
    command = [program(), "succeed", hiding(fits=fits), function]
    outcome = run_on_gpu(command, "8.6", env={"KIMGSHIM_ON_ERROR": "exit"})
    assert outcome.status == 209
    assert [message.severity for message in outcome.messages] == ["warning"] * (not fits) + ["error"]


@pytest.mark.parametrize("runtime", [STATIC_12, STATIC_13], ids=["the GPU", "the driver"])
def test_a_library_that_refuses_before_it_loads_anything(runtime):
    message = ending("exit", "libcuda.so.1", "-", hiding(runtime), "refuse", gpu="6.1", driver=575).message
    assert message.headline == "no kernel image for sm_61 in libhiding.so (suspected)"
    assert message["call"].startswith("none was seen to fail")


def test_a_loaded_library_with_no_code_for_the_gpu():
    assert ending("abort", hiding(), "-", *healthy()).message.headline.endswith("in libhiding.so (suspected)")


def test_not_a_library_whose_static_runtime_never_started():
    assert ending("exit", hiding(STATIC_12), "-", *healthy()).stderr == ""
    assert ending("exit", hiding(STATIC_12), "refuse", *healthy()).message.headline.endswith("(suspected)")


def test_not_in_a_program_that_used_no_gpu():
    assert ending("exit", hiding(), "-").stderr == ""


def test_not_an_optional_library(tmp_path):
    optional = shutil.copy(hiding(images="sm_90"), tmp_path / "libcusparseLt.so.0")
    assert ending("exit", optional, "-", *healthy()).stderr == ""


def test_not_a_part_of_a_package_whose_other_code_runs(tmp_path):
    main = install_wheel(tmp_path, "engine", "1.0", launching("sm_86"), "engine/_C.so")
    calls = [shutil.copy(hiding(images="sm_90"), main.with_name("_extra.so")), "-", main, "run"]
    assert ending("exit", *calls).message.headline.endswith("engine/_extra.so (suspected)")
    with open(next(tmp_path.rglob("RECORD")), "a") as record:
        record.write("engine/_extra.so,,\n")
    assert ending("exit", *calls).stderr == ""
