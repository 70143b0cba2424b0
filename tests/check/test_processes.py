"""--pid checks the files that a running process has mapped."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.archives import installed
from support.check import check, checked_files, checked_json, checked_packages, verdicts, write_files
from support.images import fatbin, library
from support.paths import KIMGSHIM
from support.run import gpu_environment, run

GOOD, BAD = library(fatbin("sm_86")), library(fatbin("sm_90"))
# Each file is mapped twice. The anonymous mapping is shared memory, which the kernel lists as a deleted file.
HOLD = """
import mmap, sys
files = [open(path, "rb") for path in sys.argv[1:] * 2]
maps = [mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) for file in files] + [mmap.mmap(-1, 4096)]
print("ready", flush=True)
sys.stdin.read()
"""
# Without capabilities, root is like any user, and cannot follow the links in map_files.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


@pytest.fixture
def hold():
    """Starts a process that maps the files, and returns the option that names it."""
    with ExitStack() as stack:

        def start(*paths, wrapper=()):
            command = [*wrapper, *UNPRIVILEGED, sys.executable, "-c", HOLD, *paths]
            process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            assert process.stdout.readline() == b"ready\n"
            return f"--pid={process.pid}"

        yield start


def check_unprivileged(*arguments):
    return json.loads(run([*UNPRIVILEGED, KIMGSHIM, "check", "--json", "--gpu=8.6", *arguments]).stdout)


def test_each_mapped_file_is_checked_once_whatever_its_name(hold, tmp_path):
    names = ["a b.so", "line\nbreak.so", "escape\\012.so", "kept (deleted)"]
    write_files(tmp_path, dict.fromkeys([*names, "unmapped.so"], GOOD))
    found = check_unprivileged(hold(*names))
    assert sorted(file["path"] for file in found["files"]) == sorted(str(tmp_path / name) for name in names)
    assert (found["passed_over"], found["summary"]["failing"]) == ([], 0)


def test_the_environment_and_the_drivers_libraries_are_left_out(hold, tmp_path):
    write_files(tmp_path, {"venv/k.so": BAD, "libnvcuvid.so.575.57.08": BAD, "ops.so": BAD})
    pid = hold("libnvcuvid.so.575.57.08", "ops.so")
    files = checked_files("--gpu=8.6", pid, status=1, env={"VIRTUAL_ENV": "venv"})
    assert verdicts(files, "sm_86") == {str(tmp_path / "ops.so"): "missing"}
    assert checked_files("--gpu=8.6", pid, "--ignore=ops.so", status=0) == {}
    assert list(checked_files("--gpu=8.6", pid, "ops.so", status=1)) == ["ops.so"]


TWO_GPUS = "8.6,9.0"
JIT_SETTINGS = [("CUDA_FORCE_PTX_JIT", "sm_86", "jit-forced"), ("CUDA_DISABLE_JIT", "compute_80", "jit-disabled")]


@pytest.mark.parametrize(
    ("theirs", "ours", "archs", "status"),
    [
        ("CUDA_VISIBLE_DEVICES=1", "0", ["sm_90"], 1),
        ("CUDA_VISIBLE_DEVICES=0", "1", ["sm_86"], 0),
        ("--unset=CUDA_VISIBLE_DEVICES", "0", ["sm_86", "sm_90"], 1),
    ],
)
def test_the_gpus_are_those_that_the_process_sees(hold, tmp_path, theirs, ours, archs, status):
    write_files(tmp_path, {"ops.so": GOOD})
    env = gpu_environment(TWO_GPUS, shim=False) | {"CUDA_VISIBLE_DEVICES": ours}
    found = checked_json(hold("ops.so", wrapper=["env", theirs]), status=status, env=env)
    assert [gpu["arch"] for gpu in found["gpus"]] == archs


def test_a_containers_gpu_numbers_are_not_applied_outside_it(hold, tmp_path):
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("needs the privilege to mount")
    write_files(tmp_path, {"ops.so": GOOD})
    script = 'mount -t tmpfs none /dev && CUDA_VISIBLE_DEVICES=0 exec "$@"'
    pid = hold("ops.so", wrapper=["unshare", "--mount", "sh", "-c", script, "sh"])
    found = checked_json(pid, status=1, env=gpu_environment(TWO_GPUS, shim=False))
    assert [gpu["arch"] for gpu in found["gpus"]] == ["sm_86", "sm_90"]


@pytest.mark.parametrize("gpu", [[], ["--gpu=8.6"]])
@pytest.mark.parametrize(("variable", "images", "cause"), JIT_SETTINGS)
def test_the_jit_variables_are_those_of_the_process(hold, tmp_path, gpu, variable, images, cause):
    write_files(tmp_path, {"ops.so": library(fatbin(images))})
    machine = gpu_environment("8.6", shim=False)
    pid = hold("ops.so", wrapper=["env", f"{variable}=1"])
    verdict = checked_files(*gpu, pid, status=1, env=machine)[f"{tmp_path}/ops.so"]["verdicts"]["sm_86"]
    assert (verdict["cause"], variable in verdict["fix"][0]) == (cause, True)
    assert f"note: using {variable}=1, which process" in check(*gpu, pid, env=machine).stderr
    assert check(*gpu, hold("ops.so"), env=machine | {variable: "1"}).status == 0


@pytest.mark.parametrize(
    ("change", "status"),
    [("os.environ['CUDA_VISIBLE_DEVICES'] = '0'", 0), ("del os.environ['CUDA_VISIBLE_DEVICES']", 1)],
)
def test_a_process_that_checks_itself_is_judged_by_its_present_variables(tmp_path, change, status):
    write_files(tmp_path, {"ops.so": GOOD})
    script = f"""
