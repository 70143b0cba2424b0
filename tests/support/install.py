"""Copies of the built command and its libraries, laid out as an install would be."""

import shutil
from pathlib import Path

from support.paths import KIMGSHIM, NVML, SHIM, SIMGPU


def copy_install(prefix: Path, libraries: str = "lib") -> Path:
    """Returns the path of the copied command."""
    for source, directory in ((KIMGSHIM, "bin"), (SHIM, libraries), (SIMGPU, f"{libraries}/kimgshim")):
        (prefix / directory).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, prefix / directory)
    shutil.copytree(NVML, prefix / libraries / "kimgshim/nvml", dirs_exist_ok=True)
    return prefix / "bin/kimgshim"
