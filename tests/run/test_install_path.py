"""The command finds its library wherever the two are installed, and gives the loader a path that LD_PRELOAD accepts."""

import shutil
import sys
from pathlib import Path

import pytest

from support.build import cc
from support.install import copy_install
from support.paths import KIMGSHIM, SHIM
from support.run import Outcome, run

AWKWARD_DIRECTORIES = ["My Programs", "a:b", "$LIB"]
NOWHERE_TO_WRITE = {"XDG_CACHE_HOME": "/dev/null/cache", "XDG_RUNTIME_DIR": ""}
LOADED = Outcome(0, "with the shim\n", "")


@pytest.fixture(scope="module")
def hello():
    return cc("hello", Path(__file__).with_name("hello.c"))


def test_an_install_whose_files_are_all_links(tmp_path):
    """uv's symlink mode makes one."""
    for file, directory in ((KIMGSHIM, "bin"), (SHIM, "libexec/kimgshim")):
        for top in tmp_path / "env" / directory, tmp_path / "cache" / file.stem / "files":
            top.mkdir(parents=True)
        (tmp_path / "env" / directory / file.name).symlink_to(shutil.copy(file, top))
    assert run([tmp_path / "env/bin/kimgshim", "path"]).stdout == f"{top / SHIM.name}\n"


def test_path_in_the_build_directory():
    assert run(["./kimgshim", "path"], cwd=KIMGSHIM.parent) == Outcome(0, f"{SHIM}\n", "")


@pytest.mark.parametrize("libraries", ["lib", "lib64", "lib/x86_64-linux-gnu", "lib/kimgshim", "libexec/kimgshim"])
def test_path_under_a_prefix_and_through_a_link_on_path(tmp_path, libraries):
    (tmp_path / "kimgshim").symlink_to(copy_install(tmp_path / "prefix", libraries))
    outcome = run(["kimgshim", "path"], env={"PATH": tmp_path})
    assert outcome == Outcome(0, f"{tmp_path}/prefix/{libraries}/libkimgshim.so\n", "")


def test_a_missing_library_is_named(tmp_path):
    command = copy_install(tmp_path)
    (tmp_path / "lib/libkimgshim.so").unlink()
    expected_error = f"cannot find libkimgshim.so in {tmp_path}/bin or the lib folder beside it"
    expected_error = f"kimgshim: {expected_error}; copy or mount the whole install folder\n"
    assert run([command, "path"]) == Outcome(2, "", expected_error)
    assert run([command, "run", "echo", "ran"]) == Outcome(125, "", expected_error)


def test_path_takes_no_arguments():
    outcome = run([KIMGSHIM, "path", "extra"])
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "takes no arguments" in outcome.stderr


def test_an_ordinary_path_writes_nothing(tmp_path):
    assert run([KIMGSHIM, "run", "true"], env={"XDG_CACHE_HOME": tmp_path}).status == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writable", [True, False], ids=["writable", "read-only"])
@pytest.mark.parametrize("directory", AWKWARD_DIRECTORIES)
def test_an_awkward_path_reaches_grandchildren(tmp_path, hello, directory, writable):
    # Python closes the descriptors that it inherited, and scripts overwrite the library path.
    python = "import subprocess, sys; subprocess.run(sys.argv[1:], cwd='/', close_fds=True)"
    shell = 'export LD_LIBRARY_PATH=/nowhere; "$0"; true'
    command = [copy_install(tmp_path / directory), "run", sys.executable, "-c", python, "sh", "-c", shell, hello]
    assert run(command, env={"XDG_CACHE_HOME": tmp_path / "cache"} if writable else NOWHERE_TO_WRITE) == LOADED


def test_an_awkward_path_serves_a_worker_that_outlives_the_command(tmp_path, hello):
    shell = '(while kill -0 $$ 2>/dev/null && ! grep -qs zombie /proc/$$/status; do sleep 0.01; done; "$0") &'
    command = [copy_install(tmp_path / "My Programs"), "run", "sh", "-c", shell, hello]
    assert run(command, env={"XDG_CACHE_HOME": tmp_path / "cache"}) == LOADED


@pytest.mark.parametrize("directory", AWKWARD_DIRECTORIES)
def test_an_awkward_path_is_printed_in_a_form_that_preloads(tmp_path, hello, directory):
    command = copy_install(tmp_path / directory)
    # The cache path gets the same special characters, because both are often under one home directory.
    homes = {"XDG_CACHE_HOME": tmp_path / directory / "cache", "XDG_RUNTIME_DIR": tmp_path / "runtime"}
    printed = Path(run([command, "path"], env=homes).stdout.removesuffix("\n"))
    assert printed.resolve() == tmp_path / directory / "lib/libkimgshim.so"
    assert run([hello], env={"LD_PRELOAD": printed}) == LOADED


def test_with_nowhere_to_write_path_prints_the_real_one_and_warns(tmp_path):
    outcome = run([copy_install(tmp_path / "a b"), "path"], env=NOWHERE_TO_WRITE)
    assert (outcome.status, outcome.stdout) == (0, f"{tmp_path}/a b/lib/libkimgshim.so\n")
    assert "LD_PRELOAD cannot take this path" in outcome.stderr


@pytest.mark.parametrize("case", ["shared directory", "link to elsewhere"])
def test_a_link_that_cannot_be_trusted_is_not_used(tmp_path, case):
    command, cache = copy_install(tmp_path / "a b"), {"XDG_CACHE_HOME": tmp_path / "cache", "XDG_RUNTIME_DIR": ""}
    link = Path(run([command, "path"], env=cache).stdout).parent
    if case == "shared directory":
        link.parent.chmod(0o777)
    else:
        link.unlink()
        link.symlink_to(SHIM.parent)
    assert run([command, "run", "printenv", "LD_PRELOAD"], env=cache).stdout.startswith("/proc/")
