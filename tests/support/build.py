"""Compiles test programs. Results are kept in the build directory, named by a hash of all that went into them."""

import fcntl
import hashlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from support.paths import BUILD, part

Argument = str | Path


def toolkit_root(toolkit: str) -> Path:
    """The directory with that toolkit's bin/, whether it came from conda-forge or from NVIDIA's wheels."""
    prefix = part(f"cuda-{toolkit}")
    return next(prefix.glob("lib/python3.*/site-packages/nvidia/cu*"), prefix)


def toolkit_directory(toolkit: str) -> Path:
    """The directory with that toolkit's include/ and lib/."""
    targets = toolkit_root(toolkit) / "targets/x86_64-linux"
    return targets if targets.exists() else toolkit_root(toolkit)


def gencode(images: str) -> list[str]:
    """nvcc's flags for a list such as "sm_80,sm_90a,compute_90"."""
    return [f"-gencode=arch=compute_{image.split('_')[1]},code={image}" for image in images.split(",")]


def compiled(name: str, command: Sequence[Argument]) -> Path:
    """Runs `command -o OUTPUT` unless it has been run before. A Path argument is an input, and so are its headers."""
    digest = hashlib.sha256(repr([name, *map(str, command)]).encode())
    for argument in command[1:]:
        if isinstance(argument, Path) and argument.is_file():
            for source in [argument, *sorted(argument.parent.glob("*.h"))]:
                digest.update(source.read_bytes())
    directory = BUILD / "fixtures" / digest.hexdigest()[:16]
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / ".done").exists():
            # LIBRARY_PATH could bring in another toolkit's libraries.
            environment = {key: value for key, value in os.environ.items() if key != "LIBRARY_PATH"}
            subprocess.run([*command, "-o", directory / name], check=True, env=environment)
            (directory / ".done").touch()
    return directory / name


def cc(name: str, *arguments: Argument) -> Path:
    return compiled(name, ["gcc", "-D_GNU_SOURCE", "-O1", "-Wall", *arguments])


def nvcc(name: str, *arguments: Argument, images: str = "", toolkit: str = "12.9", runtime: str = "static") -> Path:
    """Builds with NVIDIA's compiler. A name that ends in .so gives a shared library."""
    libraries = toolkit_directory(toolkit) / "lib"
    command: list[Argument] = [toolkit_root(toolkit) / "bin/nvcc", "-ccbin=g++", "-Wno-deprecated-gpu-targets"]
    command += [f"-I{toolkit_directory(toolkit)}/include", f"-L{libraries}", f"-cudart={runtime}"]
    if runtime == "shared":
        command += [f"-Xlinker=-rpath={libraries}"]
    if name.endswith(".so"):
        command += ["-shared", "-Xcompiler=-fPIC"]
    return compiled(name, [*command, *(gencode(images) if images else []), *arguments])
