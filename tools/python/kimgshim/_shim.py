"""Finds the installed command and shim, and opens the shim in this process."""

from __future__ import annotations

import atexit
import ctypes
import os
import re
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FILE_NAME = "libkimgshim.so"

# The libraries whose functions the shim wraps. It can forward calls only to those that are opened after it.
WRAPPED_LIBRARY = re.compile(r"/(lib(?:cuda|cudart|nvrtc|nvJitLink|nvvm))[-.][^/\n]*$", re.MULTILINE)


class Installation(NamedTuple):
    command: Path
    shim: ctypes.CDLL | None  # None if it is not in this process


def note(text: str) -> None:
    print(
        textwrap.fill(
            f"kimgshim: note: {text}", 80, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        ),
        file=sys.stderr,
        flush=True,
    )


def find_command() -> Path:
    """pip puts bin/ and libexec/ at the top of the environment, or with --target beside the package."""
    for directory in Path(__file__).absolute().parents:
        if (directory / "libexec/kimgshim" / FILE_NAME).exists() and (directory / "bin/kimgshim").exists():
            return directory / "bin/kimgshim"
    raise ImportError(f"kimgshim's command and library are not installed with {__file__}; reinstall kimgshim")


def preload_in_children(path: str) -> None:
    """Sets what `kimgshim run` sets."""
    preloads = os.environ.get("LD_PRELOAD", "")
    if FILE_NAME not in preloads:
        os.environ["LD_PRELOAD"] = f"{path}:{preloads}".rstrip(":")
    # gcc's ASan ends a program in which it is not the first library.
    options = os.environ.get("ASAN_OPTIONS", "")
    if "verify_asan_link_order" not in options:
        os.environ["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{options}".rstrip(":")


def open_shim(path: str) -> ctypes.CDLL | None:
    loaded = WRAPPED_LIBRARY.search(os.fsdecode(Path("/proc/self/maps").read_bytes()))
    if loaded:
        note(
            f"imported too late to watch this process, since {loaded[1]} is already loaded. With %load_ext kimgshim, "
            "failing cells are still checked; for the full message, restart and import kimgshim before the framework"
        )
        return None
    try:
        shim = ctypes.CDLL(path, mode=ctypes.RTLD_GLOBAL)
    except OSError as error:
        note(f"cannot watch this process: {error}")
        return None
    # Opening the driver does not initialise it, so CUDA_VISIBLE_DEVICES and fork still work. There may be no driver.
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
    shim.kimgshim_attach()
    atexit.register(shim.kimgshim_catch_up)
    return shim


def start() -> Installation:
    command = find_command()
    process = ctypes.CDLL(None)
    if hasattr(process, "kimgshim_attach"):
        return Installation(command, process)
    answer = subprocess.run([command, "path"], check=True, stdout=subprocess.PIPE)
    path = os.fsdecode(answer.stdout).rstrip("\n")
    shim = open_shim(path)
    preload_in_children(path)
    return Installation(command, shim)
