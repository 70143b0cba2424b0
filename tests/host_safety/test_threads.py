"""Threads and forks."""

import re

import pytest

from support.actions import preload
from support.run import run_on_gpu, run_unchanged
from support.runtimes import SHARED_12, SHARED_13, STATIC_12
from support.stress import stress_command


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_12], ids=str)
def test_64_threads_fail_at_once_under_tsan(runtime, tmp_path):
    env = preload("tsan") | {
        # NVIDIA's libraries are not instrumented, so the sanitizer cannot see how they synchronise calls to libc.
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1",
        "KIMGSHIM_REPORT": tmp_path,
    }
    command = ["setarch", "-R", *stress_command("threads", 64, "-fsanitize=thread", runtime=runtime)]
    outcome = run_on_gpu(command, "8.6", env=env)
    assert "ThreadSanitizer" not in outcome.stderr
    assert (outcome.status, outcome.stdout.splitlines()[0]) == (0, "192 returned 209")
    assert [message.severity for message in outcome.messages] == ["error"] * 3


def test_a_thread_with_a_small_stack(tmp_path):
    outcome = run_unchanged(stress_command("small_stack", 32 * 1024), "8.6", env={"KIMGSHIM_REPORT": tmp_path})
    assert (outcome.status, len(outcome.messages)) == (0, 3)


@pytest.mark.parametrize("variant", ["", "old_loader"])
def test_fork_during_a_diagnosis(variant):
    outcome = run_on_gpu(stress_command("forks", 200), "8.6", env=preload(variant))
    assert outcome.stdout.startswith("200 returned 0\n")
    assert outcome.message.severity == "error"


def test_each_forked_worker_prints_its_own_message(tmp_path):
    outcome = run_unchanged(stress_command("workers", 3), "8.6", env={"KIMGSHIM_REPORT": tmp_path})
    assert len(set(re.findall(r"kimgshim\[(\d+)\]: error", outcome.stderr))) == len(list(tmp_path.iterdir())) == 3
