"""`cmake --install` and the .deb. What goes under /usr goes into a copy of a root file system."""

import re
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT, driver_directory, part
from support.release import assert_explained, cuda_program, output_of, release
from support.rootfs import inside, rootfs
from support.run import run


class System:
    """A Debian system to install into, which lasts for one test."""

    def __init__(self, root):
        self.root = root
        self.mounts = {cuda_program(): "/opt/wrong_arch", driver_directory(595): "/opt/driver"}
        output_of("cp", "--archive", rootfs(packages=["libarchive13", "libisal2"]), root)

    def share(self, directory):
        """Mounts a directory of the host at the same path inside this system."""
        (self.root / directory.relative_to("/")).mkdir(parents=True, exist_ok=True)
        self.mounts[directory] = str(directory)

    def as_root(self, *command, shared=(), **env):
        writable = {self.root / name: f"/{name}" for name in ("usr", "etc", "var")}
        writable |= {directory: str(directory) for directory in shared}
        outcome = run(inside(self.root, command, self.mounts, writable, uid=0, env=env))
        assert outcome.status == 0, outcome.stderr
        return outcome.stdout

    def assert_bare_name_preloads(self, lib):
        assert self.as_root("kimgshim", "path") == f"{lib}/libkimgshim.so\n"
        env = {"SIMGPU": "8.6", "LD_LIBRARY_PATH": "/opt/driver"}
        env["LD_PRELOAD"] = f"libkimgshim.so {lib}/kimgshim/libsimgpu.so"
        assert_explained(run(inside(self.root, ["/opt/wrong_arch"], self.mounts, env=env)))


@pytest.fixture
def system(tmp_path):
    return System(tmp_path / "root")


@pytest.fixture(scope="module")
def old_cmake():
    """The version in Ubuntu 20.04, and so in JetPack 5."""
    cmake = next(part("cmake-3.16").glob("lib/python3.12/site-packages/cmake/data/bin/cmake"))
    assert "3.16" in output_of(cmake, "--version")
    return cmake


def test_cmake_3_16_installs_into_usr_local_without_the_optional_inflater(old_cmake, system, tmp_path):
    build = tmp_path / "build"
    output_of(old_cmake, "-S", ROOT, "-B", build, "-DCMAKE_BUILD_TYPE=Debug", "-Disal_LIBRARY=OFF")
    output_of(old_cmake, "--build", build, "--parallel", "2")
    for directory in (ROOT, build, old_cmake.parents[1]):
        system.share(directory)

    assert "ldconfig" not in system.as_root(old_cmake, "--install", build, shared=[build], DESTDIR="/var/stage")
    assert (system.root / "var/stage/usr/local/bin/kimgshim").exists()

    system.as_root(old_cmake, "--install", build, shared=[build])
    for directory in (ROOT, build):
        del system.mounts[directory]
    system.assert_bare_name_preloads("/usr/local/lib")


def test_install_under_a_prefix_can_be_moved(tmp_path):
    assert "ldconfig" not in output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    assert output_of(prefix / "bin/kimgshim", "path") == f"{prefix}/lib/libkimgshim.so"
    env = {"LD_LIBRARY_PATH": driver_directory(595), "XDG_CACHE_HOME": tmp_path}
    command = [prefix / "bin/kimgshim", "simulate", "--gpu", "8.6", "--", cuda_program()]
    assert_explained(run(command, env, cwd=tmp_path))


def test_missing_libraries_are_named_together(tmp_path):
    outcome = run(["cmake", "-S", ROOT, "-B", tmp_path, "-DCMAKE_IGNORE_PATH=/usr/include;/include"])
    assert outcome.status == 1
    assert "apt-get install uthash-dev libzstd-dev liblz4-dev libjansson-dev libarchive-dev" in outcome.stderr


def test_a_missing_demangler_is_named(tmp_path):
    outcome = run(["cmake", "-S", ROOT, "-B", tmp_path, f"-Ddemangler_LIBRARY={tmp_path}/libsupc++.a"])
    assert outcome.status == 1
    assert re.search(r"apt-get install libstdc\+\+-\d+-dev", outcome.stderr)


def released_deb(_):
    return release("x86_64").file("*.deb")


def deb_of_the_ordinary_build(directory):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    (deb,) = directory.glob("*.deb")
    assert "libarchive13" in output_of("dpkg-deb", "--field", deb, "Depends")
    return deb


@pytest.mark.parametrize("make_deb", [released_deb, deb_of_the_ordinary_build])
def test_deb(make_deb, system, tmp_path):
    system.mounts[make_deb(tmp_path)] = "/opt/kimgshim.deb"
    system.as_root("dpkg", "--install", "/opt/kimgshim.deb")
    assert system.as_root("dpkg", "--verify", "kimgshim") == ""
    files = [Path(name) for name in system.as_root("dpkg", "--listfiles", "kimgshim").splitlines()]
    assert Path("/usr/share/man/man1/kimgshim.1.gz") in files
    assert Path("/usr/share/bash-completion/completions/kimgshim") in files
    system.assert_bare_name_preloads("/usr/lib")

    system.as_root("dpkg", "--purge", "kimgshim")
    assert not list(system.root.glob("usr/**/*kimgshim*"))
