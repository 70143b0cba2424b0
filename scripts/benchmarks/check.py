"""How fast `kimgshim check` is: beside cuobjdump, on a whole environment, on archives, and as the files grow in number.

Needs GNU time, tar, gzip, zstd and unzip, and 9 GB of memory for cuobjdump.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support import archives, images
from support.check import measured, write_files
from support.paths import KIMGSHIM, part

Command = list[str | Path]

RUNS = 5
MEMORY_TARGET = 64_000_000
# These cover uncompressed machine code, compressed machine code, and no device code at all.
ARCHIVED_LIBRARIES = ["libcublas.so.12", "libcurand.so.10", "libcudnn_ops.so.9", "libtorch_cpu.so"]


@dataclass
class Row:
    case: str
    result: str
    beside: str
    target: str
    met: bool


def seconds(command: Command, status: int = 0) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode != status:
        raise SystemExit(f"{command} ended with {done.returncode}, not {status}: {done.stderr.decode()}")
    return time.perf_counter() - start


def best_times(*commands: Command, status: int = 0, runs: int = RUNS) -> list[float]:
    """Runs the commands in turn, so that other load on the machine affects each of them equally."""
    rounds = [[seconds(command, status) for command in commands] for _ in range(runs)]
    return [min(times) for times in zip(*rounds, strict=True)]


def check(*arguments: str | Path) -> Command:
    return [KIMGSHIM, "check", *arguments]


def cost(wall: float, peak: int) -> str:
    return f"{f'{wall * 1000:.1f} ms' if wall < 0.1 else f'{wall:.2f} s'}, {peak / 1e6:,.0f} MB"


def compared(ratio: float) -> str:
    return f"{1 / ratio:.3g} times as fast" if ratio < 1 else f"{ratio:.3g} times as long"


def one_library(environment: Path) -> Iterator[Row]:
    path = environment / "lib/libtorch_cuda.so"
    ours = check("--gpu=8.6", path)
    theirs: Command = [part("cuda-12.9") / "bin/cuobjdump", "-lelf", "-lptx", path]
    their_peak, our_peak = measured(theirs)[1], measured(ours)[1]
    (their_time,), (our_time,) = best_times(theirs, runs=2), best_times(ours)
    yield Row(
        f"`libtorch_cuda.so`, {path.stat().st_size / 1e9:.2f} GB",
        f"{cost(our_time, our_peak)}; {their_time / our_time:,.0f} times as fast",
        f"`cuobjdump -lelf -lptx`: {cost(their_time, their_peak)}",
        "500 times",
        their_time >= 500 * our_time,
    )


def whole_environment(environment: Path) -> Iterator[Row]:
    sizes = {path.stat().st_ino: path.stat().st_size for path in environment.rglob("*") if path.is_file()}
    name = f"its environment, {len(sizes):,} files, {sum(sizes.values()) / 1e9:.1f} GB"
    cases = {
        name: (["--gpu=8.6"], 0),
        "the same, seven GPUs, as JSON": (["--gpu=7.0,7.5,8.0,8.6,9.0,10.0,12.0", "--json"], 0),
        "the same, on a GPU that it fails on": (["--gpu=Orin", "--driver=575"], 1),
    }
    for case, (options, status) in cases.items():
        command = check(*options, environment)
        peak, (wall,) = measured(command)[1], best_times(command, status=status)
        yield Row(case, cost(wall, peak), "", "1 s, 64 MB", wall < 1 and peak < MEMORY_TARGET)


def streaming(environment: Path, scratch: Path) -> Iterator[Row]:
    directory = environment / "lib"
    with zipfile.ZipFile(scratch / "a.whl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for name in ARCHIVED_LIBRARIES:
            wheel.write(directory / name, name)
    for name, compressor in (("a.tar.gz", "gzip -1"), ("a.tar.zst", "zstd")):
        subprocess.run(
            ["tar", "-chf", scratch / name, "-I", compressor, "-C", directory, *ARCHIVED_LIBRARIES], check=True
        )
    size = sum((directory / name).stat().st_size for name in ARCHIVED_LIBRARIES)
    # Each target is a multiple of the tool's time. zstd is so fast that copying each library to TMPDIR counts.
    for name, tool, target in (("a.whl", "unzip", 1 / 2.5), ("a.tar.gz", "gzip", 1.5), ("a.tar.zst", "zstd", 2)):
        command = check("--gpu=8.6", scratch / name)
        ours, theirs = best_times(command, [tool, "-tq", scratch / name], runs=3)
        yield Row(
            f"`{name[1:]}` of {len(ARCHIVED_LIBRARIES)} libraries, {size / 1e9:.2f} GB unpacked",
            f"{cost(ours, measured(command)[1])}; {compared(ours / theirs)}",
            f"`{tool} -t`: {theirs:.2f} s",
            compared(target),
            ours <= target * theirs,
        )


def packages(count: int) -> dict[str, bytes]:
    """Each package has ten files: three records, a library with device code, one without, and five Python files."""
    files: dict[str, bytes] = {}
    for number in range(count):
        own = {f"p{number}/{name}.py": b"" for name in "abcde"} | {f"p{number}/host.so": images.elf([])}
        own[f"p{number}/kernels.so"] = images.library(images.fatbin("sm_80,sm_90"))
        files |= archives.installed(own, f"p{number}")
    return {f"lib/python3.12/site-packages/{name}": content for name, content in files.items()}


def scaling(scratch: Path) -> Iterator[Row]:
    counts = (100, 1000)
    for count in counts:
        files = packages(count)
        write_files(scratch / str(count), files)
        (scratch / f"{count}.whl").write_bytes(archives.zipped(files))
        (scratch / f"{count}.tar").write_bytes(archives.oci_image([files, files]))
    for kind, suffix, gpu in (
        ("a directory", "", "8.6"),
        ("a directory where every package fails", "", "7.5"),
        ("a wheel", ".whl", "8.6"),
        ("each of an image's two layers", ".tar", "8.6"),
    ):
        commands = [check("--gpu", gpu, scratch / f"{count}{suffix}") for count in counts]
        few, many = best_times(*commands, status=int(gpu == "7.5"), runs=15)
        yield Row(
            f"{counts[1] * 10:,} files in {kind}",
            f"{many * 1000:.0f} ms; {many / few:.1f} times as long",
            f"{counts[0] * 10:,} files: {few * 1000:.1f} ms",
            "10 times",
            many <= 10 * few,
        )


def main() -> int:
    if missing := [tool for tool in ("time", "tar", "gzip", "zstd", "unzip") if not shutil.which(tool)]:
        raise SystemExit(f"this benchmark needs: apt-get install {' '.join(missing)}")
    environment = part("torch-2.10")
    print("| Input | `kimgshim check` | Beside it | Target |\n|---|---|---|---|")
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        cases = [one_library(environment), whole_environment(environment), streaming(environment, Path(scratch))]
        for rows in [*cases, scaling(Path(scratch))]:
            for row in rows:
                outcome = "met" if row.met else "MISSED"
                print(f"| {row.case} | {row.result} | {row.beside} | {row.target}: {outcome} |", flush=True)
                all_met &= row.met
    print(
        "\nconda's PyTorch 2.10.0, with a warm page cache. Times are wall times of whole processes, the best of 2 to 15"
        " runs.\nMemory is the peak resident set. The decompressors only test their input, and write nothing."
    )
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
