"""A driver is downloaded only once, and the cache never holds a partial download."""

import shutil
import signal
import subprocess
import sys

import pytest

from support.paths import KIMGSHIM, part
from support.run import clean_environment, run

DOWNLOADED = ["595.45.04", "595.45.04.lock"]


def in_cache(tmp_path):
    return sorted(entry.name for entry in (tmp_path / "cache/kimgshim/drivers").iterdir())


def test_the_real_client_and_the_real_package(simulate, probe, module, tmp_path):
    (tmp_path / "bin/micromamba").unlink()
    # Where scripts/fetch left the client's copy of the package.
    packages = {"MAMBA_ROOT_PREFIX": part("driver-595").parent / "mamba", "HOME": tmp_path}
    outcome = simulate("--gpu", "8.6", probe, module("compute_80"), env=packages)
    assert (outcome.status, outcome.stdout) == (0, "CUDA 13.2\n8.6 NVIDIA GeForce RTX 3090: 0\n"), outcome.stderr
    assert in_cache(tmp_path) == DOWNLOADED


def test_a_download_prints_two_lines_and_the_commands_streams_are_untouched(simulate, tmp_path):
    outcome = simulate("--gpu", "8.6", "cat", input="for the command")
    assert outcome.stdout == "for the command"
    downloading, licence, simulating = outcome.stderr.splitlines()
    assert downloading.startswith("kimgshim: downloading NVIDIA's driver 595.45.04")
    assert "NVIDIA's End User License Agreement" in licence
    assert simulating.startswith("kimgshim: simulating")
    assert "--override-channels --channel conda-forge" in (tmp_path / "calls").read_text()


def test_the_command_does_not_inherit_the_lock(simulate):
    assert ".lock" not in simulate("--gpu", "8.6", "ls", "-l", "/proc/self/fd").stdout


def test_a_second_run_needs_no_client(simulate, probe):
    simulate("--gpu", "8.6", "true")
    outcome = simulate("--gpu", "8.6", probe, env={"PATH": "/nowhere"})
    assert (outcome.status, outcome.stderr.count("\n")) == (0, 1)


def test_a_corrupt_copy_is_replaced(simulate, probe, tmp_path):
    simulate("--gpu", "8.6", "true")
    (tmp_path / "cache/kimgshim/drivers/595.45.04/libcuda.so.1").unlink()
    assert simulate("--gpu", "8.6", probe).status == 0


@pytest.mark.parametrize(
    ("client_code", "expected_error"),
    [
        ("sys.exit(3)", "could not download cuda-compat-impl==595.45.04 (status 3)"),
        ("os.kill(os.getpid(), 9)", "could not download cuda-compat-impl==595.45.04 (signal 9)"),
        ("(directory / 'libcuda.so.1').unlink()", "has no cuda-compat/libcuda.so.595.45.04"),
    ],
)
def test_a_failed_download_leaves_nothing(simulate, tmp_path, client_code, expected_error):
    outcome = simulate("--gpu", "8.6", "echo", "ran", env={"CLIENT_THEN": client_code})
    assert (outcome.status, outcome.stdout) == (125, "")
    assert expected_error in outcome.stderr
    assert in_cache(tmp_path) == ["595.45.04.lock"]


def test_a_failing_client_shows_the_end_of_its_output(simulate):
    outcome = simulate(
        "--gpu", "8.6", "true", env={"CLIENT_THEN": "print('line\\n' * 99, flush=True); sys.exit('why')"}
    )
    assert outcome.stderr.splitlines()[2:-1] == ["kimgshim:   line"] * 19 + ["kimgshim:   why"]


def test_an_interrupted_download_starts_again(simulate, probe, tmp_path):
    assert simulate("--gpu", "8.6", "true", env={"CLIENT_THEN": "os.kill(os.getppid(), 9)"}).status == -signal.SIGKILL
    assert "595.45.04" not in in_cache(tmp_path)
    assert simulate("--gpu", "8.6", probe).status == 0
    assert in_cache(tmp_path) == DOWNLOADED


def test_runs_at_the_same_time_share_one_download(user, probe, tmp_path):
    release = tmp_path / "release"
    env = {**clean_environment(), **user, "CLIENT_THEN": f"while not os.path.exists('{release}'): time.sleep(0.01)"}
    command = [KIMGSHIM, "simulate", "--gpu", "8.6", probe]
    runs = [subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) for _ in range(4)]
    first_words = sorted(process.stderr.readline().split()[1] for process in runs)
    release.touch()
    for process in runs:
        process.communicate()
    assert first_words == ["downloading", "waiting", "waiting", "waiting"]
    assert [process.returncode for process in runs] == [0] * 4
    assert (tmp_path / "calls").read_text().count("\n") == 1


def test_a_parent_that_ignores_its_children_does_not_hide_the_clients_status(simulate):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    outcome = simulate("--gpu", "8.6", "grep", "SigIgn", "/proc/self/status", preexec_fn=ignore_children)
    assert int(outcome.stdout.split()[1], 16) & 1 << signal.SIGCHLD - 1


@pytest.mark.parametrize("name", ["mamba", "conda", "CONDA_EXE", "MAMBA_EXE"])
def test_any_client_will_do(simulate, tmp_path, name):
    client = (tmp_path / "bin/micromamba").rename(tmp_path / "bin" / name)
    env = {"PATH": client.parent, "CONDA_EXE": "", "MAMBA_EXE": "", name: client}
    assert simulate("--gpu", "8.6", shutil.which("true"), env=env).status == 0


def test_without_any_way_to_download_one_line_says_so(simulate):
    outcome = simulate("--gpu", "8.6", "true", env={"PATH": "/nowhere", "CONDA_EXE": "", "MAMBA_EXE": ""})
    assert (outcome.status, outcome.stderr.count("\n")) == (125, 1)
    assert "needs micromamba, mamba, conda or Python's pip on PATH" in outcome.stderr


def test_a_cache_that_cannot_be_written_is_named(simulate):
    outcome = simulate("--gpu", "8.6", "true", env={"XDG_CACHE_HOME": "/dev/null"})
    assert outcome.status == 125
    assert "cannot keep driver 595.45.04 in /dev/null/kimgshim/drivers: Not a directory" in outcome.stderr


def test_without_a_client_one_command_brings_the_driver(simulate, probe, tmp_path):
    (tmp_path / "only").mkdir()
    (tmp_path / "only/python3").symlink_to(sys.executable)
    env = {"PATH": tmp_path / "only", "CONDA_EXE": "", "MAMBA_EXE": "", "XDG_CACHE_HOME": tmp_path / "cache"}
    refusal = simulate("--gpu", "8.6", probe, env=env)
    _, command = refusal.stderr.splitlines()
    assert refusal.status == 125
    assert run(["/bin/sh", "-c", command], env).status == 0
    assert simulate("--gpu", "8.6", probe, env=env).stdout.startswith("CUDA 13.2\n")
    assert in_cache(tmp_path) == DOWNLOADED
