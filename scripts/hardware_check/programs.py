"""Builds the test programs and images into one directory, which can be copied to another machine."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from .machine import Version
from .process import CannotRun, Runner
from .toolkit import Toolkit, number_of

SOURCES = Path(__file__).resolve().parents[2] / "tests/hooks/programs"
STUBS_SOURCE = SOURCES.parents[1] / "stubs/programs/stubs.cu"
MANIFEST = "manifest.json"
MOST_COMPILERS = 8  # each needs about 300 MB, and a Jetson has little memory

# CUDA 13 dropped or renamed these targets, and drivers differ on them in ways that kimgshim does not model.
UNMODELLED_IMAGES = ("compute_72", "sm_101a", "sm_101f", "compute_101a", "compute_101f")


@dataclass(frozen=True)
class Programs:
    """A built directory. Its subdirectories `fitting` and `lacking` hold the same files for two architectures."""

    directory: Path
    toolkit: Version
    sm: int
    fitting: int
    lacking: int

    @property
    def search_path(self) -> str:
        """LD_LIBRARY_PATH for the programs."""
        return ":".join(filter(None, [str(self.directory / "lib"), os.environ.get("LD_LIBRARY_PATH")]))

    def save(self) -> None:
        facts = {key: value for key, value in asdict(self).items() if key != "directory"}
        (self.directory / MANIFEST).write_text(json.dumps(facts))

    @staticmethod
    def read(directory: Path) -> Programs:
        try:
            facts = json.loads((directory / MANIFEST).read_text())
            return Programs(directory, Version(**facts.pop("toolkit")), **facts)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise CannotRun(f"{directory} is not the result of --build: {error}") from error


def gencode(*images: str) -> list[str]:
    return [f"-gencode=arch=compute_{image.split('_')[1]},code={image}" for image in images]


class Builder:
    def __init__(self, runner: Runner, toolkit: Toolkit, sm: int, directory: Path) -> None:
        self.runner = runner
        self.toolkit = toolkit
        self.objects = runner.scratch / "objects"
        fitting, lacking = toolkit.fitting_architecture(sm), toolkit.lacking_architecture(sm)
        self.programs = Programs(directory, toolkit.version, sm, fitting, lacking)

    def nvcc(self, output: Path, *arguments: str | Path) -> Path:
        output.parent.mkdir(parents=True, exist_ok=True)
        self.runner.output_of([self.toolkit.nvcc, "-Wno-deprecated-gpu-targets", *arguments, "-o", output])
        return output

    def nvcc_each(self, jobs: dict[Path, list[str | Path]]) -> None:
        """Builds each file from its arguments, in parallel."""
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_COMPILERS)) as pool:
            list(pool.map(lambda output: self.nvcc(output, *jobs[output]), jobs))

    def build_routes(self, libcuda: Path | None) -> None:
        """Without `libcuda`, the linker needs the toolkit's stub of it."""
        top = self.programs.directory
        compiles: dict[Path, list[str | Path]] = {}
        links: dict[Path, list[str | Path]] = {}
        for side, sm in ("fitting", self.programs.fitting), ("lacking", self.programs.lacking):
            code = gencode(f"sm_{sm}")
            for name, source, compile_flag, link_flags in [
                ("routes-{}", "runtime_routes.cu", "-rdc=false", ["--no-device-link"]),
                ("separate-{}", "runtime_routes.cu", "-rdc=true", code),
                ("libplugin-{}.so", "kernel_library.cu", "-Xcompiler=-fPIC", ["--no-device-link", "-shared"]),
            ]:
                compiled = self.objects / f"{name.format(side)}.o"
                compiles[compiled] = ["-c", compile_flag, *code, SOURCES / source]
                for linkage in "static", "shared":
                    links[top / side / name.format(linkage)] = [compiled, f"-cudart={linkage}", *link_flags]
            compiles[top / side / "plain.fatbin"] = ["-fatbin", *code, SOURCES / "plain.cu"]

        plain_c: list[str | Path] = ["-cudart=none", "--no-device-link", "-D_GNU_SOURCE"]
        driver = ["-Xlinker", str(libcuda)] if libcuda else ["-lcuda"]
        links[top / "host"] = [*plain_c, SOURCES / "host.c", "-ldl"]
        links[top / "driver-unlinked"] = [*plain_c, SOURCES / "driver_routes.c", "-ldl"]
        links[top / "driver-linked"] = [*plain_c, "-DLINKED", SOURCES / "driver_routes.c", *driver, "-ldl"]
        self.nvcc_each(compiles)
        self.nvcc_each(links)
        self.copy_shared_runtime()

    def build_stubs(self) -> None:
        """The kernels are stubs in the image that this GPU gets, and have a body in the PTX for another."""
        fitting, lacking = self.programs.fitting, self.programs.lacking
        compiles: dict[Path, list[str | Path]] = {}
        links: dict[Path, list[str | Path]] = {}
        for kind in "sm", "compute":
            compiled = self.objects / f"stubs-{kind}.o"
            code = gencode(f"{kind}_{fitting}", f"compute_{lacking}")
            compiles[compiled] = ["-c", f"-DHAS_BODY=__CUDA_ARCH__=={lacking}0", *code, STUBS_SOURCE]
            for linkage in "static", "shared":
                program = self.programs.directory / f"stubs-{kind}-{linkage}"
                links[program] = [compiled, f"-cudart={linkage}", "--no-device-link"]
        self.nvcc_each(compiles)
        self.nvcc_each(links)
        self.copy_shared_runtime()

    def copy_shared_runtime(self) -> None:
        """If the toolkit's directories have no shared runtime, the linker found it in a system directory."""
        name = "libcudart.so.11.0" if self.toolkit.version.major == 11 else f"libcudart.so.{self.toolkit.version.major}"
        (self.programs.directory / "lib").mkdir(exist_ok=True)
        for directory in self.toolkit.library_directories:
            if (directory / name).exists():
                shutil.copy(directory / name, self.programs.directory / "lib")
                return

    def build_images(self) -> None:
        """Each subdirectory of `images` is one group of verdicts."""
        oldest = self.toolkit.targets[0]
        ptx = self.nvcc(self.objects / "any.ptx", "-ptx", f"-arch=compute_{oldest}", SOURCES / "plain.cu").read_text()
        top = self.programs.directory / "images"
        (top / "bare").mkdir(parents=True)
        jobs: dict[Path, list[str | Path]] = {}
        for images in self.mixes():
            jobs[top / "mixed" / f"{'+'.join(images)}.fatbin"] = ["-fatbin", *gencode(*images), SOURCES / "plain.cu"]
        for target in self.toolkit.targets:
            # Changing the target of the PTX is ten times faster than compiling the source again.
            source = self.objects / f"compute_{target}.ptx"
            source.write_text(re.sub(r"(?m)^\.target sm_\w+", f".target sm_{target}", ptx))
            for group, image in ("machine", f"sm_{target}"), ("ptx", f"compute_{target}"):
                if image not in UNMODELLED_IMAGES:
                    jobs[top / group / f"{image}.fatbin"] = ["-fatbin", *gencode(image), source]
            if target in (oldest, str(self.programs.fitting), str(self.programs.lacking), self.toolkit.targets[-1]):
                shutil.copy(source, top / "bare")
                jobs[top / "bare" / f"sm_{target}.cubin"] = ["-cubin", *gencode(f"sm_{target}"), source]
                for image in f"sm_{target}", f"compute_{target}":
                    compress = "-Xfatbin=-compress-all"
                    jobs[top / "compressed" / f"{image}.fatbin"] = ["-fatbin", compress, *gencode(image), source]
        self.nvcc_each(jobs)

    def mixes(self) -> list[Sequence[str]]:
        """Lists of images among which the driver has to choose."""
        fitting, lacking = self.programs.fitting, self.programs.lacking
        desktop = self.toolkit.desktop_architectures
        mixes = [
            [f"sm_{lacking}", f"sm_{fitting}"],
            [f"sm_{lacking}", f"compute_{lacking}"],
            [f"sm_{fitting}", f"compute_{fitting}"],
            [f"sm_{desktop[0]}", f"compute_{desktop[-1]}"],
        ]
        # Some drivers prefer PTX for one older GPU to general PTX, and then cannot compile it.
        tied = [target for target in self.toolkit.targets if target.endswith("a") and number_of(target) <= fitting]
        return [*mixes, *([f"compute_{desktop[0]}", f"compute_{target}"] for target in tied[:1])]
