"""The command line."""

from __future__ import annotations

import argparse
import math
import re
import shutil
from pathlib import Path

SECTIONS = ("routes", "stubs", "verdicts", "frameworks")

DESCRIPTION = """\
Examples:
  scripts/hardware-check > result.md
  scripts/hardware-check --build programs --gpu 9.0    # on a machine with nvcc
  scripts/hardware-check --programs programs           # on a machine with that GPU

Tests kimgshim on the first visible GPU, and prints a Markdown table to paste into an issue.
It installs nothing and uses no network."""

EPILOG = "Exit status: 0 all as expected; 1 a mismatch; 2 the check could not run."


def capability(text: str) -> int:
    if not re.fullmatch(r"(sm_)?\d{2,3}|\d{1,2}\.\d", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a compute capability such as 9.0 or sm_90")
    return int(re.sub(r"\D", "", text))


def selection(text: str) -> tuple[str, str]:
    section, _, words = text.partition(":")
    if section not in SECTIONS:
        raise argparse.ArgumentTypeError(f"'{section}' is not a section; there are {', '.join(SECTIONS)}")
    return section, words


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number of seconds")
    return float(text)


def program(text: str) -> Path:
    """Links are not resolved, because a virtual environment's python is a link."""
    found = shutil.which(text)
    if not found:
        raise argparse.ArgumentTypeError(f"'{text}' is not a program")
    return Path(found).absolute()


def directory(text: str) -> Path:
    return Path(text).resolve()


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="hardware-check",
        usage="scripts/hardware-check [OPTION]...",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--kimgshim", metavar="PATH", help="the command to test (default: build/kimgshim, or else the one on PATH)")
    add("--nvcc", metavar="PATH", help="the compiler (default: on PATH, in $CUDA_HOME or in /usr/local/cuda)")
    add("--python", metavar="PATH", type=program, action="append", help="a Python with frameworks; may be repeated")
    add(
        "--only",
        metavar="SECTION[:TEXT]",
        type=selection,
        help=f"run one section ({', '.join(SECTIONS)}), or its rows whose name contains TEXT",
    )
    add("--time-limit", metavar="SECONDS", type=seconds, default=60, help="for each step (default: %(default)s)")
    add("--build", metavar="DIR", type=directory, help="only build the programs, into a new directory")
    add("--gpu", metavar="CAPABILITY", type=capability, help="with --build: the GPU to build for (default: this one)")
    add("--programs", metavar="DIR", type=directory, help="use the result of --build, so that no nvcc is needed")
    options = parser.parse_args()
    if options.gpu is not None and not options.build:
        parser.error("--gpu needs --build; to choose among this machine's GPUs, set CUDA_VISIBLE_DEVICES")
    for option, others in ("build", ["programs", "only"]), ("programs", ["nvcc"]):
        for other in others:
            if getattr(options, option) and getattr(options, other):
                parser.error(f"--{option} cannot be used with --{other}")
    return options
