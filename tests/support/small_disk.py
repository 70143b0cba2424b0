"""Runs a command with a TMPDIR that is small, full or read-only."""

from pathlib import Path

import pytest

from support.run import run

# The options of a tmpfs, how many bytes of it are taken, and the error that a write then gets.
UNUSABLE_DISKS = [
    ("size=4k", 4096, "No space left on device"),
    ("nr_inodes=2", 0, "No space left on device"),
    ("ro", 0, "Read-only file system"),
]


def with_tmpfs(directory: Path, options: str, taken: int = 0) -> list[str]:
    """The words to put before a command, so that it alone sees such a file system at `directory`."""
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("needs the privilege to mount")
    fill = f'head -c {taken} /dev/zero >"$0/taken" && ' if taken else ""
    script = f'mount -t tmpfs -o {options} none "$0" && {fill}exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, str(directory)]
