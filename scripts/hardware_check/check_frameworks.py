"""Runs a small job in each framework, with and without the shim. The shim must print and change nothing."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process import Runner
from .shim import Kimgshim, harm_to_healthy_run, messages_in
from .table import Result, Row

WORKLOADS = Path(__file__).resolve().with_name("workloads")
FRAMEWORKS = {"PyTorch": ["torch"], "JAX": ["jax"], "CuPy": ["cupy"], "Triton": ["triton", "torch"]}
FIND_MISSING = "import importlib.util, sys; print(*(m for m in sys.argv[1:] if not importlib.util.find_spec(m)))"
CACHE_VARIABLES = ("TRITON_CACHE_DIR", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "JAX_COMPILATION_CACHE_DIR")

# By default JAX would take most of the GPU's memory, fall back to the CPU, and end a traceback with advice.
JAX_SETTINGS = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_PLATFORMS": "cuda", "JAX_TRACEBACK_FILTERING": "off"}


@dataclass(frozen=True)
class FrameworkCheck:
    runner: Runner
    kimgshim: Kimgshim
    pythons: list[Path]

    def rows(self, selected: str) -> Iterator[Row]:
        for name, modules in FRAMEWORKS.items():
            if selected not in name:
                continue
            missing = [self.runner.output_of([python, "-c", FIND_MISSING, *modules]).split() for python in self.pythons]
            if all(missing):
                yield Row(name, Result.SKIPPED, f"{min(missing, key=len)[0]} is not installed")
            for python, absent in zip(self.pythons, missing):
                if not absent:
                    yield self.check(name, [python, WORKLOADS / f"use_{modules[0]}.py"])

    def new_environment(self) -> dict[str, str]:
        """Empty caches make each run compile its kernels, and keep those out of the user's home directory."""
        return {**JAX_SETTINGS, **{name: tempfile.mkdtemp(dir=self.runner.scratch) for name in CACHE_VARIABLES}}

    def check(self, name: str, command: list[Path]) -> Row:
        plain = self.runner.run(command, self.new_environment())
        if plain.stdout.startswith("version "):
            name += plain.stdout.splitlines()[0][len("version") :]
        if plain.status is None:
            return Row(name, Result.SKIPPED, "it reached the time limit without the shim; see --time-limit")
        shimmed = self.kimgshim.run(self.runner, command, self.new_environment())
        if plain.status == 0 or shimmed.status != plain.status:
            problem = harm_to_healthy_run(plain, shimmed)
            return Row(name, Result.MISMATCH, problem) if problem else Row(name, Result.OK, "silent, same output")
        said = "".join(f"the shim said '{message.headline}'; " for message in messages_in(shimmed.stderr)[:1])
        return Row(name, Result.SKIPPED, f"fails without the shim too; {said}it {plain.summary}")
