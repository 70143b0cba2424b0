"""The files that scripts/release makes, the compilers that made them, and the check that each install must pass."""

import fcntl
import functools
import hashlib
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support.build import Argument, compiled, gencode, toolkit_directory
from support.paths import BUILD, ROOT, TESTS, part
from support.run import Outcome

ARCHITECTURES = ("x86_64", "aarch64")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def source_files() -> list[str]:
    """The checkout's files as they are now, committed or not."""
    listed = output_of("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [name for name in listed.split("\0") if (ROOT / name).is_file()]


@dataclass
class Release:
    directory: Path

    def file(self, pattern: str) -> Path:
        (found,) = self.directory.glob(pattern)
        return found

    @property
    def tree(self) -> Path:
        """The extracted tarball."""
        return self.file("extracted/*")

    @property
    def command(self) -> Path:
        return self.tree / "bin/kimgshim"

    @property
    def shim(self) -> Path:
        return self.tree / "lib/libkimgshim.so"


@functools.cache
def release(arch: str) -> Release:
    """That architecture's release, made once for all test files until a source changes."""
    sources = hashlib.sha256()
    for name in source_files():
        if not name.startswith("tests/"):
            sources.update(name.encode() + (ROOT / name).read_bytes())
    made = Release(BUILD / f"dist-{arch}")
    stamp = made.directory / ".sources"
    with open(BUILD / f".dist-{arch}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != sources.hexdigest():
            shutil.rmtree(made.directory, ignore_errors=True)
            output_of(ROOT / "scripts/release", "--output", made.directory, arch)
            (made.directory / "extracted").mkdir()
            output_of("tar", "-xf", made.file("*.tar.gz"), "-C", made.directory / "extracted")
            stamp.write_text(sources.hexdigest())
    return made


@functools.cache
def libraries(arch: str) -> Path:
    """The static archives and toolchain.cmake that the release is built with."""
    return Path(output_of(ROOT / "scripts/release-libraries", arch))


def tool(arch: str, name: str) -> Path:
    """One of the release's compilers or binary utilities."""
    return part(f"gcc-{arch}") / f"bin/{arch}-conda-linux-gnu-{name}"


def sysroot(arch: str) -> Path:
    """A root file system that holds glibc 2.17 and nothing else."""
    return part(f"gcc-{arch}") / f"{arch}-conda-linux-gnu/sysroot"


def cross_cc(arch: str, name: str, *arguments: Argument) -> Path:
    """Builds a program that needs no more than glibc 2.17."""
    flags = ["-D_GNU_SOURCE", "-D__NO_STRING_INLINES", "-O1", "-Wall"]
    flags += [f"-specs={libraries(arch)}/specs", "-static-libgcc", "-Wl,--as-needed"]
    return compiled(name, [tool(arch, "gcc"), *flags, *arguments, "-pthread", "-ldl", "-lrt"])


def cuda_program(arch: str = "x86_64", images: str = "sm_90", runtime: Sequence[Argument] = ()) -> Path:
    """wrong_arch.cu for glibc 2.17. `runtime` links CUDA's runtime, by default the static one for x86-64."""
    command: list[Argument] = [part("cuda-12.9") / "bin/nvcc", f"-ccbin={tool(arch, 'g++')}", *gencode(images)]
    command += ["-target-dir=x86_64-linux", f"-I{toolkit_directory('12.9')}/include"]
    command += ["-Xcompiler=-fno-exceptions,-fno-threadsafe-statics", "-c", TESTS / "packaging/wrong_arch.cu"]
    runtime = runtime or [f"{toolkit_directory('12.9')}/lib/libcudart_static.a"]
    return cross_cc(arch, "wrong_arch", compiled("wrong_arch.o", command), *runtime)


LOOKUP_RESULTS = """\
next after the program: first
next after first: second
the plugin finds: plugin
the program finds: nobody
cuLaunchKernel: error
"""


def lookup_command(arch: str) -> list[Path]:
    """A program that prints LOOKUP_RESULTS, unless libc's dlsym sees the shim as its caller."""
    source = TESTS / "packaging/lookups.c"

    def library(name: str, *flags: str) -> Path:
        return cross_cc(arch, f"lib{name}.so", "-shared", "-fPIC", f'-DNAME="{name}"', *flags, source)

    program = cross_cc(arch, "lookups", source, "-Wl,--no-as-needed", library("first"), library("second"))
    return [program, library("plugin", "-DPLUGIN")]


def assert_explained(outcome: Outcome) -> None:
    """Checks what cuda_program() did on a GPU of capability 8.6, with the shim loaded."""
    assert (outcome.status, outcome.stdout[:4]) == (1, "209 "), outcome
    message = outcome.message
    assert message.severity == "error"
    for word in ("sm_86", "wrong_arch", "scale"):
        assert word in message.headline, outcome.stderr
    assert "_Z" not in message["kernel"]
    assert "sm_90" in message["has"]
