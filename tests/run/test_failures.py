"""Each subcommand ends with its documented status, and names the cause, when memory or its output runs out."""

from pathlib import Path

import pytest

from support.build import cc
from support.images import fatbin, library
from support.paths import KIMGSHIM
from support.reports import VERSION_1
from support.run import run

MOST_TRIALS = 120


@pytest.mark.parametrize(
    ("arguments", "failure"),
    [
        (["path"], 2),
        (["run", "--report", "saved", "true"], 125),
        (["check", "--gpu", "8.6", "ops.so"], 2),
        (["find", "--gpu", "8.6", "--indexes-of", "requirements.txt", "--python", "absent", "ops"], 2),
        (["report", VERSION_1], 2),
        (["report", "--json", VERSION_1], 2),
        (["simulate", "--like", VERSION_1, "--driver", "none", "true"], 125),
    ],
)
def test_memory_may_run_out_at_any_point(tmp_path, arguments, failure):
    (tmp_path / "ops.so").write_bytes(library(fatbin("sm_86")))
    (tmp_path / "requirements.txt").write_text("--no-index\nops==1.0\n")
    preload = {"LD_PRELOAD": cc("refuse_memory.so", "-shared", "-fPIC", Path(__file__).with_name("refuse_memory.c"))}
    with (tmp_path / "tally").open("w") as tally:
        counting = {**preload, "TALLY": str(tally.fileno())}
        usual = run([KIMGSHIM, *arguments], counting, cwd=tmp_path, pass_fds=[tally.fileno()])
    count, noticed = (tmp_path / "tally").stat().st_size, 0
    for first in range(1, count + 1, count // MOST_TRIALS + 1):
        outcome = run([KIMGSHIM, *arguments], {**preload, "REFUSE_ALL_FROM": str(first)}, cwd=tmp_path)
        if outcome != usual:
            assert (outcome.status, "memory" in outcome.stderr) == (failure, True), (first, outcome)
            noticed += 1
    assert noticed


@pytest.mark.parametrize(
    ("arguments", "failure"),
    [(["--help"], 2), (["path"], 2), (["find", "-h"], 2), (["run", "-h"], 125), (["report", "--json", VERSION_1], 2)],
)
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left on device"), (">&-", "Bad file descriptor")]
)
def test_output_that_cannot_be_written(arguments, failure, redirection, cause):
    outcome = run(["sh", "-c", f'"$@" {redirection}', "sh", KIMGSHIM, *arguments])
    assert (outcome.status, outcome.stderr) == (failure, f"kimgshim: cannot write to standard output: {cause}\n")


def test_run_needs_no_temporary_folder():
    outcome = run([KIMGSHIM, "run", "echo", "ran"], {"TMPDIR": "/dev/null/absent"})
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "ran\n", "")
