"""A run-time compiler that refuses the GPU, or writes PTX that the driver cannot read."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.build import toolkit_root
from support.compilers import compiler_file, compiling
from support.driver_api import driver_program
from support.paths import SHIM, part
from support.reports import merge, only_report
from support.run import clean_environment, gpu_environment, run, run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS

GB10 = "12.1"

# For each compiler: its name, its package, the call that fails, and the prefix of the images that it makes.
KINDS = {
    "nvrtc": ("NVRTC", "nvidia_cuda_nvrtc_cu12", "nvrtcCompileProgram returned 5 (NVRTC_ERROR_INVALID_OPTION)", "sm"),
    "nvjitlink": (
        "nvJitLink",
        "nvidia_nvjitlink_cu12",
        "nvJitLinkAddData returned 4 (NVJITLINK_ERROR_PTX_COMPILE)",
        "sm",
    ),
    "nvvm": ("NVVM", "nvidia_cuda_nvcc_cu12", "nvvmCompileProgram returned 7 (NVVM_ERROR_INVALID_OPTION)", "compute"),
    "ptxas": ("ptxas", "nvidia_cuda_nvcc_cu12", "ptxas, a child process, exited with status 255", "sm"),
}


def asking(kind, *numbers):
    return compiling(kind, *(f"{KINDS[kind][3]}_{number}" for number in numbers))


@pytest.mark.parametrize("kind", KINDS)
class TestEachCompiler:
    def test_a_refusal_names_the_file_its_package_and_the_cure(self, kind, tmp_path):
        name, package, call, _ = KINDS[kind]
        outcome = run_on_gpu(asking(kind, 121), GB10, env={"KIMGSHIM_REPORT": tmp_path})
        message = outcome.message
        assert (outcome.status, message.severity, message["call"]) == (1, "error", call)
        assert message.headline.startswith(f"no kernel image for sm_121, because {name} 12.8 (")
        assert message["library"].startswith(f"{compiler_file(kind)} ({package} 12.8.93, pip)")
        assert message["fix"].endswith(f" -m pip install '{package}>=12.9,<13'")
        (finding,) = only_report(tmp_path)["findings"]
        assert (finding["cause"], finding["compiler"]["release"]) == ("compiler-too-old", "12.8")
        assert message.headline in merge(tmp_path)

    def test_it_is_an_error_for_on_error(self, kind):
        assert run_on_gpu(asking(kind, 121), GB10, env={"KIMGSHIM_ON_ERROR": "exit"}).status == 209

    @pytest.mark.parametrize("status", [0, 3], ids=["healthy", "fails for another reason"])
    def test_a_program_that_probes_gets_nothing(self, kind, status, tmp_path):
        env = {"STATUS": str(status), "KIMGSHIM_ON_ERROR": "exit", "KIMGSHIM_REPORT": tmp_path}
        outcome = run_on_gpu(asking(kind, 121, 120), GB10, env=env)
        assert (outcome.status, outcome.stdout, outcome.stderr) == (status, "compiled\n", "")
        assert not list(tmp_path.iterdir())

    def test_a_request_for_another_gpu_gets_no_message(self, kind):
        outcome = run_on_gpu(asking(kind, 121), "8.6")
        assert (outcome.status, outcome.stderr) == (1, "")


@pytest.mark.parametrize("kind", ["nvrtc", "nvvm", "ptxas"])
def test_the_compilers_own_complaint_has_the_fix_even_if_the_program_lives_on(kind):
    outcome = run_on_gpu(asking(kind, 121), GB10, env={"STATUS": "0"})
    plain = run_unchanged(asking(kind, 121), GB10, env={"STATUS": "0", "KIMGSHIM_ERROR_TEXT": "0"})
    assert outcome.stderr == ""
    (added,) = outcome.stdout.removeprefix(plain.stdout.rstrip()).strip().splitlines()
    assert added.startswith("kimgshim: no kernel image for sm_121, because ")
    assert added.endswith(">=12.9,<13'")


@pytest.mark.parametrize("variable", ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"])
def test_the_fix_names_the_variable_that_chose_this_ptxas(variable):
    message = run_on_gpu(asking("ptxas", 121), GB10, env={variable: compiler_file("ptxas")}).message
    assert message["fix"].startswith(f"set {variable} to a ptxas from CUDA 12.9 or later")


def test_a_complaint_that_a_probing_program_does_not_capture_is_left_alone():
    assert "kimgshim" not in run_on_gpu(asking("ptxas", 121, 120), GB10, env={"INHERIT": "1"}).stderr


def test_ptxas_outside_a_cuda_program_is_left_alone():
    command = [compiler_file("ptxas"), "-arch=sm_121", "/dev/null"]
    assert run(command, {"LD_PRELOAD": SHIM}) == run(command)


def notes_of(pid):
    return list(Path("/dev/shm").glob(f"kimgshim-ptxas-{Path('/proc/self/ns/pid').stat().st_ino}-{pid}"))


def test_the_note_of_a_ptxas_is_removed():
    with_pid = ["sh", "-c", 'echo $$; exec "$@"', "sh"]
    survivor = run_on_gpu([*with_pid, *asking("ptxas", 121, 120)], GB10).stdout.split()[0]
    failed = run_on_gpu([*with_pid, *asking("ptxas", 121)], GB10).stdout.split()[0]
    assert notes_of(survivor) == notes_of(failed) == []


def in_container(shared_memory, command, **env):
    """Starts the command as the same pid in a namespace of its own, with that directory as /dev/shm."""
    container = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--bind", shared_memory]
    settings = [f"{name}={value}" for name, value in (gpu_environment(GB10) | env).items()]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [*container, "/dev/shm", "env", *settings, *command]
    return subprocess.Popen(command, env=clean_environment(), text=True, **streams)


def test_containers_that_share_memory_keep_their_own_notes(tmp_path):
    old = tmp_path / "kimgshim-ptxas-1-2"
    old.touch()
    os.utime(old, (0, 0))
    code = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0), flush=True); input(); exit(1)"
    healthy = in_container(tmp_path, [sys.executable, "-c", code])
    assert healthy.stdout.readline() == "0\n"
    refused = in_container(tmp_path, asking("ptxas", 121), WAIT="1")
    assert refused.stdout.readline()
    assert in_container(tmp_path, asking("ptxas", 121)).communicate()[1].count("is too old") == 1
    assert healthy.communicate("\n")[1] == ""
    assert "because ptxas 12.8" in refused.communicate("\n")[1]
    assert list(tmp_path.iterdir()) == []


def test_a_refusal_long_before_the_failure_is_only_a_suspect():
    outcome = run_on_gpu(asking("ptxas", 121), GB10, env={"LINGER": "5.1", "KIMGSHIM_ON_ERROR": "exit"})
    assert (outcome.status, outcome.message.severity) == (1, "warning")
    assert outcome.message.headline.endswith("is too old (suspected)")


def test_an_error_in_the_source_gets_nothing():
    outcome = run_unchanged(asking("nvrtc", 120), "12.0", env={"SOURCE": "not C++"})
    assert (outcome.status, outcome.stderr) == (1, "")


def test_a_suffix_that_is_newer_than_the_compiler():
    message = run_on_gpu(compiling("nvrtc", "sm_120f"), "12.0").message
    assert message["why"].endswith("to compile for sm_120f; that needs CUDA 12.9 or later")
    assert message["fix"].startswith("have the program ask for sm_120,")


def test_a_compiler_that_has_dropped_the_gpu():
    ptxas = toolkit_root("13.5") / "bin/ptxas"
    message = run_on_gpu(compiling("ptxas", "sm_61", path=ptxas), "6.1", 575).message
    assert message.headline == "no kernel image for sm_61, because ptxas 13.5 (nvidia_cuda_nvcc/ptxas) is too new"
    assert message["fix"].endswith("CUDA 12.9 or earlier")


@pytest.mark.parametrize("kind", ["nvrtc", "nvjitlink"])
def test_a_linked_program(kind):
    files = [compiler_file("nvrtc"), compiler_file("nvjitlink")]
    flags = [flag for file in files for flag in (str(file), f"-Wl,-rpath={file.parent}")]
    program = driver_program("linked_compilers", PROGRAMS / "linked_compilers.c", *flags)
    assert run_unchanged([program, kind, "-arch=sm_121"], GB10).message["library"].endswith(f"called by {program}")
    assert run_unchanged([program, kind, "-arch=sm_120"], "12.0").stderr == ""


def test_of_two_copies_the_one_that_was_called_is_named():
    newer = {"ALSO_OPEN": part("cuda-12.9") / "lib/libnvrtc.so.12"}
    assert run_on_gpu(asking("nvrtc", 121), GB10, env=newer).message["library"].startswith(str(compiler_file("nvrtc")))


@pytest.mark.parametrize("through_file", [False, True])
def test_ptx_that_the_driver_cannot_read(through_file, tmp_path):
    """A copy of the same release is loaded too, and comes first by name."""
    env = {"ALSO_OPEN": shutil.copy(compiler_file("nvrtc"), tmp_path / "libnvrtc-0123abcd.so.12")}
    env |= {"SCRATCH": tmp_path / "scratch.ptx"} if through_file else {}
    outcome = run_unchanged(compiling("nvrtc", "compute_75"), "7.5", 550, env)
    message = outcome.message
    assert "in run-time code from NVRTC 12.8, loaded by compile.py" in message.headline
    assert message["jit"].startswith(f"{compiler_file('nvrtc')} (nvidia_cuda_nvrtc_cu12 12.8.93, pip)")
    assert message["fix"].endswith(" -m pip install 'nvidia_cuda_nvrtc_cu12<12.5'")
    assert "scratch" not in outcome.stderr
