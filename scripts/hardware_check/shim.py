"""Finds kimgshim, runs a command with and without its shim, and reads the shim's messages."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from .process import CannotRun, Outcome, Runner

BUILT = Path(__file__).resolve().parents[2] / "build/kimgshim"


@dataclass(frozen=True)
class Kimgshim:
    command: Path
    version: str

    def run(self, runner: Runner, command: Sequence[str | Path], env: Mapping[str, str]) -> Outcome:
        return runner.run([self.command, "run", "--", *command], env)


def find_kimgshim(runner: Runner, named: str | None) -> Kimgshim:
    found = shutil.which(named) if named else shutil.which(BUILT) or shutil.which("kimgshim")
    if not found:
        place = f"at {named}" if named else "in this checkout's build directory or on PATH"
        raise CannotRun(f"no kimgshim {place}. Name the command with --kimgshim")
    command = Path(found).absolute()
    runner.output_of([command, "path"])
    return Kimgshim(command, runner.output_of([command, "--version"]).strip())


@dataclass
class Message:
    severity: str
    headline: str
    fields: dict[str, str] = field(default_factory=dict)


def messages_in(stderr: str) -> list[Message]:
    messages: list[Message] = []
    label = None
    for line in stderr.splitlines():
        if "]: note: the GPU error in " in line:  # it only repeats a fix
            label = None
        elif start := re.search(r"kimgshim\[\d+\]: (\w+): (.*)", line):
            messages.append(Message(start[1], start[2]))
            label = ""
        elif label is not None and (labelled := re.match(r"  ([a-z]+): +(.*)", line)):
            label = labelled[1]
            messages[-1].fields[label] = labelled[2]
        elif label and line.startswith("    "):
            messages[-1].fields[label] += f" {line.strip()}"
        else:
            label = None
    return messages


def change_by_shim(plain: Outcome, shimmed: Outcome) -> str | None:
    """How the status or stdout differs with the shim, if it does."""
    if shimmed.status != plain.status:
        return f"it {shimmed.ending} with the shim, but {plain.ending} without"
    for before, after in zip_longest(plain.stdout.splitlines(), shimmed.stdout.splitlines(), fillvalue=""):
        if before != after:
            return f"it printed '{after}' with the shim, but '{before}' without"
    return None


def harm_to_healthy_run(plain: Outcome, shimmed: Outcome) -> str | None:
    """What the shim printed or changed in a run where it should do neither."""
    if messages := messages_in(shimmed.stderr):
        return f"the shim printed '{messages[0].severity}: {messages[0].headline}'"
    return change_by_shim(plain, shimmed)
