"""What the shim costs the first step of a PyTorch training job, in which each kernel has its first launch."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytorch import ratio_with_interval, side_by_side, typical

from support.measure import Table, callgrind
from support.paths import part

RUNS, TARGET = 41, 1.01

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


def instructions(code: str, shim: bool, stubs: str) -> int:
    command: list[str | Path] = [part("torch-2.10") / "bin/python", "-c", f"{code}os._exit(0)"]
    return callgrind(command, "8.6", shim, {"PYTHONHASHSEED": "0", "KIMGSHIM_STUBS": stubs}).instructions.total()


def instructions_of_step(shim: bool, stubs: str) -> int:
    return instructions(MODEL + STEP, shim, stubs) - instructions(MODEL, shim, stubs)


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
    with ThreadPoolExecutor(2) as pool:
        without, *counts = pool.map(instructions_of_step, [False, True, True, True], ["", "", "0", "1"])
    for setting, count in zip(["", ", with KIMGSHIM_STUBS=0", ", with KIMGSHIM_STUBS=1"], counts, strict=True):
        cells = f"{without / 1e6:,.0f}", f"{count / 1e6:,.0f}", f"x{count / without:.4f}"
        table.row(f"million instructions{setting}", *cells, met=None if setting else count <= without * TARGET)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
