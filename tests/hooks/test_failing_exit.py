"""A program that fails after a library has hidden the reason, and programs that fail for other reasons."""

import os
import shlex
import shutil
import subprocess

import pytest
from causes.libraries import launching

from support.build import cc
from support.paths import KIMGSHIM
from support.run import clean_environment, gpu_environment, run, run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED_12, STATIC_11, STATIC_12, STATIC_13, kernel_library
from support.system_calls import count_calls

SUDDEN = {"_exit": 1, "_Exit": 1, "abort": -6, "assert": -6}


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


@pytest.mark.parametrize("how", ["exit", "race"])
def test_a_deferred_finding_is_printed_in_full(how, tmp_path):
    outcome = ending(how, hiding(fits="sm_86"), "query", KIMGSHIM_REPORT=tmp_path)
    message = outcome.message
    assert (outcome.status, message.severity) == (1, "warning")
    assert message.headline == "no kernel image for sm_86 in libhiding.so, kernel hidden (suspected)"
    assert message["call"].startswith("cudaFuncGetAttributes returned 209")
    assert message["fix"].startswith("rebuild libhiding.so")
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("how", SUDDEN)
def test_a_sudden_end_gives_what_is_held_and_a_command_for_the_rest(how):
    outcome = ending(how, hiding(fits="sm_86"), "query")
    message = outcome.message
    assert (outcome.status, message.severity) == (SUDDEN[how], "warning")
    assert message.headline == "no kernel image for sm_86 in libhiding.so, kernel hidden (suspected)"
    assert message["call"].startswith("cudaFuncGetAttributes returned 209")
    checked = run([KIMGSHIM, *shlex.split(message["fix"].partition(": kimgshim ")[2])])
    assert checked.status == 1
    assert "rebuild libhiding.so" in checked.stdout


def calls_added_to_ending(how, calls, tmp_path):
    counts = []
    for shim in False, True:
        settings = [f"--env={name}={value}" for name, value in gpu_environment("8.6", shim=shim).items()]
        run(["strace", "-yo", tmp_path / "trace", *settings, program(), how, *calls])
        _, marker, rest = (tmp_path / "trace").read_text().partition("\ngetppid(")
        assert marker
        counts.append(count_calls(rest))
    return counts[1] - counts[0]


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12, STATIC_13], ids=str)
@pytest.mark.parametrize("how", [*SUDDEN, "exit", "succeed"])
def test_the_system_calls_of_an_ending_without_evidence(how, runtime, tmp_path):
    calls = [hiding(), "-", hiding(STATIC_12), "-", hiding(runtime, "sm_86"), "query"]
    # A failing exit looks for the note of a ptxas, by this process's namespace and number.
    allowed = {"getpid": 1, "newfstatat": 1, "access": 1} if how == "exit" else {}
    assert calls_added_to_ending(how, calls, tmp_path) == allowed


def test_an_exit_does_not_read_one_of_nvidias_libraries_that_the_program_went_on_from(tmp_path):
    cublas = shutil.copy(hiding(STATIC_12, "sm_86"), tmp_path / "libcublas.so.12")
    assert "openat" in calls_added_to_ending("exit", [cublas, "refuse"], tmp_path)
    assert "openat" not in calls_added_to_ending("exit", [cublas, "refuse", *healthy()], tmp_path)


@pytest.mark.parametrize("how", SUDDEN)
def test_the_system_calls_of_a_sudden_end_with_a_finding(how, tmp_path):
    added = calls_added_to_ending(how, [hiding(fits="sm_86"), "query"], tmp_path)
    assert added.pop("writev") == 1
    about_stderr, about_signals = {"newfstatat", "poll"}, {"rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait"}
    assert set(added) <= {"getpid", "clock_gettime"} | about_stderr | about_signals
    assert added.total() < 12


@pytest.mark.parametrize("how", SUDDEN)
def test_a_sudden_end_reads_no_library_that_has_started(how, tmp_path):
    assert calls_added_to_ending(how, [hiding(STATIC_12), "refuse"], tmp_path) == {}


@pytest.mark.parametrize("state", ["full", "broken"])
def test_a_sudden_end_neither_waits_for_a_pipe_nor_dies_of_it(state, tmp_path):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    os.write(writing, bytes(1 << 20))
    os.set_blocking(writing, True)
    if state == "broken":
        os.close(reading)
    settings = [f"--env={name}={value}" for name, value in gpu_environment("8.6").items()]
    command = ["strace", "-o", tmp_path / "trace", *settings, program(), "_exit", hiding(fits="sm_86"), "query"]
    assert subprocess.run(command, env=clean_environment(), stderr=writing, timeout=60).returncode == 1
    (poll,) = [
        line for line in (tmp_path / "trace").read_text().partition("getppid(")[2].splitlines() if "poll(" in line
    ]
    assert "}], 1, 0)" in poll


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12], ids=str)
def test_an_exit_from_a_signal_handler_while_the_driver_starts(runtime):
    command = [program(), "signal", hiding(runtime), "refuse"]
    outcome = run_on_gpu(command, "8.6", env={"KIMGSHIM_ON_ERROR": "exit"}, timeout=60)
    assert (outcome.status, outcome.stderr) == (130, "")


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


def test_a_library_that_refuses_before_it_loads_anything():
    message = ending("exit", hiding(STATIC_12), "refuse", gpu="6.1", driver=575).message
    assert message.headline == "no kernel image for sm_61 in libhiding.so (suspected)"
    assert message["call"].startswith("none was seen to fail")


def test_a_launch_from_a_static_runtime_that_no_call_and_no_log_shows():
    outcome = ending("exit", kernel_library(STATIC_11, "sm_75"), "launch", driver=535)
    assert outcome.stdout == "launch: 209\n"
    assert outcome.message.headline == "no kernel image for sm_86 in libsm_75.so (suspected)"


@pytest.mark.parametrize("how", [*SUDDEN, "exit"])
@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_11, STATIC_12], ids=str)
def test_not_a_library_that_was_only_loaded(runtime, how):
    assert "kimgshim" not in ending(how, hiding(runtime), "-", *healthy()).stderr


def test_not_a_library_whose_shared_runtime_started():
    assert ending("exit", hiding(), "refuse").stderr == ""


def test_a_library_whose_static_runtime_started():
    assert ending("exit", hiding(STATIC_12), "refuse", *healthy()).message.headline.endswith("(suspected)")


def test_not_a_library_that_took_the_place_of_one_that_started(tmp_path):
    first, second = (shutil.copy(hiding(STATIC_12), tmp_path / name) for name in ("liba.so", "libb.so"))
    assert ending("exit", *healthy(), first, "refuse", first, "close", second, "-").stderr == ""


def test_not_in_a_program_that_used_no_gpu():
    assert ending("exit", hiding(), "-").stderr == ""


def test_not_an_optional_library(tmp_path):
    optional = shutil.copy(hiding(STATIC_12, "sm_90"), tmp_path / "libcusparseLt.so.0")
    assert ending("exit", optional, "refuse", *healthy()).stderr == ""
