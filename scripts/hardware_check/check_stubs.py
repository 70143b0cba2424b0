"""Launches each kind of stub, with and without the shim, and compares the GPU's error with the one that we foretell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from .check_routes import SHORT_FORM
from .machine import Machine
from .process import Outcome, Runner
from .programs import Programs
from .shim import Kimgshim, change_by_shim, messages_in
from .table import Result, Row

FIRST_READABLE_SM = 70
ASSERT_ERROR, TRAP_ERROR = 710, 719


@dataclass(frozen=True)
class Case:
    title: str
    kernel: str
    severity: str  # of the one message; empty if there must be none
    error: int = 0
    route: str = "chevrons"
    env: dict[str, str] = field(default_factory=dict)


CASES = [
    Case("an empty kernel", "empty", "warning"),
    Case("a kernel that prints", "prints", "warning"),
    Case("a trap", "traps", "error", TRAP_ERROR),
    Case("a trap in a captured graph", "traps", "error", TRAP_ERROR, route="capture"),
    Case("a trap in a blocking launch", "traps", "error", TRAP_ERROR, env={"CUDA_LAUNCH_BLOCKING": "1"}),
    Case("an assert", "asserts", "error", ASSERT_ERROR),
    Case("empty in every image", "always_empty", ""),
    Case("a trap that is only queried", "traps", "", route="query"),
]


@dataclass
class StubCheck:
    runner: Runner
    kimgshim: Kimgshim
    machine: Machine
    programs: Programs

    def rows(self, selected: str) -> Iterator[Row]:
        for (kind, code), linkage, case in product(
            {"sm": "machine code", "compute": "PTX"}.items(), ["static", "shared"], CASES
        ):
            name = f"{code}, {linkage} runtime: {case.title}"
            if selected not in name:
                continue
            if kind == "sm" and self.programs.fitting < FIRST_READABLE_SM:
                yield Row(name, Result.SKIPPED, f"the shim reads machine code only from sm_{FIRST_READABLE_SM}")
            else:
                yield Row(name, *self.check(f"stubs-{kind}-{linkage}", case))

    def check(self, program: str, case: Case) -> tuple[Result, str]:
        command = [str(self.programs.directory / program), case.route, case.kernel]
        env = {**case.env, "LD_LIBRARY_PATH": self.programs.search_path}
        plain = self.runner.run(command, env)
        error = plain.stdout.strip().rpartition("\n")[2].partition(":")[0]
        if plain.status != 0 or not error.isdigit() or int(error) not in (0, ASSERT_ERROR, TRAP_ERROR, 715):
            return Result.SKIPPED, f"it fails without the shim: {plain.summary}"
        # The simulated GPU runs no assert, and traps only from Volta on.
        is_played = case.error == TRAP_ERROR and self.machine.sm >= FIRST_READABLE_SM
        expected = case.error if is_played or not self.machine.simulated else 0
        if int(error) != expected:
            return Result.MISMATCH, f"expected error {expected} without the shim, but got {error}"
        names_kernel = expected != 0 and program.endswith("shared")
        problem = self.problem_with_shim(case, plain, self.kimgshim.run(self.runner, command, env), names_kernel)
        return (Result.MISMATCH, problem) if problem else (Result.OK, f"{case.severity or 'silent'}; error {error}")

    def problem_with_shim(self, case: Case, plain: Outcome, shimmed: Outcome, names_kernel: bool) -> str | None:
        if change := change_by_shim(plain, replace(shimmed, stdout=SHORT_FORM.sub("", shimmed.stdout))):
            return change
        found = [(message.severity, message.fields.get("kernel")) for message in messages_in(shimmed.stderr)]
        if found != ([(case.severity, case.kernel)] if case.severity else []):
            return f"expected {case.severity or 'no message'} for {case.kernel}, but got {found or 'no message'}"
        if names_kernel and f", {case.kernel}]" not in shimmed.stdout:
            return "CUDA's error text does not name the kernel"
        return None
