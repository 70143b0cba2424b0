"""Printing a message must not harm the host program, even if its stderr is broken or a resource has run out."""

import json
import os
import re
import subprocess
import sys

import pytest

from support.actions import PROGRAMS, action_program, launcher, preload, run_actions
from support.build import cc
from support.run import clean_environment, gpu_environment, run_on_gpu, run_unchanged
from support.runtimes import SHARED_12, STATIC_11, STATIC_12, kernel_library
from support.stress import stress_command


@pytest.fixture
def survives(tmp_path):
    """Runs a failing program with the given streams. The saved report proves that the shim had a message to write."""

    def run(**options):
        environment = clean_environment() | gpu_environment("8.6") | {"KIMGSHIM_REPORT": str(tmp_path)}
        done = subprocess.run(
            stress_command("launches", 2), env=environment, stdout=subprocess.PIPE, timeout=120, **options
        )
        findings = [finding for path in tmp_path.iterdir() for finding in json.loads(path.read_text())["findings"]]
        assert {(finding["severity"], finding["error"]) for finding in findings} == {("error", 209)}
        return done.returncode == 0 and done.stdout.startswith(b"2 returned 209\n")

    return run


def test_stderr_is_closed(survives):
    assert survives(preexec_fn=lambda: os.close(2))


def launching_after(setup, directory, **options):
    """Runs Python code, and then a failing launch. Returns stderr and the file `data`."""
    code = f"import ctypes, os, sys; {setup}; print(ctypes.CDLL(sys.argv[1]).launch())"
    command = [sys.executable, "-c", code, kernel_library(SHARED_12, "sm_75")]
    outcome = run_on_gpu(command, "8.6", cwd=directory, **options)
    assert outcome.stdout == "209\n"
    return outcome, (directory / "data").read_text()


OPEN_DATA = "os.open('data', os.O_CREAT | os.O_WRONLY)"


def test_a_file_that_takes_the_place_of_a_stderr_that_was_never_open(tmp_path):
    assert launching_after(f"assert {OPEN_DATA} == 2", tmp_path, preexec_fn=lambda: os.close(2))[1] == ""


@pytest.mark.parametrize("setup", [f"os.close(2); assert {OPEN_DATA} == 2", f"os.dup2({OPEN_DATA}, 2)"])
def test_a_file_that_takes_the_place_of_stderr(setup, tmp_path):
    outcome, data = launching_after(setup, tmp_path)
    assert (outcome.stderr, data) == ("", "")


def test_a_file_that_takes_the_inode_of_a_deleted_stderr(tmp_path):
    def start_with_log():
        os.dup2(os.open(tmp_path / "log", os.O_CREAT | os.O_WRONLY), 2)

    setup = f"os.unlink('log'); os.close(2); {OPEN_DATA}"
    assert launching_after(setup, tmp_path, preexec_fn=start_with_log)[1] == ""


def test_a_program_that_redirects_stderr_and_keeps_the_original(tmp_path):
    outcome, data = launching_after(f"os.dup(2); os.dup2({OPEN_DATA}, 2)", tmp_path)
    assert (outcome.message.severity, data) == ("error", "")


def test_stderr_is_a_full_disk(survives):
    with open("/dev/full", "w") as full:
        assert survives(stderr=full)


def test_stderr_is_a_broken_pipe(survives):
    reading, writing = os.pipe()
    os.close(reading)
    assert survives(stderr=writing)
    os.close(writing)


def test_stderr_is_a_full_pipe_that_nobody_reads(survives):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    os.write(writing, bytes(1 << 20))
    os.set_blocking(writing, True)
    assert survives(stderr=writing)
    os.close(reading)
    os.close(writing)


def test_a_limit_on_file_size_raises_no_signal(tmp_path):
    env = {"KIMGSHIM_LOG": tmp_path / "log", "KIMGSHIM_REPORT": tmp_path / "reports"}
    outcome = run_unchanged(stress_command("no_room_on_disk", 0), "8.6", env=env)
    assert outcome.status == 0
    assert [message.severity for message in outcome.messages] == ["note", "note", "error", "error"]
    assert list(tmp_path.glob("reports/*")) == []


def test_a_message_that_the_log_has_no_room_for_goes_whole_to_stderr(tmp_path):
    outcome = run_on_gpu(stress_command("no_room_on_disk", 100), "8.6", env={"KIMGSHIM_LOG": tmp_path / "log"})
    assert [message.severity for message in outcome.messages] == ["note", "error", "error"]
    assert outcome.messages[1]["fix"]


def with_slow_io(action, **env):
    slow_io = cc("slow_io.so", "-shared", "-fPIC", PROGRAMS / "slow_io.c")
    return run_actions(
        [action_program("sandbox"), action, "1"], LD_PRELOAD=f"{slow_io}:{preload()['LD_PRELOAD']}", **env
    )


def test_a_short_write_is_continued():
    assert with_slow_io("bad_launch", WRITE_LIMIT="50").message == with_slow_io("bad_launch").message


def test_the_message_does_not_wait_for_slow_storage_and_the_report_does(tmp_path):
    def saved(name, **env):
        message = with_slow_io("bad_launch", KIMGSHIM_REPORT=tmp_path / name, **env).message
        (report,) = (json.loads(path.read_text()) for path in (tmp_path / name).iterdir())
        return message.fields.pop("also", None), message, report["affected"], report["findings"][0]["library"]

    fast, slow = saved("fast"), saved("slow", SLOW_FILE=kernel_library(SHARED_12, "sm_75"))
    assert fast[0] is None
    assert slow[0].startswith("at least 1 module in 1 loaded library has no image for this GPU; time ran out")
    assert slow[1:] == fast[1:]


def test_a_count_that_time_cut_short_says_so():
    also = with_slow_io("bad_launch", SLOW_FILE=launcher()).message["also"]
    assert also.startswith("at least 1 kernel in 1 loaded library has no image for this GPU; time ran out")


@pytest.mark.parametrize("spare", range(3))
def test_descriptors_have_run_out(spare):
    outcome = run_unchanged(stress_command("no_descriptors", spare), "8.6")
    assert len(outcome.messages) == (spare > 0)
    assert all(message["has"].startswith("machine code for sm_75; no PTX") for message in outcome.messages)


def test_an_exit_without_handlers_loses_nothing(tmp_path):
    outcome = run_on_gpu(stress_command("sudden_exit", 5), "8.6", env={"KIMGSHIM_REPORT": tmp_path})
    assert (outcome.status, len(outcome.messages), len(list(tmp_path.iterdir()))) == (5, 2, 1)


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12, STATIC_11], ids=str)
def test_the_drivers_log_gains_no_line(runtime, tmp_path):
    def log(shim):
        path = tmp_path / f"log-{shim}"
        run_on_gpu([runtime.routes(), "capture", "0", "1"], "7.5,8.6", shim=shim, env={"CUDA_LOG_FILE": path})
        return re.sub(r"(?m)^\[[^]]*\]\[[^]]*\]", "", path.read_text())

    plain = log(False)
    assert "No device code available" in plain
    assert log(True) == plain
