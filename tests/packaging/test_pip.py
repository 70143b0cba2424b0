"""Installs with pip, away from the checkout."""

import re
import shutil
import sys

import pytest

from support.paths import ROOT, driver_directory
from support.release import assert_explained, cuda_program, output_of, release, source_files
from support.run import run

HEADERS = ("uthash.h", "zstd.h", "lz4.h", "jansson.h", "archive.h")


@pytest.fixture
def venv(tmp_path):
    output_of(sys.executable, "-m", "venv", tmp_path / "an env")
    return tmp_path / "an env"


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    for name in source_files():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "Snapshot"]):
        output_of(*git, *arguments)
    return f"git+file://{repository}"


def without_dev_packages(command):
    """In a mount namespace, the headers of the system's libraries are empty."""
    hidden = [word for header in HEADERS for word in ("--dev-bind", "/dev/null", f"/usr/include/{header}")]
    return ["bwrap", "--dev-bind", "/", "/", *hidden, *command]


def succeeds(command, **options):
    outcome = run(command, timeout=1800, **options)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def assert_install_works(bin_directory, prefix):
    env = {"PATH": f"{bin_directory}:/usr/bin:/bin", "LD_LIBRARY_PATH": driver_directory(595), "XDG_CACHE_HOME": prefix}
    assert (prefix / "bin/kimgshim").read_bytes().startswith(b"\x7fELF")
    assert succeeds(["realpath", succeeds(["kimgshim", "path"], env=env).strip("\n")]) == (
        f"{prefix}/libexec/kimgshim/libkimgshim.so\n"
    )
    assert_explained(run(["kimgshim", "simulate", "--gpu", "8.6", "--", cuda_program()], env, cwd=prefix))
    (typed,) = prefix.rglob("kimgshim/py.typed")
    code = "import kimgshim, os; print(kimgshim.is_watching(), os.path.realpath(os.environ['LD_PRELOAD']))"
    printed = succeeds([sys.executable, "-c", code], env=env | {"PYTHONPATH": typed.parents[1]}, cwd="/")
    assert printed == f"True {prefix}/libexec/kimgshim/libkimgshim.so\n"


def test_released_wheel(venv):
    succeeds([venv / "bin/pip", "install", "--no-index", release("x86_64").file("*.whl")])
    assert_install_works(venv / "bin", venv)

    installed = [venv / "bin/kimgshim", venv / "libexec/kimgshim/libkimgshim.so", venv / "share/man/man1/kimgshim.1"]
    assert all(path.exists() for path in installed)
    succeeds([venv / "bin/pip", "uninstall", "--yes", "kimgshim"])
    assert not any(path.exists() for path in installed)


def test_released_wheel_through_a_link_as_pipx_makes(venv, tmp_path):
    succeeds([venv / "bin/pip", "install", "--no-index", release("x86_64").file("*.whl")])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/kimgshim").symlink_to(venv / "bin/kimgshim")
    assert_install_works(tmp_path / "bin", venv)


@pytest.mark.parametrize("option", ["--target", "--prefix"])
def test_released_wheel_into_a_directory(option, tmp_path):
    succeeds([sys.executable, "-m", "pip", "install", "--no-index", option, tmp_path, release("x86_64").file("*.whl")])
    assert_install_works(tmp_path / "bin", tmp_path)


def test_released_wheel_for_one_user(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--user", release("x86_64").file("*.whl")]
    succeeds(pip, env={"PYTHONUSERBASE": tmp_path})
    assert_install_works(tmp_path / "bin", tmp_path)


def test_wheel_for_the_other_architecture_is_refused(venv):
    outcome = run([venv / "bin/pip", "install", "--no-index", release("aarch64").file("*.whl")])
    assert "not a supported wheel on this platform" in outcome.stderr


def test_git_url_needs_no_library_installed(venv, git_url, tmp_path):
    succeeds(without_dev_packages([venv / "bin/pip", "install", "--no-cache-dir", git_url]), cwd=tmp_path)
    assert_install_works(venv / "bin", venv)

    needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "--private-headers", venv / "bin/kimgshim"))
    assert "libc.so.6" in needed
    assert not [name for name in needed if re.match("lib(archive|isal|z|bz2|lzma|lz4|jansson)", name)]
    (metadata,) = venv.glob("lib/python*/site-packages/kimgshim-*.dist-info")
    assert "Tag: py3-none-linux_x86_64\n" in (metadata / "WHEEL").read_text()
    assert (metadata / "licenses/THIRD-PARTY-NOTICES").exists()
