"""A CUDA program, and a cache directory and conda client that need no download."""

import os
import sys
from pathlib import Path

import pytest

from support.build import cc, nvcc, toolkit_directory
from support.paths import KIMGSHIM, driver_directory
from support.run import run

HERE = Path(__file__).parent

# A fake conda client. It creates the real client's file layout from the drivers that the tests already have.
CLIENT = """#!{python}
import os, pathlib, sys, time
*_, prefix, package = sys.argv
with open({calls!r}, "a") as calls:
    print(*sys.argv[1:], file=calls)
print("progress", sys.stdin.read())
directory = pathlib.Path(prefix, "cuda-compat")
directory.mkdir(parents=True)
for file in pathlib.Path({drivers!r}[package.split("==")[1][:3]]).iterdir():
    (directory / file.name).symlink_to(file)
exec(os.environ.get("CLIENT_THEN", ""))
"""


@pytest.fixture(scope="session")
def probe():
    toolkit = toolkit_directory("12.9")
    return cc("probe", HERE / "probe.c", f"-I{toolkit}/include", f"-L{toolkit}/lib/stubs", "-lcuda")


@pytest.fixture(scope="session")
def module():
    return lambda images: nvcc("kernel.fatbin", "-fatbin", HERE / "kernel.cu", images=images)


@pytest.fixture
def user(tmp_path):
    """The variables of a user with an empty cache. Their client's calls are listed in tmp_path/calls."""
    client = tmp_path / "bin/micromamba"
    client.parent.mkdir()
    drivers = {str(branch): str(driver_directory(branch)) for branch in (575, 590, 595)}
    client.write_text(CLIENT.format(python=sys.executable, calls=str(tmp_path / "calls"), drivers=drivers))
    client.chmod(0o755)
    # An empty file ends the loader's search, so a driver installed on this machine stays out of the tests.
    (client.parent / "libcuda.so.1").touch()
    return {
        "PATH": f"{client.parent}:{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "LD_LIBRARY_PATH": str(client.parent),
    }


@pytest.fixture
def simulate(user):
    """Runs `kimgshim simulate` as that user, with driver branch `local` on the library path."""

    def simulate(*arguments, local=None, env=None, command=KIMGSHIM, **options):
        path = {"LD_LIBRARY_PATH": driver_directory(local)} if local else {}
        return run([command, "simulate", *arguments], {**user, **path, **(env or {})}, **options)

    return simulate
