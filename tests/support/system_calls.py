"""Counts the system calls in the output of `strace -y`."""

import re
from collections import Counter

# These vary from run to run without the shim too: the driver waits for the simulated GPU's thread, and the allocators
# align their memory.
VARYING = {"futex", "sched_yield", "clock_nanosleep", "brk", "mmap", "munmap"}


def count_calls(trace: str) -> Counter[str]:
    # The driver reads the list of mappings, which the shim makes longer.
    names = re.findall(r"(?m)^(?!read\(\d+</proc/\d+/maps>)(\w+)\(", trace)
    return Counter(name for name in names if name not in VARYING)
