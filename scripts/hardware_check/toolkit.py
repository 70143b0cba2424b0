"""Finds the user's nvcc, and chooses the architectures to build for."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .machine import Machine, Version
from .process import CannotRun, Runner

OLDEST_TOOLKIT = Version(11, 0)

# Whether machine code crosses between these and other GPUs depends on the driver.
JETSON_ARCHITECTURES = (53, 62, 72, 87, 88, 101, 110)


def number_of(target: str) -> int:
    return int(target.rstrip("af"))


@dataclass(frozen=True)
class Toolkit:
    nvcc: Path
    version: Version
    targets: list[str]  # oldest first, as in "86" and "90a"
    library_directories: list[Path]

    @property
    def desktop_architectures(self) -> list[int]:
        return [int(target) for target in self.targets if target.isdigit() and int(target) not in JETSON_ARCHITECTURES]

    def fitting_architecture(self, sm: int) -> int:
        """An architecture whose machine code runs on that GPU with every driver."""
        if str(sm) in self.targets:
            return sm
        family = [other for other in self.desktop_architectures if other // 10 == sm // 10 and other < sm]
        if not family or sm in JETSON_ARCHITECTURES:
            raise CannotRun(
                f"nvcc {self.version} cannot build for sm_{sm}; it knows sm_{self.targets[0]} to "
                f"sm_{number_of(self.targets[-1])}. Name another with --nvcc"
            )
        return family[-1]

    def lacking_architecture(self, sm: int) -> int:
        """An architecture of another generation, so that its machine code cannot run on that GPU."""
        others = [other for other in self.desktop_architectures if other // 10 != sm // 10]
        return max((other for other in others if other < sm), default=others[0])


def find_nvcc(named: str | None) -> Path:
    homes = [os.environ.get("CUDA_HOME"), "/usr/local/cuda"]
    for candidate in [named] if named else ["nvcc", *(f"{home}/bin/nvcc" for home in homes if home)]:
        if found := shutil.which(candidate):
            return Path(found).absolute()
    place = f"at {named}" if named else "on PATH, in $CUDA_HOME/bin or in /usr/local/cuda/bin"
    raise CannotRun(f"no nvcc {place}. Name one with --nvcc, or use --build on another machine and --programs here")


def find_toolkit(runner: Runner, named: str | None) -> Toolkit:
    nvcc = find_nvcc(named)
    release = re.search(r"release (\d+)\.(\d+)", runner.output_of([nvcc, "--version"]))
    if not release:
        raise CannotRun(f"{nvcc} is not NVIDIA's compiler: its --version names no release")
    version = Version(int(release[1]), int(release[2]))
    if version < OLDEST_TOOLKIT:
        raise CannotRun(f"nvcc {version} is too old; {OLDEST_TOOLKIT} or later is needed")
    # --list-gpu-code would leave out the targets with a suffix.
    targets = set(re.findall(r"'sm_(\d+[af]?)'", runner.output_of([nvcc, "--help"])))
    if not targets:
        raise CannotRun(f"the --help of {nvcc} names no architecture")
    plan = runner.run([nvcc, "--dryrun", "any.o"]).stderr
    directories = [Path(quoted or bare) for quoted, bare in re.findall(r'"-L([^"]+)"| -L(\S+)', plan)]
    return Toolkit(nvcc, version, sorted(targets, key=lambda target: (number_of(target), target)), directories)


def require_driver_for(toolkit: Version, machine: Machine) -> None:
    """A runtime works with every driver of its major release, and with later ones."""
    if toolkit.major > machine.cuda.major:
        raise CannotRun(
            f"nvcc {toolkit} is newer than the driver, which supports CUDA {machine.cuda}. "
            f"Use an nvcc {machine.cuda.major}.x, or update the driver"
        )
