"""Counts the system calls in the output of `strace -y`."""

import re
from collections import Counter

# These vary from run to run without the shim too: the driver waits for the simulated GPU's thread, and the allocators
# align their memory.
VARYING = {"futex", "sched_yield", "clock_nanosleep", "brk", "mmap", "munmap"}


def count_calls(trace: str) -> Counter[str]:
    # On a real GPU a request is an ioctl. simgpu answers it in the process, after one fstat of the device's eventfd.
    trace = re.sub(r"(?m)^fstat(?=\(\d+<anon_inode:\[eventfd\]>)", "device_request", trace)
    # The driver reads the list of mappings, which the shim makes longer.
    names = re.findall(r"(?m)^(?!read\(\d+</proc/\d+/maps>)(\w+)\(", trace)
    return Counter(name for name in names if name not in VARYING)
