"""Compares the verdicts of `kimgshim check` with what the driver does with the same images."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .machine import DRIVER_PROBE, Machine
from .process import CannotRun, Runner
from .programs import Programs
from .shim import Kimgshim
from .table import Result, Row

GROUPS = {
    "machine": "machine code",
    "ptx": "PTX",
    "mixed": "several images",
    "compressed": "compressed",
    "bare": "cubin and PTX files",
}
JIT_VARIABLES = ("CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT")
CRASHED = -1


@dataclass(frozen=True)
class VerdictCheck:
    runner: Runner
    kimgshim: Kimgshim
    machine: Machine
    programs: Programs

    def rows(self, selected: str) -> Iterator[Row]:
        groups = {title: self.files_of(group) for group, title in GROUPS.items()}
        cases: list[tuple[str, list[Path], dict[str, str]]] = [(title, files, {}) for title, files in groups.items()]
        every_file = [file for files in groups.values() for file in files]
        cases += [(f"all with {variable}=1", every_file, {variable: "1"}) for variable in JIT_VARIABLES]
        for title, files, env in cases:
            if selected in title:
                yield Row(title, *self.check(files, env))

    def files_of(self, group: str) -> list[Path]:
        directory = self.programs.directory / "images" / group
        files = sorted(directory.glob("*"), key=lambda file: (int(re.findall(r"\d+", file.name)[0]), file.name))
        if not files:
            raise CannotRun(f"{directory} has no images")
        return files

    def driver_errors(self, files: list[Path], env: dict[str, str]) -> list[int]:
        """cuModuleLoadData's result for each file. After a crash, a new process takes the remaining files."""
        errors: list[int] = []
        while len(errors) < len(files):
            outcome = self.runner.run([*DRIVER_PROBE, "load", *files[len(errors) :]], env)
            if outcome.status is None or outcome.status > 0:
                raise CannotRun(f"the program that loads images {outcome.summary}")
            errors += [int(line) for line in outcome.stdout.splitlines()]
            if outcome.crashed and len(errors) < len(files):
                errors.append(CRASHED)
        return errors

    def check(self, files: list[Path], env: dict[str, str]) -> tuple[Result, str]:
        # kimgshim gets no --gpu or --driver, so it must also identify this machine correctly.
        outcome = self.runner.run([self.kimgshim.command, "check", "--json", *files], env)
        try:
            judged = {file["path"]: file["verdicts"] for file in json.loads(outcome.stdout)["files"]}
        except (ValueError, KeyError):
            return Result.MISMATCH, f"kimgshim check gave no verdicts; it {outcome.summary}"

        loaded, differences = [], []
        for file, error in zip(files, self.driver_errors(files, env)):
            verdict = judged.get(str(file), {}).get(f"sm_{self.machine.sm}", {"verdict": "nothing"})
            if verdict["verdict"] not in (("missing",) if error else ("native", "jit")):
                said = " ".join(filter(None, [verdict["verdict"], verdict.get("cause")]))
                did = "crashed" if error == CRASHED else f"returned {error}"
                differences.append(f"{file.parent.name}/{file.name}: kimgshim says {said}, the driver {did}")
            if not error:
                loaded.append(file.stem)
        if differences:
            return Result.MISMATCH, f"{len(differences)} of {len(files)} differ: {'; '.join(differences)}"
        listed = f": {', '.join(loaded)}" if loaded and not env else ""
        return Result.OK, f"{len(files)} agree, of which {len(loaded)} load{listed}"
