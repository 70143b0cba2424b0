"""Seeded libraries and targets, and their verdicts by NVIDIA's documented rules of compatibility."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from support.images import LZ4, ZSTD, Section, elf, entry, fatbin_of

KIB, MIB = 1 << 10, 1 << 20
CUDA_OF_DRIVER = {520: 118, 535: 122, 575: 129, 595: 132}
DRIVERS_OF_GPU = {70: [520, 535, 575]} | {sm: [520, 535, 575, 595] for sm in (75, 80, 86, 89, 90)}
DRIVERS_OF_GPU |= {sm: [575, 595] for sm in (100, 103, 120)}
TARGETS_OF_TOOLKIT = {
    118: ["70", "75", "80", "86", "90"],
    129: ["70", "75", "80", "86", "90", "90a", "100", "100a", "100f", "120"],
    130: ["75", "80", "86", "90", "90a", "100", "100f", "120", "120a"],
}


@dataclass(frozen=True)
class Modules:
    """A run of fatbins that were built alike."""

    images: tuple[str, ...]
    toolkit: int = 129
    compression: int = 0
    count: int = 1
    kernels: int = 1  # in each
    filler: int = 0  # bytes in each image

    @property
    def size(self) -> int:
        return self.count * len(self.images) * (self.filler + KIB)

    def fatbin(self, name: bytes) -> bytes:
        kernels = [b"%s_%d" % (name, number) for number in range(self.kernels)]
        options = {"compression": self.compression, "toolkit": self.toolkit, "filler": self.filler}
        return fatbin_of(*(entry(image, kernels, **options) for image in self.images))

    def loads(self, image: str, gpu: int, cuda: int) -> bool:
        kind, target = image.split("_")
        sm = int(target.rstrip("af"))
        if sm > gpu or (target.endswith("a") and sm != gpu) or (self.compression == ZSTD and cuda < 124):
            return False
        if kind == "sm":
            return sm // 10 == gpu // 10 and self.toolkit // 10 <= cuda // 10
        return self.toolkit <= cuda and (sm // 10 == gpu // 10 or not target.endswith("f"))

    def verdict(self, gpu: int, cuda: int) -> str:
        kinds = {image.split("_")[0] for image in self.images if self.loads(image, gpu, cuda)}
        return "native" if "sm" in kinds else "jit" if kinds else "missing"


def library_of(runs: Sequence[Modules], host_code: int = 0) -> bytes:
    modules = (run for run in runs for _ in range(run.count))
    fatbins = b"".join(run.fatbin(b"k%d" % number) for number, run in enumerate(modules))
    return elf([Section(".text", bytes(host_code)), Section(".nv_fatbin", fatbins)])


@dataclass(frozen=True)
class Case:
    runs: tuple[Modules, ...]
    host_code: int  # bytes
    gpu: int
    driver: int

    @property
    def known_verdict(self) -> str | None:
        """None if the answer rests on an estimate: for a library too large to open, or with code for single GPUs."""
        with_kernels = [run for run in self.runs if run.kernels]
        large_without_kernels = any(run.filler > 4 * KIB for run in self.runs if not run.kernels)
        if sum(run.size for run in self.runs) > 2 * MIB or large_without_kernels or len(with_kernels) > 2:
            return None
        found = {run.verdict(self.gpu, CUDA_OF_DRIVER[self.driver]) for run in with_kernels}
        if "missing" in found:
            return "missing" if len(found) == 1 else "partial"
        return "jit" if "jit" in found else "native"


def random_modules(rng: random.Random, toolkit: int, width: int) -> Modules:
    known = TARGETS_OF_TOOLKIT[toolkit]
    targets = sorted(rng.sample(known, width), key=known.index)
    images = [f"sm_{target}" for target in targets] if rng.random() < 0.9 else []
    if not images or rng.random() < 0.3:
        images.append(f"compute_{rng.choice([targets[0], targets[-1]])}")
    compression = rng.choice([0, LZ4] if toolkit < 124 else [0, LZ4, ZSTD])
    return Modules(tuple(images), toolkit, compression, rng.choice([1, 1, 2, 7]), rng.randint(1, 3))


def random_neighbour(rng: random.Random, main: Modules) -> Modules:
    """Modules that were linked beside the main ones: from another toolkit, without kernels, or for one GPU."""
    kind = rng.choice(["newer toolkit", "no kernels", "one GPU"])
    if kind == "newer toolkit" and main.toolkit == 118:
        # The fatbins' headers are the same, so only the images themselves show the toolkit.
        return replace(main, toolkit=129, count=1)
    modules = random_modules(rng, rng.choice([main.toolkit, *TARGETS_OF_TOOLKIT]), 1)
    return replace(modules, kernels=0, count=1) if kind == "no kernels" else modules


def random_target(rng: random.Random, main: Modules) -> tuple[int, int]:
    """Often of a generation that the main modules were built for, since their neighbours then decide the verdict."""
    if rng.random() < 0.4:
        gpu = rng.choice(list(DRIVERS_OF_GPU))
        return gpu, rng.choice(DRIVERS_OF_GPU[gpu])
    generation = int(rng.choice(main.images).split("_")[1].rstrip("af")) // 10
    gpu = rng.choice([gpu for gpu in DRIVERS_OF_GPU if gpu // 10 == generation])
    return gpu, 520 if main.toolkit == 118 else rng.choice(DRIVERS_OF_GPU[gpu])


def random_case(seed: int) -> Case:
    rng = random.Random(seed)
    main = random_modules(rng, rng.choice([118, 118, 129, 129, 130]), rng.choice([1, 2, 3, 5]))
    runs = [main, *(random_neighbour(rng, main) for _ in range(rng.choice([0, 1, 1, 1, 2, 4])))]
    # The seed sets the scale, so that any range of seeds has each, and few of the slow ones.
    if seed % 10 == 1:
        runs[0] = replace(main, count=150)
    elif seed % 10 in (3, 7):
        runs = [replace(run, filler=rng.choice([20 * KIB, 300 * KIB]) // len(run.images)) for run in runs]
        runs[0] = replace(runs[0], count=rng.randint(6, 20))
    elif seed % 40 == 5:
        runs.append(replace(random_modules(rng, main.toolkit, 1), count=1, kernels=rng.randint(0, 1), filler=17 * MIB))
    if rng.random() < 0.5:
        rng.shuffle(runs)
    return Case(tuple(runs), 65 * MIB if seed % 80 == 3 else 0, *random_target(rng, main))
