"""NVIDIA's runtimes from 10.2 on, and linking a program to any of them."""

from dataclasses import dataclass
from pathlib import Path

from support.build import Argument, cc, compiled, nvcc
from support.paths import TESTS, part

PROGRAMS = TESTS / "hooks/programs"


@dataclass(frozen=True)
class Runtime:
    version: str
    linkage: str  # "shared" or "static"

    def __str__(self) -> str:
        return f"{self.linkage}-{self.version}"

    @property
    def number(self) -> float:
        return float(self.version)

    @property
    def toolkit(self) -> str:
        """The toolkit that compiles for this runtime. What nvcc 12.0 generates also runs on the older runtimes."""
        return self.version if self.version in ("12.9", "13.0", "13.2") else "12.0"

    @property
    def library(self) -> Path:
        whole_toolkit = self.version == self.toolkit or str(self) == "static-11.8"
        directory = part(f"cuda-{self.version}" if whole_toolkit else f"cudart-{self.version}")
        pattern = "libcudart.so.1*" if self.linkage == "shared" else "libcudart_static.a"
        return min(directory.rglob(pattern), key=lambda path: len(str(path)))

    def compile(self, source: Path, *flags: Argument, images: str) -> Path:
        return nvcc(f"{source.stem}.o", "-c", "-Xcompiler=-fPIC", source, *flags, images=images, toolkit=self.toolkit)

    def link(self, name: str, *inputs: Argument) -> Path:
        """A name that ends in .so gives a shared library."""
        flags = [f"-Wl,-rpath={self.library.parent}", "-ldl", "-lrt", "-pthread"]
        if name.endswith(".so"):
            flags.append("-shared")
        return compiled(name, ["g++", *inputs, str(self.library), *flags])

    def build(self, name: str, source: Path, *flags: Argument, images: str) -> Path:
        return self.link(name, self.compile(source, *flags, images=images))

    def routes(self, *flags: Argument, images: str = "sm_75") -> Path:
        """The program that takes any of the runtime's routes to a kernel."""
        return self.build("routes", PROGRAMS / "runtime_routes.cu", *flags, images=images)


VERSIONS = ["11.8", "12.0", "12.4", "12.8", "12.9", "13.0", "13.2"]
SHARED = [Runtime(version, "shared") for version in ["10.2", *VERSIONS]]
STATIC = [Runtime(version, "static") for version in VERSIONS]
SHARED_12, SHARED_13 = Runtime("12.9", "shared"), Runtime("13.2", "shared")
STATIC_11, STATIC_12, STATIC_13 = (Runtime(version, "static") for version in ["11.8", "12.9", "13.2"])


def kernel_library(runtime: Runtime, images: str) -> Path:
    """A library for `host` to open."""
    return runtime.build(f"lib{images}.so", PROGRAMS / "kernel_library.cu", images=images)


def host() -> Path:
    return cc("host", PROGRAMS / "host.c", "-ldl")
