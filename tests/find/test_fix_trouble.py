"""Each way in which `kimgshim fix` can fail gets one clear line, which says what became of the environment."""

import os
import pty
import resource
import signal
import subprocess
import threading

import pytest

from support.paths import KIMGSHIM, part
from support.plans import BOTH, NEW
from support.run import clean_environment


@pytest.fixture(autouse=True)
def packages(index):
    index.publish("ops", "1.0", BOTH, files={"ops/data.bin": os.urandom(2_000_000)})
    index.publish("ops", "2.0", NEW)


def last_line(environment, *arguments, **options):
    outcome = environment.kimgshim("fix", "--gpu", "V100", "--apply", *arguments, **options)
    assert (outcome.status, environment.contents(), list(environment.scratch.iterdir())) == (2, "ops-2.0", [])
    return outcome.stderr.splitlines()[-1]


def start(environment, **options):
    variables = clean_environment() | {key: str(value) for key, value in environment.variables.items()}
    return subprocess.Popen([KIMGSHIM, "fix", "--gpu", "V100", "--apply"], env=variables, text=True, **options)


def wrap_uv(environment, pattern, action):
    """Has the environment use a uv that runs the action where its arguments match the shell pattern."""
    script = environment.home / "uv"
    script.write_text(f'#!/bin/sh\ncase "$*" in {pattern}) {action};; esac\nexec {part("uv")}/bin/uv "$@"\n')
    script.chmod(0o755)
    environment.more |= {"UV": script}


def test_an_unreachable_index(each, index):
    each.install("ops")
    index.shutdown(), index.server_close()
    assert "cannot reach the package index" in last_line(each)


def test_a_wheel_that_cannot_be_read_does_not_prove_that_there_is_no_plan(each, index):
    each.install("ops")
    index.files["ops-1.0-py3-none-manylinux2014_x86_64.whl"] = b"not a zip file"
    assert "no plan was found, but ops 1.0 could not be read" in last_line(each)


def test_a_full_disk(each):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    each.install("ops")
    assert "cannot write the download to the disk" in last_line(each, preexec_fn=limit_files)


def test_the_limit(each, index):
    each.install("ops")
    index.seconds_per_download = 0.3
    assert "stopped at the download limit of 1.0 MB" in last_line(each, "--limit", "1MB")


def test_ctrl_c_during_a_download(each, index):
    each.install("ops")
    downloading = threading.Event()
    index.during_download, index.seconds_per_download = downloading.set, 60
    with start(each, stderr=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        assert downloading.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert said.endswith("kimgshim: interrupted; the downloads were removed, and nothing was installed\n")
    assert (process.returncode, each.contents(), list(each.scratch.iterdir())) == (-signal.SIGINT, "ops-2.0", [])


def test_ctrl_c_during_the_install_points_to_the_way_back(uv):
    uv.install("ops")
    wrap_uv(uv, "*--offline\\ --no-deps*", f"echo >{uv.home}/pipe; exec sleep 60")
    os.mkfifo(uv.home / "pipe")
    with start(uv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        (uv.home / "pipe").read_text()
        process.send_signal(signal.SIGINT)
        printed, said = process.communicate(timeout=30)
    assert said.endswith("interrupted; the environment may be half changed, and the commands above restore it\n")
    assert printed.rstrip().endswith("--no-deps ops==2.0")


def test_a_disk_that_fills_during_the_install(uv):
    uv.install("ops")
    wrap_uv(uv, "*--offline\\ --no-deps*", "echo 'error: No space left on device'; exit 2")
    assert last_line(uv).startswith(
        "kimgshim: a disk is full, where the environment is or under TMPDIR; the environment"
    )


def test_a_resolver_that_never_ends_is_stopped(uv):
    uv.install("ops")
    wrap_uv(uv, "*--dry-run*", 'while [ "$(ulimit -t)" != 120 ]; do sleep 0.1; done; ulimit -c 0; kill -XCPU $$')
    assert "the resolver had no answer after 120 s" in last_line(uv)


def test_an_installer_that_does_nothing_is_no_success(uv):
    uv.install("ops")
    wrap_uv(uv, "*--offline*", "exit 0")
    assert "the installer did not change ops as planned" in last_line(uv)


def test_a_project_whose_lock_fails_is_put_back(uv):
    settings = uv.home / "pyproject.toml"
    original = '[project]\nname = "a"\nversion = "0"\ndependencies = ["ops"]\n[tool.uv]\n'
    settings.write_text(original)
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
    assert uv.shell("uv sync").status == 0
    wrap_uv(uv, "lock*", "echo 'error: no lock'; exit 1")
    outcome = uv.shell("kimgshim fix --gpu V100 --apply")
    assert outcome.stderr.endswith("no lock; the project was put back, and nothing was installed\n")
    assert (outcome.status, uv.contents(), settings.read_text()) == (2, "ops-2.0", original)


def test_uv_without_its_cache(uv):
    uv.install("ops")
    uv.more = {"UV_NO_CACHE": "1", "UV_LINK_MODE": "symlink"}
    assert uv.kimgshim("fix", "--gpu", "V100", "--apply").status == 0
    assert (uv.site / "ops/data.bin").stat().st_size == 2_000_000


@pytest.mark.parametrize(("reply", "status", "contents"), [("y\n", 0, "ops-1.0"), ("\n", 1, "ops-2.0")])
def test_on_a_terminal_it_asks(uv, reply, status, contents):
    uv.install("ops")
    ours, theirs = pty.openpty()
    with start(uv, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL) as process:
        os.close(theirs)
        said = b""
        while not said.endswith(b"carry out this plan? [y/N] "):
            said += os.read(ours, 1000)
        os.write(ours, reply.encode())
        assert (process.wait(60), uv.contents()) == (status, contents)
    os.close(ours)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("# nothing\n", "no requirement was read: the file has none"),
        ("absent\n", "absent"),
        ("ops\n-e .\n", "--apply builds nothing"),
        ("[project]\nname = 'a'\n", "is not a requirements file but a pyproject.toml"),
    ],
)
def test_a_bad_requirements_file(each, lines, words):
    each.install("ops")
    (each.home / "requirements.txt").write_text(lines)
    assert words in last_line(each, "-r", "requirements.txt")
