"""Runs one step: a command with a time limit, in an environment without settings that would change its result."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

DROPPED_VARIABLES = ("KIMGSHIM_", "CUDA_FORCE_", "CUDA_DISABLE_", "CUDA_MODULE_", "CUDA_LOG_FILE")


class CannotRun(Exception):
    """The check cannot be carried out. The text names the cause."""


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if the time limit ended the command
    stdout: str
    stderr: str

    @property
    def crashed(self) -> bool:
        return self.status is not None and self.status < 0

    @property
    def ending(self) -> str:
        if self.status is None:
            return "reached the time limit"
        return f"got signal {-self.status}" if self.crashed else f"exited with status {self.status}"

    @property
    def summary(self) -> str:
        """How the command ended, and its last line of output."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return f"{self.ending}: {lines[-1].strip()}" if lines else self.ending


def step_environment() -> dict[str, str]:
    """The user's environment with one GPU, no shim and no cache of compiled PTX."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(DROPPED_VARIABLES)}
    preloads = re.split(r"[: ]", environment.get("LD_PRELOAD", ""))
    environment["LD_PRELOAD"] = ":".join(path for path in preloads if Path(path).name != "libkimgshim.so")
    environment["CUDA_VISIBLE_DEVICES"] = environment.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    environment["CUDA_CACHE_DISABLE"] = "1"
    return environment


@dataclass(frozen=True)
class Runner:
    scratch: Path
    time_limit: float

    def run(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Outcome:
        try:
            process = subprocess.Popen(
                command,
                cwd=self.scratch,
                env={**step_environment(), **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise CannotRun(f"cannot start {command[0]}: {error.strerror}") from error
        try:
            stdout, stderr = process.communicate(timeout=self.time_limit)
        except subprocess.TimeoutExpired:
            return Outcome(None, "", "")
        finally:
            # There is no wait after the kill, because a process that is stuck in the kernel driver may never end.
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return Outcome(process.returncode, stdout, stderr)

    def output_of(self, command: Sequence[str | Path]) -> str:
        """The output of a command that must succeed."""
        outcome = self.run(command)
        if outcome.status != 0:
            words = " ".join(map(str, command))
            raise CannotRun(f"`{words}` {outcome.ending}\n{outcome.stdout}{outcome.stderr}".rstrip())
        return outcome.stdout
