"""What the shim costs the first step of a PyTorch training job, in which each kernel has its first launch."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytorch import ratio_with_interval, side_by_side, typical

from support.measure import Table, callgrind
from support.paths import part

RUNS, TARGET, SHIM = 41, 1.01, "libkimgshim.so"

MODEL = """
import json, os, time, torch
from torch import nn
torch.autograd.set_multithreading_enabled(False)  # callgrind counts the main thread
layers = [nn.Conv2d(3, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(2), nn.Linear(225, 64)]
layers += [nn.TransformerEncoderLayer(64, 4, 128, batch_first=True), nn.Flatten(), nn.Linear(64 * 64, 10)]
model = nn.Sequential(*layers).to(0)
optimizer = torch.optim.AdamW(model.parameters())
images, labels = torch.zeros(8, 3, 32, 32).to(0), torch.zeros(8, dtype=torch.long).to(0)
"""

STEP = """
start = time.perf_counter()
with torch.autocast("cuda", torch.bfloat16):
    loss = nn.functional.cross_entropy(model(images), labels)
loss.backward()
nn.utils.clip_grad_norm_(model.parameters(), 1)
optimizer.step()
torch.cuda.synchronize()
print(json.dumps([time.perf_counter() - start]), flush=True)
"""


def instructions(code: str, stubs: str) -> tuple[int, int]:
    """All of a run's instructions, and the shim's with those of its calls into libc. callgrind names the PLT "???"."""
    command: list[str | Path] = [part("torch-2.10") / "bin/python", "-c", f"{code}os._exit(0)"]
    profile = callgrind(command, "8.6", True, {"PYTHONHASHSEED": "0", "KIMGSHIM_STUBS": stubs})
    in_libc = profile.inside_calls[SHIM, "libc.so.6"] + profile.inside_calls[SHIM, "???"]
    return profile.instructions.total(), profile.instructions[SHIM] + in_libc


def count_instructions(table: Table) -> None:
    """The shim's share is counted within one run, because two runs differ by nearly as much as the target."""
    for stubs in "", "1":
        with ThreadPoolExecutor() as pool:
            after, before = pool.map(instructions, [MODEL + STEP, MODEL], [stubs, stubs])
        total, ours = after[0] - before[0], after[1] - before[1]
        ratio = total / (total - ours)
        label = "million instructions" + (", with KIMGSHIM_STUBS=1" if stubs else "")
        cells = f"{(total - ours) / 1e6:,.0f}", f"{total / 1e6:,.0f}", f"x{ratio:.4f}"
        table.row(label, *cells, met=None if stubs else 1 < ratio <= TARGET)


def main() -> None:
    print(
        f"Wall time is the median of {RUNS} runs each way, and misses only if its 95% interval lies above the target."
    )
    print("Instructions are the main thread's, less those of a run that stops before the step.\n")
    plain, with_shim = side_by_side(MODEL + STEP, "8.6", RUNS)
    table = Table("First step", "No shim", "Shim", "Shim's cost", f"At most x{TARGET}")
    ratio, low, high = ratio_with_interval(plain, with_shim)
    times = [f"{typical(runs, 0):.3f}" for runs in (plain, with_shim)]
    table.row("seconds", *times, f"x{ratio:.3f} ({low:.3f} to {high:.3f})", met=low <= TARGET)
    count_instructions(table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
