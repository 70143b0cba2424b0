"""What the shim costs PyTorch 2.10, healthy and failing, beside no shim and beside compute-sanitizer."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from support.frameworks import COMPARE
from support.measure import Table, callgrind
from support.paths import part
from support.run import run_on_gpu

Runs = list[list[float]]

HEALTHY_RUNS, FAILING_RUNS, SANITIZER_RUNS = 101, 15, 3

HEALTHY = """
import json, time
start = time.perf_counter()
import torch
x = torch.tensor([0, 1, 1]).to(0)
x != 0
torch.cuda.synchronize()
started = time.perf_counter()
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
for _ in range(2000):
    x != 0
torch.cuda.synchronize()
print(json.dumps([started - start, peak * 1024 / 1e6, (time.perf_counter() - started) / 2000 * 1e6]))
"""

FAILING = """
import json, time, torch
x = torch.tensor([0, 1, 1]).to(0)
start = time.perf_counter()
try:
    x != 0
except RuntimeError:
    print(json.dumps([(time.perf_counter() - start) * 1000]))
"""


def figures(code: str, gpu: str, shim: bool, *wrapper: str | Path) -> list[float]:
    outcome = run_on_gpu([*wrapper, part("torch-2.10") / "bin/python", "-c", code], gpu, 575, shim, timeout=1800)
    lines = [line for line in outcome.stdout.splitlines() if line.startswith("[")]
    if not lines or len(outcome.messages) != (shim and code == FAILING):
        sys.exit(f"the run did not go as planned:\n{outcome.stdout}{outcome.stderr}")
    return list(map(float, json.loads(lines[0])))


def side_by_side(code: str, gpu: str, count: int) -> tuple[Runs, Runs]:
    figures(code, gpu, True)  # fills the page cache
    runs: dict[bool, Runs] = {False: [], True: []}
    for number in range(count):
        for shim in (False, True) if number % 2 else (True, False):
            runs[shim].append(figures(code, gpu, shim))
    return runs[False], runs[True]


def typical(runs: Runs, column: int) -> float:
    return median(run[column] for run in runs)


def ratio_with_interval(plain: Runs, with_shim: Runs) -> tuple[float, float, float]:
    """The median ratio within a pair of runs, and the two ratios that enclose it with 95% confidence."""
    ratios = sorted(ours[0] / theirs[0] for theirs, ours in zip(plain, with_shim, strict=True))
    outside = int(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5)
    return median(ratios), ratios[outside - 1], ratios[-outside]


def instructions(shim: bool) -> int:
    command: list[str | Path] = [part("torch-2.10") / "bin/python", "-c", f"{COMPARE}; import os; os._exit(0)"]
    return callgrind(command, "8.6", shim, {"PYTHONHASHSEED": "0"}).instructions.total()


def main() -> None:
    print(f"Medians of {HEALTHY_RUNS} healthy and {FAILING_RUNS} failing runs each way, taken in turn, and of", end=" ")
    print(f"{SANITIZER_RUNS} under compute-sanitizer 12.9.")
    print("Wall time varies by far more than 1%, so it misses only if its 95% interval lies above the target;")
    print("callgrind's count of the main thread's instructions is the sharp test.\n")
    plain, with_shim = side_by_side(HEALTHY, "8.6", HEALTHY_RUNS)
    sanitizer = part("sanitizer") / "bin/compute-sanitizer"
    checked = [figures(HEALTHY, "8.6", False, sanitizer) for _ in range(SANITIZER_RUNS)]
    failing = [typical(runs, 0) for runs in side_by_side(FAILING, "8.7", FAILING_RUNS)]
    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(instructions, [False, True]))

    def cells(column: int, digits: int) -> list[str]:
        return [f"{typical(runs, column):,.{digits}f}" for runs in (plain, with_shim, checked)]

    table = Table("", "No shim", "Shim", "compute-sanitizer", "Shim's cost", "Target", "")
    ratio, low, high = ratio_with_interval(plain, with_shim)
    cost = f"x{ratio:.3f} ({low:.3f} to {high:.3f})"
    table.row("`import torch` and a first operation, s", *cells(0, 3), cost, "x1.01", met=low <= 1.01)
    ratio, millions = counts[1] / counts[0], [f"{count / 1e6:,.0f}" for count in counts]
    table.row("the same, million instructions", *millions, "", f"x{ratio:.4f}", "x1.01", met=ratio <= 1.01)
    memory = typical(with_shim, 1) - typical(plain, 1)
    table.row("peak memory by then, MB", *cells(1, 1), f"{memory:+.1f}", "+2", met=memory <= 2)
    table.row("a later `x != 0`, microseconds", *cells(2, 1), f"x{typical(with_shim, 2) / typical(plain, 2):.2f}", "")
    diagnosis, times = failing[1] - failing[0], [f"{time:.1f}" for time in failing]
    table.row("a failing `x != 0` with its diagnosis, ms", *times, "", f"{diagnosis:+.1f}", "+50", met=diagnosis < 50)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
