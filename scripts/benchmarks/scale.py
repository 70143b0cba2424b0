"""What the shim adds to loads, lookups and failures that a program repeats, and to a message on slow storage."""

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from support.build import cc
from support.driver_api import driver_program, plain_image
from support.measure import Table
from support.paths import SHIM, SIMGPU, part
from support.run import run_on_gpu
from support.runtimes import SHARED_12
from support.system_calls import count_calls

PROGRAMS = Path(__file__).with_name("programs")
RUNS = 9

SLOW_FAILURE = """
import os, time, torch
x = torch.tensor([0, 1, 1]).to(0)
os.environ["SLOW_READS"] = "1"
start = time.perf_counter()
try:
    x != 0
except RuntimeError:
    print(time.perf_counter() - start)
"""


def figure(command: Sequence[str | Path], shim: bool) -> float:
    outcome = run_on_gpu(command, "8.6", shim=shim)
    if outcome.status != 0:
        sys.exit(f"{command} failed:\n{outcome.stderr}")
    return float(outcome.stdout)


def least_times(command: Sequence[str | Path]) -> tuple[float, float]:
    """Without and with the shim. The least of several runs is the one that other work disturbed least."""
    runs = [(figure(command, False), figure(command, True)) for _ in range(RUNS)]
    return min(plain for plain, _ in runs), min(with_shim for _, with_shim in runs)


def added_system_calls(command: Sequence[str | Path]) -> int:
    counts = []
    for shim in False, True:
        with tempfile.NamedTemporaryFile("r") as trace:
            figure(["strace", "-yo", trace.name, *command], shim)
            counts.append(count_calls(trace.read().partition("\ngetppid(")[2]))
    return (counts[1] - counts[0]).total()


def measure_driver_call(table: Table, label: str, call: str, image: Path, target: float) -> None:
    command: list[str | Path] = [driver_program("driver_calls", PROGRAMS / "driver_calls.c"), call, image]
    (plain, with_shim), calls = least_times(command), added_system_calls(command)
    cost = f"x{with_shim / plain:.2f}, {calls} system calls"
    met = with_shim <= target * plain and calls == 0
    table.row(f"{label}, microseconds", f"{plain:.2f}", f"{with_shim:.2f}", cost, f"x{target}, none", met=met)


def measure_failing_launches(table: Table) -> None:
    program = SHARED_12.build("failing_launches", PROGRAMS / "failing_launches.cu", "-O1", images="sm_75")
    first = 0.0
    for kernels in 1, 32, 2048:
        plain, with_shim = least_times([program, str(kernels)])
        first = first or with_shim / plain
        label = f"a repeated failing launch, {kernels:,} in turn, microseconds"
        cost = f"x{with_shim / plain:.2f}"
        table.row(
            label, f"{plain:.2f}", f"{with_shim:.2f}", cost, f"x{1.5 * first:.2f}", met=with_shim / plain <= 1.5 * first
        )


def measure_slow_storage(table: Table) -> None:
    slow_reads = cc("slow_reads.so", "-shared", "-fPIC", PROGRAMS / "slow_reads.c", "-ldl")
    times: dict[bool, list[float]] = {False: [], True: []}
    for shim in [False, True] * 3:
        preload = ":".join(map(str, [slow_reads, *[SHIM] * shim, SIMGPU]))
        command: list[str | Path] = [part("torch-2.10") / "bin/python", "-c", SLOW_FAILURE]
        outcome = run_on_gpu(command, "8.7", 575, env={"LD_PRELOAD": preload})
        if len(outcome.messages) != shim or not re.fullmatch(r"[\d.]+\n", outcome.stdout):
            sys.exit(f"the run did not go as planned:\n{outcome.stdout}{outcome.stderr}")
        times[shim].append(float(outcome.stdout))
    plain, with_shim = median(times[False]), median(times[True])
    label = "PyTorch's failing `x != 0` when each read takes 1 ms, s"
    table.row(label, f"{plain:.2f}", f"{with_shim:.2f}", f"{with_shim - plain:+.2f}", "1 in all", met=with_shim <= 1)


def main() -> None:
    print(f"CPU times are the least of {RUNS} runs each way, taken in turn; the last row is a median of 3.\n")
    table = Table("", "No shim", "Shim", "Shim's cost", "Target", "")
    cubin, fatbin = plain_image("sm_86", kind="cubin"), plain_image("sm_75,sm_80,sm_86,sm_90")
    measure_driver_call(table, "`cuModuleLoadData` of a cubin", "load", cubin, 1.1)
    measure_driver_call(table, "`cuModuleLoadData` of a fatbin", "load", fatbin, 1.1)
    measure_driver_call(table, "a repeated lookup of an optional name", "lookup", fatbin, 2)
    measure_failing_launches(table)
    measure_slow_storage(table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
