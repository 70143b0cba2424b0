"""Runs each route four times: built for this GPU and for another, each with and without the shim."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .machine import Machine
from .process import CannotRun, Outcome, Runner
from .programs import Programs
from .routes import Route, all_routes
from .shim import Kimgshim, Message, change_by_shim, harm_to_healthy_run, messages_in
from .table import Result, Row

GPU_DID_NOT_START = 2
SHORT_FORM = re.compile(r" \[sm_\d+, .*\]$", re.MULTILINE)


def succeeded(outcome: Outcome) -> bool:
    """`host` exits with 0 whatever happens, and starts its output with the launch's result."""
    return outcome.status == 0 and not re.match(r"[1-9]\d*: ", outcome.stdout)


@dataclass
class RouteCheck:
    runner: Runner
    kimgshim: Kimgshim
    machine: Machine
    programs: Programs
    hung: bool = False

    def rows(self, selected: str) -> Iterator[Row]:
        for route in all_routes(self.programs.toolkit, self.machine.cuda):
            if selected not in route.name:
                continue
            if route.unavailable or self.hung:
                yield Row(route.name, Result.SKIPPED, route.unavailable or "an earlier route hung with the shim")
            else:
                yield Row(route.name, *self.check(route))

    def run_both(self, route: Route, side: str) -> tuple[Outcome, Outcome]:
        command = [self.programs.directory / word.format(side) if "/" in word else word for word in route.command]
        env = {**route.env, "LD_LIBRARY_PATH": self.programs.search_path}
        plain = self.runner.run(command, env)
        loader_failed = plain.status != 0 and not plain.crashed and plain.stderr  # nothing else writes to stderr
        if plain.status is None or loader_failed or (side == "fitting" and plain.status == GPU_DID_NOT_START):
            raise CannotRun(f"{route.name}: even without the shim, the program {plain.summary}")
        shimmed = self.kimgshim.run(self.runner, command, env)
        self.hung = shimmed.status is None
        return plain, shimmed

    def check(self, route: Route) -> tuple[Result, str]:
        plain, shimmed = self.run_both(route, "fitting")
        if not succeeded(plain):
            return Result.SKIPPED, f"the build for sm_{self.programs.fitting} fails without the shim: {plain.summary}"
        problem = harm_to_healthy_run(plain, shimmed)
        if not problem and shimmed.stderr != plain.stderr:
            problem = f"with the shim, it {shimmed.summary}"
        if problem:
            return Result.MISMATCH, f"built for sm_{self.programs.fitting}: {problem}"

        plain, shimmed = self.run_both(route, "lacking")
        if plain.status == shimmed.status and plain.crashed:
            return Result.SKIPPED, f"the build for sm_{self.programs.lacking} {plain.ending} without the shim too"
        messages = messages_in(shimmed.stderr)
        if problem := self.problem_with_failure(route, plain, shimmed) or self.problem_with_messages(route, messages):
            return Result.MISMATCH, f"built for sm_{self.programs.lacking}: {problem}"
        if not messages:
            return Result.OK, "no message, as documented for this runtime and driver"
        call = messages[-1].fields.get("call", "")
        return Result.OK, f"{messages[-1].severity}: {re.split(r'[;,]| [(]', call)[0]}"

    def problem_with_failure(self, route: Route, plain: Outcome, shimmed: Outcome) -> str | None:
        if succeeded(plain):
            return "the driver ran code for another generation of GPU"
        if change := change_by_shim(plain, replace(shimmed, stdout=SHORT_FORM.sub("", shimmed.stdout))):
            return change
        if route.expected.error_text and f" [sm_{self.machine.sm}, " not in shimmed.stdout:
            return "CUDA's error text does not name the GPU"
        return None

    def problem_with_messages(self, route: Route, messages: list[Message]) -> str | None:
        severities = [message.severity for message in messages]
        allowed = [[severity] for severity in route.expected.severities] or [[]]
        if ["error"] in allowed and ("CUDA_MODULE_LOADING" in route.env or route.expected.error_text):
            allowed.append(["warning", "error"])  # the load at start-up and then the launch, or a query and its text
        if severities not in allowed:
            wanted = " or ".join(route.expected.severities) or "no message"
            return f"expected {wanted}, but got {' and '.join(severities) or 'no message'}"
        if not messages:
            return None
        lines = {"headline": messages[-1].headline, **messages[-1].fields}
        for label, words in [
            ("headline", f"no kernel image for sm_{self.machine.sm} "),
            ("library", route.library),
            ("needs", f"sm_{self.machine.sm} (GPU 0, {self.machine.gpu_name}"),
            ("has", f"machine code for sm_{self.programs.lacking}"),
            ("kernel", route.expected.name),
        ]:
            if words not in lines.get(label, ""):
                return f"expected '{words.strip()}' in the message's {label}, but got '{lines.get(label, '')}'"
        if route.expected.name and not route.expected.as_candidate and lines["kernel"].startswith("unknown"):
            return f"expected the message to name {route.expected.name}, but got '{lines['kernel']}'"
        return None
