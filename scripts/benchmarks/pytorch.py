"""What the shim costs PyTorch 2.10, healthy and failing, beside no shim and beside compute-sanitizer."""

import json
import sys
from pathlib import Path
from statistics import median

from support.measure import Table
from support.paths import part
from support.run import run_on_gpu

HEALTHY_RUNS, FAILING_RUNS, SANITIZER_RUNS = 41, 9, 3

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


def medians(runs: list[list[float]]) -> list[float]:
    return [median(column) for column in zip(*runs, strict=True)]


def side_by_side(code: str, gpu: str, count: int) -> tuple[list[float], list[float]]:
    figures(code, gpu, True)  # fills the page cache
    runs: dict[bool, list[list[float]]] = {False: [], True: []}
    for number in range(count):
        for shim in (False, True) if number % 2 else (True, False):
            runs[shim].append(figures(code, gpu, shim))
    return medians(runs[False]), medians(runs[True])


def main() -> None:
    print(f"Medians of {HEALTHY_RUNS} healthy and {FAILING_RUNS} failing runs each way, taken in turn, and of", end=" ")
    print(f"{SANITIZER_RUNS} under compute-sanitizer 12.9; driver 575, simulated GPU.\n")
    plain, watched = side_by_side(HEALTHY, "8.6", HEALTHY_RUNS)
    sanitizer = part("sanitizer") / "bin/compute-sanitizer"
    checked = medians([figures(HEALTHY, "8.6", False, sanitizer) for _ in range(SANITIZER_RUNS)])
    (plain_failure,), (watched_failure,) = side_by_side(FAILING, "8.7", FAILING_RUNS)

    def cells(index: int, digits: int) -> list[str]:
        return [f"{run[index]:,.{digits}f}" for run in (plain, watched, checked)]

    table = Table("", "No shim", "Shim", "compute-sanitizer", "Shim's cost", "Target", "")
    ratio, memory, diagnosis = watched[0] / plain[0], watched[1] - plain[1], watched_failure - plain_failure
    table.row("`import torch` and a first operation, s", *cells(0, 3), f"x{ratio:.3f}", "x1.01", met=ratio <= 1.01)
    table.row("peak memory by then, MB", *cells(1, 1), f"{memory:+.1f}", "+2", met=memory <= 2)
    table.row("a later `x != 0`, microseconds", *cells(2, 1), f"x{watched[2] / plain[2]:.2f}", "")
    failing = [f"{plain_failure:.1f}", f"{watched_failure:.1f}", "", f"{diagnosis:+.1f}"]
    table.row("a failing `x != 0` with its diagnosis, ms", *failing, "+50", met=diagnosis < 50)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