import mmap, os, subprocess, sys
file = open("ops.so", "rb")
held = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
{change}
sys.exit(subprocess.call([sys.argv[1], "check", "--pid", str(os.getpid())]))
"""
    at_start = {"CUDA_VISIBLE_DEVICES": "0" if status else "1"}
    outcome = run([sys.executable, "-c", script, KIMGSHIM], gpu_environment(TWO_GPUS, shim=False) | at_start)
    assert (outcome.status, "checked 1 file" in outcome.stdout) == (status, True)


@pytest.fixture
def replaced(hold, tmp_path):
    write_files(tmp_path, {"ops.so": BAD, "new.so": GOOD})
    pid = hold("ops.so")
    Path("new.so").replace("ops.so")
    return pid


def test_a_replaced_file_is_passed_over_and_its_successor_is_not_judged(replaced, tmp_path):
    found = check_unprivileged(replaced)
    assert (found["files"], [file["path"] for file in found["passed_over"]]) == ([], [f"{tmp_path}/ops.so (deleted)"])


def test_root_reads_a_replaced_file(replaced, tmp_path):
    if not any(os.access(link, os.R_OK) for link in Path("/proc/self/map_files").iterdir()):
        pytest.skip("needs the privilege to follow map_files")
    files = checked_files("--gpu=8.6", replaced, status=1)
    assert verdicts(files, "sm_86") == {f"{tmp_path}/ops.so (deleted)": "missing"}


def test_a_file_in_another_mount_namespace_is_read_there(hold, tmp_path):
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("needs the privilege to mount")
    write_files(tmp_path, {"lib/ops.so": GOOD, "image/ops.so": BAD})
    pid = hold("lib/ops.so", wrapper=["unshare", "--mount", "sh", "-c", 'mount --bind image lib && exec "$@"', "sh"])
    (file,) = check_unprivileged(pid)["files"]
    assert file["path"] == f"/proc/{pid.removeprefix('--pid=')}/root{tmp_path}/lib/ops.so"
    assert file["verdicts"]["sm_86"]["verdict"] == "missing"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_more_privileged_process_is_an_error():
    outcome = run([*UNPRIVILEGED, KIMGSHIM, "check", "--gpu=8.6", f"--pid={os.getpid()}"])
    assert outcome.status == 2
    assert "no permission" in outcome.stderr


def test_a_process_that_has_ended_is_an_error():
    with subprocess.Popen(["true"]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        zombie = check("--gpu=8.6", f"--pid={process.pid}")
    gone = check("--gpu=8.6", f"--pid={process.pid}")
    assert (zombie.status, gone.status) == (2, 2)
    assert "it has ended" in zombie.stderr
    assert f"process {process.pid}: no such process" in gone.stderr


@pytest.mark.parametrize("text", ["", "0", "-1", "12x", "1 2", "4294967297"])
def test_a_bad_number_is_bad_usage(text):
    outcome = check("--gpu=8.6", f"--pid={text}")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "--pid takes the number of one process" in outcome.stderr


def test_a_step_for_a_container_has_the_paths_inside_it(hold, tmp_path):
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("needs the privilege to mount")
    write_files(tmp_path / "image/lib/python3.12/site-packages", installed({"demo/ops.so": BAD}))
    write_files(tmp_path, {"image/bin/python3.12": b"", "env/empty": b""})
    mount = ["unshare", "--mount", "sh", "-c", 'mount --bind image env && exec "$@"', "sh"]
    pid = hold("env/lib/python3.12/site-packages/demo/ops.so", wrapper=mount)
    step = checked_packages("--gpu=8.6", pid, status=1)["demo"]["sm_86"]["fix"][0]
    assert (f" {tmp_path}/env/bin/python3.12" in step, "/proc/" in step) == (True, False)


def test_a_package_fails_with_the_compiler_that_the_process_has_loaded(hold, tmp_path):
    nvrtc = library(b"Cuda compilation tools, release 12.1, V12.1.1\0", section=".rodata")
    site = tmp_path / "env/lib/python3.12/site-packages"
    write_files(site, installed({"cupy/cub.so": library(fatbin("compute_75"))}, "cupy_cuda12x", "13.3.0"))
    write_files(site, installed({"nvidia/libnvrtc.so.12": nvrtc}, "nvidia_cuda_nvrtc_cu12", "12.1"))
    pid = hold(site / "cupy/cub.so", site / "nvidia/libnvrtc.so.12")
    for source in (pid, "env"):
        assert checked_packages("--gpu=10.0", source, status=1)["cupy_cuda12x"]["sm_100"]["cause"] == "compiler-too-old"
