"""Facts about this machine's GPU, driver and system. None of them comes from kimgshim."""

from __future__ import annotations

import contextlib
import json
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .process import CannotRun, Runner, step_environment

DRIVER_PROBE = [sys.executable, "-I", str(Path(__file__).resolve().with_name("driver_probe.py"))]


@dataclass(frozen=True, order=True)
class Version:
    """A release of CUDA."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True)
class Machine:
    gpu_name: str
    sm: int
    cuda: Version  # the newest release that the driver supports
    libcuda: Path | None
    simulated: bool

    @property
    def driver(self) -> str:
        """The versions of libcuda and of the kernel driver, which differ with a compatibility package."""
        number = r"(\d{3}\.\d+(?:\.\d+)?)"
        library = re.search(number, self.libcuda.name) if self.libcuda else None
        kernel = None if self.simulated else search_file("/proc/driver/nvidia/version", rf"NVRM .*? {number}")
        words = [library[1]] if library else []
        words.append(f"for CUDA {self.cuda}")
        if kernel and kernel[1] not in words:
            words.append(f"on kernel driver {kernel[1]}")
        return " ".join(words)


def search_file(path: str, pattern: str) -> re.Match[str] | None:
    try:
        return re.search(pattern, Path(path).read_text(errors="replace"), re.MULTILINE)
    except OSError:
        return None


def describe_system() -> str:
    parts = [platform.machine(), " ".join(platform.libc_ver())]
    if name := search_file("/etc/os-release", r'^PRETTY_NAME="?([^"\n]*)'):
        parts.insert(0, name[1])
    if tegra := search_file("/etc/nv_tegra_release", r"R(\d+) .*REVISION: ([\d.]+)"):
        parts.append(f"Jetson Linux {tegra[1]}.{tegra[2]}")
    if "microsoft" in platform.release().lower():
        parts.append("WSL")
    return ", ".join(parts)


def find_machine(runner: Runner) -> Machine:
    outcome = runner.run([*DRIVER_PROBE, "describe"])
    if outcome.status != 0:
        cause = outcome.stderr.strip() if outcome.status == 1 else f"the driver's start-up {outcome.summary}"
        raise CannotRun(f"no usable GPU: {cause}")
    facts = json.loads(outcome.stdout.splitlines()[-1])
    libraries = {Path(path).name: Path(path) for path in facts["libraries"]}
    if "libkimgshim.so" in libraries:
        raise CannotRun("the shim is loaded into every program, so none can run without it; see /etc/ld.so.preload")
    return Machine(
        gpu_name=facts["name"],
        sm=facts["sm"],
        cuda=Version(facts["cuda"] // 1000, facts["cuda"] % 1000 // 10),
        libcuda=next((path for name, path in libraries.items() if name.startswith("libcuda.so")), None),
        simulated="libsimgpu.so" in libraries,
    )


@contextlib.contextmanager
def driver_kept_started() -> Iterator[None]:
    """Without persistence mode, the kernel driver would start the GPU again for each program, which takes seconds."""
    holder = subprocess.Popen(
        [*DRIVER_PROBE, "hold"], env=step_environment(), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        holder.kill()
