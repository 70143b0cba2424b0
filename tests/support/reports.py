"""Saved reports to test and time `kimgshim report` with, and what the tests of whole jobs and of Python share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from support.paths import BUILD, KIMGSHIM, TESTS
from support.run import Outcome, gpu_environment, run, unfolded

VERSION_1 = TESTS / "report/saved/version-1.json"
SAME_FILES = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]


def example(**changes: Any) -> Any:
    """The checked-in version 1 report, as a new dictionary with some of its keys replaced."""
    return json.loads(VERSION_1.read_text()) | changes


def save(directory: Path, report: Any) -> Path:
    """Writes a report as the shim would."""
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"kimgshim-{report['host']}-{report['pid']}.json"
    path.write_text(json.dumps(report, indent=2, ensure_ascii=False) + "\n")
    return path


def only_report(directory: Path) -> Any:
    (path,) = directory.iterdir()
    return json.loads(unfolded(path.read_text()))


def merge(*arguments: str | Path) -> str:
    """Returns what `kimgshim report` prints, and checks that it succeeds with nothing on stderr."""
    outcome = run([KIMGSHIM, "report", *arguments])
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


def on_loopback(command: Sequence[str | Path]) -> Outcome:
    """Runs a launcher in a network of its own, since launchers listen on every address that they can find."""
    return run([*SAME_FILES, "--unshare-net", *command])


def as_host(name: str, gpu: str, reports: Path, driver: int = 595) -> list[str]:
    """What goes before a command to run it with the shim, on a host of that name with those GPUs."""
    variables = gpu_environment(gpu, driver) | {"KIMGSHIM_REPORT": str(reports)}
    return [*SAME_FILES, "--unshare-uts", "--hostname", name, "env", *map("=".join, variables.items())]


def check_frames(python: str | Path) -> None:
    """Makes that interpreter compare its own stacks with those that the shim reads from its memory."""
    outcome = run([python, TESTS / "report/frames.py", BUILD / "tests/libpython_probe.so"], {"LC_ALL": "C.UTF-8"})
    assert outcome.status == 0, outcome.stderr
    assert int(outcome.stdout) > 200
