"""What the benchmarks share: counting instructions, and tables with targets."""

import sys
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from support.run import run_on_gpu


@dataclass
class Profile:
    """The main thread of one run. Shared objects are identified by their file names."""

    instructions: Counter[str] = field(default_factory=Counter)
    calls: Counter[tuple[str, str]] = field(default_factory=Counter)  # by calling and called object
    inside_calls: Counter[tuple[str, str]] = field(default_factory=Counter)  # the instructions of those calls


def read_profile(text: str) -> Profile:
    profile, current, callee = Profile(), "", ""
    lines = iter(text.splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if key == "ob":
            current = Path(value).name
        elif key == "cob":
            callee = Path(value).name
        elif key == "calls":
            profile.calls[current, callee or current] += int(value.split()[0])
            profile.inside_calls[current, callee or current] += int(next(lines).split()[1])
            callee = ""
        elif line[:1].isdigit():
            profile.instructions[current] += int(line.split()[1])
    return profile


def callgrind(
    command: Sequence[str | Path], gpu: str, shim: bool = True, env: Mapping[str, str] | None = None
) -> Profile:
    with tempfile.TemporaryDirectory() as directory:
        options = ["--separate-threads=yes", "--compress-strings=no", "--compress-pos=no", "--skip-plt=no"]
        # Without fair scheduling, the driver's busy wait can keep the simulator's thread from running for minutes.
        options.append("--fair-sched=yes")
        valgrind = ["valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={directory}/out", *options]
        outcome = run_on_gpu([*valgrind, *command], gpu, shim=shim, env=env, timeout=1800)
        if outcome.status != 0:
            sys.exit(f"{command} failed:\n{outcome.stderr}")
        return read_profile(Path(directory, "out-01").read_text(errors="replace"))


class Table:
    """A Markdown table that is printed row by row. The last column shows whether the row meets its target."""

    def __init__(self, *headings: str) -> None:
        self.missed = False
        print("|", " | ".join(headings), "|\n|---|" + "--:|" * (len(headings) - 2) + "---|", flush=True)

    def row(self, *cells: str, met: bool | None = None) -> None:
        self.missed |= met is False
        print("|", " | ".join([*cells, {True: "met", False: "MISSED", None: ""}[met]]), "|", flush=True)
