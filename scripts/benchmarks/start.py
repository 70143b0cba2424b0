"""Times the start of a program that has nothing to do with CUDA."""

import os
import sys
import time
from statistics import median

from support.measure import Table
from support.paths import SHIM

RUNS, TARGET_MS = 2000, 0.3


def milliseconds(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    os.waitpid(os.posix_spawn(command[0], command, environment), 0)
    return (time.perf_counter() - start) * 1000


def main() -> None:
    print(f"Medians of {RUNS} runs from spawn to exit, taken in turn.\n")
    table = Table("Program", "No shim, ms", "Shim, ms", "Added", f"At most {TARGET_MS} ms")
    for command in ["/bin/true"], ["/bin/bash", "-c", ":"]:
        pairs = [(milliseconds(command, {}), milliseconds(command, {"LD_PRELOAD": str(SHIM)})) for _ in range(RUNS)]
        plain, with_shim = (median(column) for column in zip(*pairs, strict=True))
        cells = [f"`{' '.join(command)}`", f"{plain:.3f}", f"{with_shim:.3f}", f"{with_shim - plain:.3f}"]
        table.row(*cells, met=with_shim - plain <= TARGET_MS)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
