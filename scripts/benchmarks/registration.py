"""Counts the instructions that the shim adds to the registration of kernels."""

import sys
from pathlib import Path

from support.measure import Table, callgrind
from support.runtimes import SHARED_12

SOURCE = Path(__file__).with_name("programs") / "registrations.cu"
PYTORCH_KERNELS = 21_751


def added_instructions(kernels: int) -> int:
    command: list[str | Path] = [SHARED_12.build("registrations", SOURCE, images="sm_86"), str(kernels)]
    plain, with_shim = (callgrind(command, "8.6", shim).instructions.total() for shim in (False, True))
    return with_shim - plain


def main() -> None:
    print("Instructions under callgrind, with the shim less without, libc's included; shared runtime 12.9.\n")
    table = Table("Kernels", "Added instructions", "For each", "Ratio", "At most 10")
    once, tenfold = added_instructions(PYTORCH_KERNELS), added_instructions(10 * PYTORCH_KERNELS)
    table.row(f"{PYTORCH_KERNELS:,}", f"{once:,}", f"{once / PYTORCH_KERNELS:.0f}", "")
    cells = [f"{10 * PYTORCH_KERNELS:,}", f"{tenfold:,}", f"{tenfold / PYTORCH_KERNELS / 10:.0f}"]
    table.row(*cells, f"{tenfold / once:.2f}", met=tenfold <= 10 * once)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
