"""Times `kimgshim report` on the reports of a large job, in which every rank failed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.paths import KIMGSHIM
from support.reports import example, save

RANKS_PER_HOST = 8
TARGET_SECONDS = 10
JOBS = [  # name, processes, kernel names in each report, whether the environment's path differs between hosts
    ("a small program", 10_000, 10, False),
    ("PyTorch", 1_000, 1000, False),
    ("PyTorch", 10_000, 1000, False),
    ("PyTorch, unpacked under each host's name", 10_000, 1000, True),
]


def write_job(directory: Path, ranks: int, kernels: int, own_paths: bool) -> int:
    """Returns the size of one report. Only what differs between ranks is made anew for each."""
    report = example(host="@HOST@", pid=-1, rank=-1)
    names = report["affected"][0]["kernels"]
    report["affected"][0]["kernels"] = [f"{names[number % len(names)]}{number}" for number in range(kernels)]
    template = save(directory, report)
    text = template.read_bytes()
    template.unlink()
    if own_paths:
        text = text.replace(b"/home/example/env", b"/scratch/@HOST@/env")
    for rank in range(ranks):
        host = f"node{rank // RANKS_PER_HOST}"
        own = text.replace(b"@HOST@", host.encode()).replace(b": -1,", b": %d," % rank, 2)
        (directory / f"kimgshim-{host}-{rank}.json").write_bytes(own)
    return len(text)


def measure(name: str, ranks: int, kernels: int, own_paths: bool) -> bool:
    """Prints a row, and returns whether it meets the target."""
    with tempfile.TemporaryDirectory() as directory:
        size = write_job(Path(directory), ranks, kernels, own_paths)
        start = time.perf_counter()
        with subprocess.Popen([KIMGSHIM, "report", directory], stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            text = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
    if f"1. ranks 0-{ranks - 1} on {ranks // RANKS_PER_HOST} hosts" not in text:
        sys.exit(f"the reports of {name} were not merged into one finding")
    met = seconds <= TARGET_SECONDS
    cells = [name, f"{ranks:,}", f"{size / 1000:.0f}", f"{seconds:.2f}", f"{usage.ru_utime + usage.ru_stime:.2f}"]
    print("|", " | ".join([*cells, "met" if met else "MISSED"]), "|", flush=True)
    return met


def main() -> None:
    print("One run of `kimgshim report DIR` on files that were just written, and so are in the page cache.")
    print(f"They are copies of a saved report, each with its own rank, and {RANKS_PER_HOST} ranks to a host.\n")
    print(f"| Job | Reports | kB each | Wall s | CPU s | At most {TARGET_SECONDS} s |\n|---|--:|--:|--:|--:|---|")
    results = [measure(*job) for job in JOBS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
