"""scripts/hardware-check on the simulated GPU: it passes with the real kimgshim, and fails with a faulty one."""

import shutil
import socket
from pathlib import Path

import pytest

from support.paths import KIMGSHIM, ROOT, part
from support.run import run, run_on_gpu

ONE_ROUTE = "routes:shared runtime: cudaLaunchKernelExC"


def command(*arguments, kimgshim=KIMGSHIM):
    """The check runs in the oldest Python that it supports."""
    return [part("python-3.8") / "bin/python", ROOT / "scripts/hardware-check", "--kimgshim", kimgshim, *arguments]


def check(*arguments, kimgshim=KIMGSHIM, gpu="8.6", driver=595, **options):
    return run_on_gpu(command(*arguments, kimgshim=kimgshim), gpu, driver, **options)


def nvcc_of(toolkit):
    return part(f"cuda-{toolkit}") / "bin/nvcc"


def rows(outcome):
    """The section, name, result and detail of each row."""
    return [line[2:-2].split(" | ") for line in outcome.stdout.splitlines() if line.startswith("| ")][1:]


def faulty(directory, subcommand, body):
    """A kimgshim that runs a piece of bash in place of one subcommand."""
    script = directory / "kimgshim"
    script.write_text(f'#!/bin/bash\nreal={KIMGSHIM}\n[ "$1" = {subcommand} ] || exec $real "$@"\n{body}\n')
    script.chmod(0o755)
    return script


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Built with no GPU or driver, and then moved."""
    directory = tmp_path_factory.mktemp("programs")
    outcome = run(command("--nvcc", nvcc_of("13.2"), "--build", directory / "built", "--gpu", "8.6"))
    assert outcome.status == 0, outcome.stderr
    return shutil.move(directory / "built", directory / "moved here")


def test_every_route_and_verdict_is_as_expected(programs):
    outcome = check("--programs", programs, env={"CUDA_FORCE_PTX_JIT": "1", "KIMGSHIM_LOG": "/dev/null"})
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    results = {(section, result) for section, _, result, _ in rows(outcome)}
    assert results == {("routes", "ok"), ("stubs", "ok"), ("verdicts", "ok"), ("frameworks", "skipped")}
    assert ["frameworks", "JAX", "skipped", "jax is not installed"] in rows(outcome)
    for fact in "The GPU is simulated", "RTX 3090 (sm_86)", "595.45.04 for CUDA 13.2", "nvcc: 13.2", "kimgshim 0.":
        assert fact in outcome.stdout


def test_building_and_running_in_one_command():
    outcome = check("--nvcc", nvcc_of("12.0"), "--only", "verdicts:machine code", gpu="8.7", driver=535)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert rows(outcome) == [["verdicts", "machine code", "ok", "15 agree, of which 1 load: sm_87"]]


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ('KIMGSHIM_LOG=/dev/null exec $real "$@"', "built for sm_75: expected error, but got no message"),
        ('KIMGSHIM_VERBOSE=1 exec $real "$@"', "built for sm_86: the shim printed 'note: "),
        ('KIMGSHIM_ON_ERROR=exit exec $real "$@"', "status 209 with the shim, but exited with status 1 without"),
        ('KIMGSHIM_ERROR_TEXT=0 exec $real "$@"', "CUDA's error text does not name the GPU"),
        ('echo hello; exec $real "$@"', "it printed 'hello' with the shim"),
        ('set -o pipefail; { $real "$@" 2>&1 >&3 | sed s/wanted/last/ >&2; } 3>&1', "expected 'wanted' in"),
    ],
    ids=["silent", "noisy", "status", "error-text", "stdout", "wrong-kernel"],
)
def test_a_faulty_shim_is_a_mismatch(programs, tmp_path, body, detail):
    outcome = check("--programs", programs, "--only", ONE_ROUTE, kimgshim=faulty(tmp_path, "run", body))
    [(_, _, result, found)] = rows(outcome)
    assert (outcome.status, result) == (1, "**MISMATCH**")
    assert detail in found


@pytest.mark.parametrize(
    ("setting", "detail"),
    [("KIMGSHIM_STUBS=0", "expected error for traps, but got no message"), ("KIMGSHIM_ERROR_TEXT=0", "does not name")],
)
def test_a_stub_that_is_not_named_is_a_mismatch(programs, tmp_path, setting, detail):
    kimgshim = faulty(tmp_path, "run", f'{setting} exec $real "$@"')
    outcome = check("--programs", programs, "--only", "stubs:PTX, shared runtime: a trap in a cap", kimgshim=kimgshim)
    assert outcome.status == 1
    assert detail in rows(outcome)[0][3]


@pytest.mark.parametrize(
    ("edit", "detail"),
    [
        ('s/"native"/"missing"/', "sm_80.fatbin: kimgshim says missing, the driver returned 0"),
        ('s/"missing"/"jit"/', "sm_75.fatbin: kimgshim says jit gpu-too-new, the driver returned 209"),
        ('s/"sm_86":/"sm_89":/', "kimgshim says nothing"),
    ],
)
def test_a_wrong_verdict_is_a_mismatch(programs, tmp_path, edit, detail):
    kimgshim = faulty(tmp_path, "check", f"$real \"$@\" | sed '{edit}'")
    outcome = check("--programs", programs, "--only", "verdicts:machine code", kimgshim=kimgshim)
    assert outcome.status == 1
    assert detail in rows(outcome)[0][3]


def test_a_hang_is_a_mismatch_and_its_processes_are_ended(programs, tmp_path):
    kimgshim = faulty(tmp_path, "run", f"sleep 600 & echo $! >{tmp_path}/pid; wait")
    outcome = check("--programs", programs, "--only", "routes:dlsym", "--time-limit", "3", kimgshim=kimgshim)
    assert outcome.status == 1
    assert [result for _, _, result, _ in rows(outcome)] == ["**MISMATCH**", "skipped"]
    assert "reached the time limit with the shim" in outcome.stdout
    state = Path("/proc", (tmp_path / "pid").read_text().strip(), "stat")
    assert not state.exists() or state.read_text().split()[2] == "Z"


class TestAFramework:
    """A stand-in for CuPy, which ends the job as soon as it is imported."""

    def check(self, directory, code, **options):
        (directory / "cupy.py").write_text(f"import os, sys\n{code}\n")
        return check("--only", "frameworks:CuPy", env={"PYTHONPATH": directory, "HOME": directory}, **options)

    def test_that_is_healthy(self, tmp_path):
        outcome = self.check(tmp_path, "print('version 1.2'); sys.exit()")
        assert (outcome.status, rows(outcome)) == (0, [["frameworks", "CuPy 1.2", "ok", "silent, same output"]])

    def test_that_fails_only_with_the_shim(self, tmp_path):
        outcome = self.check(tmp_path, "sys.exit('libkimgshim.so' in os.environ['LD_PRELOAD'])")
        assert (outcome.status, rows(outcome)[0][2]) == (1, "**MISMATCH**")

    def test_that_always_fails_is_skipped_without_private_names(self, tmp_path):
        host = socket.gethostname()
        outcome = self.check(tmp_path, f"sys.exit(f'no {{__file__}} | /srv/secret/lib.so on {host}')")
        [(_, _, result, detail)] = rows(outcome)
        assert (outcome.status, result) == (2, "skipped")
        assert detail.startswith("fails without the shim too; ")
        assert detail.endswith(r"no ~/cupy.py \| .../lib.so on HOST")


@pytest.mark.parametrize(
    ("toolkit", "gpu", "driver", "cause"),
    [
        ("none", "8.6", 595, "no nvcc at "),
        ("12.9", "", 595, "no usable GPU: cuInit returned 100 (CUDA_ERROR_NO_DEVICE)"),
        ("13.2", "8.6", 575, "nvcc 13.2 is newer than the driver, which supports CUDA 12.9"),
        ("13.2", "7.0", 575, "nvcc 13.2 cannot build for sm_70"),
        ("12.0", "12.0", 595, "nvcc 12.0 cannot build for sm_120"),
    ],
)
def test_the_cause_is_named_when_it_cannot_run(toolkit, gpu, driver, cause):
    outcome = check("--nvcc", "/no/nvcc" if toolkit == "none" else nvcc_of(toolkit), gpu=gpu, driver=driver)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


def test_the_script_alone_says_what_is_missing(tmp_path):
    outcome = run([part("python-3.8") / "bin/python", shutil.copy(ROOT / "scripts/hardware-check", tmp_path)])
    assert (outcome.status, outcome.stdout) == (2, "")
    [line] = outcome.stderr.splitlines()
    assert "Run this script in a whole checkout of kimgshim" in line


def test_a_program_that_cannot_start_is_not_a_mismatch(programs, tmp_path):
    damaged = shutil.copytree(programs, tmp_path / "programs")
    (damaged / "lib/libcudart.so.13").write_bytes(b"")
    outcome = check("--programs", damaged, "--only", ONE_ROUTE)
    assert outcome.status == 2
    assert "even without the shim, the program exited with status 127" in outcome.stderr


def test_programs_for_another_gpu_are_refused(programs):
    outcome = check("--programs", programs, gpu="9.0")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "built for sm_86; build them with --gpu sm_90" in outcome.stderr
