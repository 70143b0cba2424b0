"""Counts the instructions that the shim adds to a healthy launch."""

import shutil
import sys
import tempfile
from pathlib import Path

from support.measure import Profile, Table, callgrind
from support.runtimes import SHARED_12, SHARED_13, STATIC_12, STATIC_13, Runtime, kernel_library

SOURCE = Path(__file__).with_name("programs") / "launches.cu"
SHIM = "libkimgshim.so"
FEW, MANY, TARGET = 200, 2200, 70


def calls_into_libc(profile: Profile) -> int:
    """Counts the shim's calls into libc, such as locks and allocations. callgrind names the PLT "???"."""
    return profile.calls[SHIM, "libc.so.6"] + profile.calls[SHIM, "???"]


def measure(table: Table, label: str, runtime: Runtime, *arguments: Path) -> None:
    program = runtime.build("launches", SOURCE, "-O2", images="sm_86")
    few, many = (callgrind([program, str(count), *arguments], "8.6") for count in (FEW, MANY))
    added = many.instructions - few.instructions
    ours = added[SHIM] / (MANY - FEW)
    calls = calls_into_libc(many) - calls_into_libc(few)
    table.row(label, f"{ours:.0f}", str(calls), met=0 < ours <= TARGET and calls == 0)


def main() -> None:
    print(f"Instructions for one `<<<>>>` under callgrind: the difference between {FEW} and {MANY} launches.\n")
    table = Table("Runtime", "Shim", "Shim's calls into libc", f"At most {TARGET}, no call")
    for runtime in SHARED_12, SHARED_13, STATIC_12, STATIC_13:
        measure(table, f"{runtime.linkage} {runtime.version}", runtime)
    for runtime in SHARED_12, SHARED_13:
        for count in 2, 1000:
            with tempfile.TemporaryDirectory() as directory:
                library = kernel_library(runtime, "sm_86")
                copies = [Path(shutil.copy(library, f"{directory}/{number}.so")) for number in range(count)]
                measure(table, f"shared {runtime.version}, {count:,} libraries in turn", runtime, *copies)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
