"""NVIDIA's run-time compilers from their wheels for CUDA 12.8, and a program that calls them."""

import sys
from pathlib import Path

from support.paths import part
from support.runtimes import PROGRAMS

FILES = {
    "nvrtc": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "nvjitlink": "nvidia/nvjitlink/lib/libnvJitLink.so.12",
    "nvvm": "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so",
    "ptxas": "nvidia/cuda_nvcc/bin/ptxas",
}
SITE = "lib/python3.12/site-packages"


def compiler_file(kind: str) -> Path:
    return part("triton-3.5") / SITE / FILES[kind]


def compiling(kind: str, *archs: str, path: Path | None = None) -> list[str | Path]:
    return [sys.executable, PROGRAMS / "compile.py", kind, path or compiler_file(kind), *archs]
