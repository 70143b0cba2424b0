"""Each way in which `kimgshim find` can fail gets one clear line, and leaves nothing behind."""

import json
import os
import pty
import resource
import signal
import socket
import subprocess
import threading

import pytest

from support.paths import KIMGSHIM
from support.run import clean_environment

LARGE = {"ops/data.bin": os.urandom(2_000_000)}


def last_line(environment, *arguments, **options):
    before = sorted(environment.site.iterdir())
    outcome = environment.kimgshim("find", "--gpu", "H100", *arguments, **options)
    assert (outcome.status, outcome.stdout) == (2, ""), outcome.stderr
    assert (sorted(environment.site.iterdir()), list(environment.scratch.iterdir())) == (before, [])
    return outcome.stderr.splitlines()[-1]


def start(environment, *arguments, **options):
    variables = clean_environment() | {key: str(value) for key, value in environment.variables.items()}
    return subprocess.Popen([KIMGSHIM, "find", "--gpu", "H100", *arguments], env=variables, text=True, **options)


def test_no_such_package(each):
    assert f"no package named ops was found on the index that {each.installer} is set to use" in last_line(each, "ops")


def test_only_source_archives(each, index):
    index.files["ops-1.0.tar.gz"] = b"never fetched"
    assert "ops has only source archives" in last_line(each, "ops")
    assert index.downloads == []


def test_no_wheel_for_this_python(each, index):
    index.publish("ops", "1.0", "sm_90", tag="cp27-cp27mu-manylinux2014_x86_64")
    assert "ops has no wheel for this Python (3." in last_line(each, "ops")


def test_no_release_within_the_bounds(each, index):
    index.publish("ops", "1.0", "sm_90")
    assert "no release matches ops>1" in last_line(each, "ops>1")


def test_an_unreachable_index(each):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        each.url = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
        line = last_line(each, "ops")
    assert "cannot reach the package index" in line
    assert each.url in line


def test_uv_offline(uv, index):
    index.publish("ops", "1.0", "sm_90")
    uv.more = {"UV_OFFLINE": "1"}
    assert "cannot reach the package index" in last_line(uv, "ops")


def test_a_full_disk(each, index):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    index.publish("ops", "1.0", "sm_90", files=LARGE)
    line = last_line(each, "ops", preexec_fn=limit_files)
    assert f"cannot write the download to the disk under {each.scratch}: File too large; TMPDIR" in line


def test_a_damaged_wheel_is_unknown_and_the_search_goes_on(each, index):
    index.publish("ops", "1.0", "sm_90")
    index.files["ops-1.1-py3-none-any.whl"] = b"not a zip file"
    answer = json.loads(each.kimgshim("find", "--gpu", "H100", "--json", "ops").stdout)
    assert answer["release"] == "1.0"
    assert answer["examined"][0]["verdicts"]["sm_90"]["status"] == "unknown"
    assert answer["examined"][0]["error"].startswith(f"{each.installer} failed, and says: ")


@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c(each, index, whole_group):
    index.publish("ops", "1.0", "sm_90", files=LARGE)
    downloading = threading.Event()
    index.during_download, index.seconds_per_download = downloading.set, 60
    with start(each, "ops", stderr=subprocess.PIPE, start_new_session=True) as process:
        assert downloading.wait(60)
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGINT
    assert said.endswith("kimgshim: interrupted; the downloads were removed, and nothing was installed\n")
    assert list(each.scratch.iterdir()) == []


def test_without_a_terminal_it_stops_at_the_limit(each, index):
    index.publish("ops", "1.0", "sm_90", files=LARGE)
    index.publish("ops", "1.1", "sm_70", files=LARGE)
    assert "stopped at the download limit of 3.0 MB; --limit raises it" in last_line(each, "ops", "--limit", "3MB")
    again = each.kimgshim("find", "--gpu", "H100", "ops", "--limit", "3MB")
    assert again.status == 0
    assert "downloading ops 1.0 (2.0 MB)\n" in again.stderr


@pytest.mark.parametrize(("reply", "status"), [("y\n", 0), ("\n", 2)])
def test_on_a_terminal_it_asks(uv, index, reply, status):
    index.publish("ops", "1.0", "sm_90", files=LARGE)
    index.seconds_per_download = 0.3
    ours, theirs = pty.openpty()
    with start(uv, "ops", "--limit", "1MB", stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL) as process:
        os.close(theirs)
        said = b""
        while not said.endswith(b"this passes the download limit of 1.0 MB. Go on, up to 2.0 MB? [y/N] "):
            said += os.read(ours, 1000)
        os.write(ours, reply.encode())
        assert process.wait(60) == status
    os.close(ours)


@pytest.mark.parametrize(
    "text",
    ["--index-url=x", "-e.", "ops --pre", "ops\n-e .", "ops @ file:///tmp", "./ops", "ops==", ""],
)
def test_a_requirement_is_never_an_option_or_a_path(uv, text):
    assert "is not a package's name or a requirement" in last_line(uv, "--", text)


def test_no_python_and_no_installer(uv):
    assert "no Python at 'absent'" in last_line(uv, "ops", "--python", "absent")
    assert "does not answer as Python 3 does" in last_line(uv, "ops", "--python", "/bin/true")
    uv.more = {"PATH": "/absent", "HOME": "/absent"}
    assert "has no pip, and uv is not on PATH" in last_line(uv, "ops")


def test_tensorrts_wheels_are_on_nvidias_index(each, index):
    index.files["tensorrt_llm-1.0.tar.gz"] = b"never fetched"
    variable = {"pip": "PIP_EXTRA_INDEX_URL", "uv": "UV_INDEX"}[each.installer]
    assert f"set {variable}=https://pypi.nvidia.com" in last_line(each, "tensorrt-llm")
