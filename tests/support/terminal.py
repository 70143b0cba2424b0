"""Runs a program on a terminal of 80 columns."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support.run import clean_environment

WIDTH = 80


def on_terminal(
    command: Sequence[str | Path], env: Mapping[str, str | Path] | None = None, width: int = WIDTH, **options: Any
) -> str:
    """What the program leaves on the screen, without colours and without the progress line."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    environment = clean_environment() | {"TERM": "xterm"} | {key: str(value) for key, value in (env or {}).items()}
    shown = b""
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, **options):
        os.close(theirs)
        with contextlib.suppress(OSError):  # the end of a terminal's output is an error
            while block := os.read(ours, 65536):
                shown += block
    os.close(ours)
    return re.sub(r"\x1b\[[\d;]*m|[^\n]*\r\x1b\[K", "", shown.decode().replace("\r\n", "\n"))


def too_wide(screen: str) -> list[str]:
    """The lines that a terminal would break, other than commands, settings and single words such as paths."""
    command = r" {13}\S.*"
    single = r"( *[a-z]+:)? *(\S+|-gencode .*code=\S+)"
    return [line for line in screen.splitlines() if len(line) > WIDTH and not re.fullmatch(f"{command}|{single}", line)]
