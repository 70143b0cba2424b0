"""Asks NVIDIA's driver directly. This is a separate program, because a driver can crash on an image.

usage: driver_probe.py describe         print the GPU, the driver and this process's libraries as JSON
       driver_probe.py hold             keep the driver started until stdin is closed
       driver_probe.py load FILE...     print cuModuleLoadData's result for each file, one on a line
"""

from __future__ import annotations

import ctypes
import json
import sys
from pathlib import Path

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


def call(driver: ctypes.CDLL, function: str, *arguments: object) -> None:
    """Calls a function that must succeed."""
    error = getattr(driver, function)(*arguments)
    if error:
        name = ctypes.c_char_p()
        driver.cuGetErrorName(error, ctypes.byref(name))
        sys.exit(f"{function} returned {error} ({(name.value or b'no name').decode()})")


def enter_context(driver: ctypes.CDLL) -> None:
    context = ctypes.c_void_p()
    call(driver, "cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call(driver, "cuCtxSetCurrent", context)


def describe(driver: ctypes.CDLL) -> None:
    version, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    call(driver, "cuDriverGetVersion", ctypes.byref(version))
    call(driver, "cuDeviceGetName", name, len(name), 0)
    call(driver, "cuDeviceGetAttribute", ctypes.byref(major), CAPABILITY_MAJOR, 0)
    call(driver, "cuDeviceGetAttribute", ctypes.byref(minor), CAPABILITY_MINOR, 0)
    enter_context(driver)
    maps = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    facts = {
        "name": name.value.decode(errors="replace"),
        "sm": major.value * 10 + minor.value,
        "cuda": version.value,
        "libraries": sorted({line[line.index("/") :] for line in maps if "/" in line}),
    }
    print(json.dumps(facts))


def load(driver: ctypes.CDLL, paths: list[str]) -> None:
    enter_context(driver)
    for path in paths:
        module = ctypes.c_void_p()
        print(driver.cuModuleLoadData(ctypes.byref(module), Path(path).read_bytes()), flush=True)


def main() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        sys.exit(f"NVIDIA's driver is not installed ({error})")
    call(driver, "cuInit", 0)
    if sys.argv[1] == "describe":
        describe(driver)
    elif sys.argv[1] == "hold":
        sys.stdin.read()
    else:
        load(driver, sys.argv[2:])


if __name__ == "__main__":
    main()
