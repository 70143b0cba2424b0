"""Where the checkout, the build and the downloaded parts are."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = Path(os.environ.get("KIMGSHIM_BUILD_DIR", ROOT / "build")).resolve()
SHIM = BUILD / "libkimgshim.so"
SIMGPU = BUILD / "libsimgpu.so"
NVML = BUILD / "nvml"  # the directory of the simulated NVML and nvidia-smi
KIMGSHIM = BUILD / "kimgshim"


@functools.cache
def part(name: str) -> Path:
    """The directory of a row of scripts/parts.tsv, downloaded if need be."""
    fetched = subprocess.run([ROOT / "scripts/fetch", name], check=True, stdout=subprocess.PIPE, text=True)
    return Path(fetched.stdout.strip())


def driver_directory(branch: int) -> Path:
    """The directory that holds libcuda.so.1 of that driver branch."""
    return next(part(f"driver-{branch}").rglob("libcuda.so.1")).parent
