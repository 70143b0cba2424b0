"""A Python interpreter stands for its environment."""

import zipfile
from pathlib import Path

import pytest

from support.check import check, checked_files, checked_json, write_files
from support.images import fatbin, library

CODE = library(fatbin("sm_86"))
FAILING = library(fatbin("sm_90"))
PROGRAM = library(section=".text")
SYSTEM_PACKAGES = {"pip.so", "debian.so", "local.so", "user.so"}


@pytest.fixture(autouse=True)
def _system(in_own_directory, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    monkeypatch.delenv("PYTHONUSERBASE", raising=False)
    monkeypatch.delenv("PYTHONNOUSERSITE", raising=False)
    files = {
        "usr/bin/python3.12": PROGRAM,
        "usr/lib/unrelated.so": CODE,
        "usr/lib/python3.11/site-packages/other_version.so": CODE,
        "usr/lib/python3.12/site-packages/pip.so": CODE,
        "usr/lib/python3/dist-packages/debian.so": CODE,
        "usr/local/lib/python3.12/dist-packages/local.so": CODE,
        "home/.local/lib/python3.12/site-packages/user.so": CODE,
    }
    write_files(Path(), files)
    Path("usr/bin/python3").symlink_to("python3.12")


def names(*paths, status=0, **options):
    return {Path(path).name for path in checked_files("--gpu=8.6", *paths, status=status, **options)}


def make_venv(system_packages, base="usr/bin"):
    home = Path(base).resolve()
    settings = f"home = {home}\ninclude-system-site-packages = {system_packages}\n"
    write_files(Path("venv"), {"pyvenv.cfg": settings.encode(), "lib/python3.12/site-packages/own.so": CODE})
    Path("venv/bin").mkdir()
    Path("venv/bin/python").symlink_to(home / "python3")


def test_a_system_python_means_its_package_directories():
    Path("bin").symlink_to("usr/bin")
    assert names("bin/python3") == SYSTEM_PACKAGES
    assert names("usr/bin/python3.12", env={"PYTHONNOUSERSITE": "1"}) == SYSTEM_PACKAGES - {"user.so"}


@pytest.mark.parametrize(("python", "cwd"), [("venv/bin/python", "."), ("bin/python", "venv"), ("python", "venv/bin")])
def test_a_venvs_link_is_not_followed(python, cwd):
    make_venv("false")
    assert names(python, cwd=cwd) == {"own.so"}


@pytest.mark.parametrize("copied", [False, True])
def test_a_venv_may_include_the_systems_packages(copied):
    make_venv("true")
    if copied:
        Path("venv/bin/python").unlink()
        Path("venv/bin/python").write_bytes(PROGRAM)
    assert names("venv/bin/python") == {"own.so", *SYSTEM_PACKAGES}


@pytest.mark.parametrize(("system_packages", "status"), [("false", 0), ("true", 2)])
def test_a_missing_base_matters_only_if_its_packages_are_used(system_packages, status):
    make_venv(system_packages, base="gone/bin")
    assert "own.so" in names("venv/bin/python", status=status)


def test_the_active_venv_includes_the_systems_packages_too():
    make_venv("true")
    assert names(env={"VIRTUAL_ENV": "venv"}) == {"own.so", *SYSTEM_PACKAGES}


def test_a_venv_named_as_a_directory_says_that_the_systems_packages_were_passed_over():
    make_venv("true")
    outcome = check("--gpu=8.6", "--strict", "venv")
    assert (outcome.status, "name venv/bin/python to check those too" in outcome.stdout) == (1, True)
    assert check("--gpu=8.6", "--strict", "venv/bin/python").status == 0


def test_a_venv_inside_the_named_directory_says_once_that_the_systems_packages_were_passed_over():
    make_venv("true")
    Path("project").mkdir()
    Path("venv").rename("project/.venv")
    assert check("--gpu=8.6", "project/", "project").stdout.count("name project/.venv/bin/python to check those") == 1


def test_a_venv_without_the_setting_includes_the_systems_packages():
    make_venv("false")
    Path("venv/pyvenv.cfg").write_text(f"home = {Path('usr/bin').resolve()}\n")
    assert names("venv/bin/python") == {"own.so", *SYSTEM_PACKAGES}


def test_condas_base_excludes_the_other_environments():
    files = {"conda-meta/history": b"", "bin/python3.12": PROGRAM, "lib/base.so": CODE, "envs/a/lib/other.so": CODE}
    write_files(Path("conda"), files)
    Path("usr/bin/python").symlink_to("../../conda/bin/python3.12")
    assert names("conda/bin/python3.12") == names("usr/bin/python") == {"base.so"}
    assert names("usr/bin/python", "conda") == {"base.so", "other.so"}


def test_condas_python_also_imports_from_the_user_site_of_its_version():
    files = {"conda-meta/history": b"", "bin/python3.12": PROGRAM, "lib/base.so": CODE}
    write_files(Path("conda"), files)
    write_files(Path("home/.local/lib/python3.11/site-packages"), {"other_version.so": CODE})
    Path("conda/bin/python").symlink_to("python3.12")
    assert names("conda/bin/python") == names(env={"CONDA_PREFIX": "conda"}) == {"base.so", "user.so"}
    assert names("conda") == names("conda/bin/python", env={"PYTHONNOUSERSITE": "1"}) == {"base.so"}


@pytest.mark.parametrize("arguments", [[], ["venv/bin/python"]])
@pytest.mark.parametrize(
    "files",
    [
        {"ops.so": FAILING},
        {"package/__init__.py": b"", "package/lib/ops.so": FAILING},
        {"demo-1.0.dist-info/METADATA": b"", "namespace/lib/ops.so": FAILING},
    ],
)
def test_code_that_pythonpath_makes_importable_is_checked(arguments, files):
    make_venv("false")
    write_files(Path("extra"), files)
    assert names(*arguments, status=1, env={"VIRTUAL_ENV": "venv", "PYTHONPATH": "gone:extra"}) == {"own.so", "ops.so"}


def test_an_archive_on_pythonpath_is_checked():
    make_venv("false")
    with zipfile.ZipFile("extra.zip", "w") as archive:
        archive.writestr("package/ops.so", FAILING)
    assert names("venv/bin/python", status=1, env={"PYTHONPATH": "extra.zip"}) == {"own.so", "ops.so"}


def test_pythonpath_says_nothing_about_a_named_directory():
    make_venv("false")
    write_files(Path("extra"), {"ops.so": FAILING})
    assert names("--strict", "venv", env={"PYTHONPATH": "extra"}) == {"own.so"}


@pytest.mark.parametrize("python_path", [".:src", "src:", "src:.:."])
def test_the_rest_of_a_project_on_pythonpath_is_passed_over(python_path, tmp_path):
    make_venv("false")
    unused = dict.fromkeys(["build/lib/old.so", ".git/old.so", "__pycache__/old.so", "benchmark"], FAILING)
    write_files(Path("project"), {"top.so": CODE, "src/demo/__init__.py": b"", "src/demo/ops.so": CODE, **unused})
    Path("venv").rename("project/venv")
    options = {"cwd": "project", "env": {"VIRTUAL_ENV": "venv", "PYTHONPATH": python_path}}
    assert names(**options) == {"own.so", "top.so", "ops.so"}
    passed_over = checked_json("--gpu=8.6", "--strict", status=1, **options)["passed_over"]
    assert [file["path"] for file in passed_over] == [f"{tmp_path}/project/build"]
    assert names("--strict", "--ignore=build", "--ignore=demo", **options) == {"own.so", "top.so"}


def test_the_interpreters_own_code_is_checked():
    write_files(Path(), {"usr/bin/python3.12": CODE, "app/bin/python": library(fatbin("sm_90"))})
    assert names("usr/bin/python3") == {"python3", *SYSTEM_PACKAGES}
    assert names("app/bin/python", status=1) == {"python"}


@pytest.mark.parametrize(("python", "content"), [("app/bin/python", PROGRAM), ("usr/shims/python", b"#!/bin/sh\n")])
def test_a_python_without_packages_is_an_error(python, content):
    write_files(Path(), {python: content})
    outcome = check("--gpu=8.6", python)
    assert outcome.status == 2
    assert "cannot find the packages of this Python" in outcome.stderr


def test_a_directory_named_python_is_only_a_directory():
    write_files(Path(), {"usr/share/python/k.so": CODE})
    assert names("usr/share/python") == {"k.so"}
