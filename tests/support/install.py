"""Copies of the built command and its libraries, laid out as an install would be."""

import shutil
from pathlib import Path

from support.paths import KIMGSHIM, SHIM, SIMGPU


def copy_install(prefix: Path, libraries: str = "lib") -> Path:
    """Returns the command."""
    for source, folder in ((KIMGSHIM, "bin"), (SHIM, libraries), (SIMGPU, f"{libraries}/kimgshim")):
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, prefix / folder)
    return prefix / "bin/kimgshim"
