"""The device nodes exist however a program asks, and other files are left alone."""

import sys
from pathlib import Path

import pytest

from support.build import cc
from support.paths import SIMGPU
from support.run import run, run_on_gpu

HERE = Path(__file__).parent
NODES = ["nvidia-uvm", "nvidia-uvm-tools", "nvidia0", "nvidia1", "nvidiactl"]
PATHS = [f"/dev/{node}" for node in NODES]


def on_two_gpus(*command, **options):
    outcome = run_on_gpu(command, "7.5,9.0", shim=False, **options)
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


@pytest.mark.parametrize("flags", [[], ["-D_FILE_OFFSET_BITS=64"], ["-D_FORTIFY_SOURCE=2"]], ids=str)
@pytest.mark.parametrize("directory", ["/dev", "//dev/.", "/proc/../dev", "../dev"])
@pytest.mark.parametrize(("name", "answer"), [("nvidia1", "yes"), ("nvidiactl", "yes"), ("nvidia2", "no")])
def test_each_function_of_libc_agrees(flags, directory, name, answer):
    program = cc("ask_about_devices", HERE / "ask_about_devices.c", *flags)
    answers = dict(line.split() for line in on_two_gpus(program, directory, name, cwd="/proc").splitlines())
    assert len(answers) == 16
    assert answers == dict.fromkeys(answers, answer)


@pytest.mark.parametrize(
    "script",
    [
        "echo /dev/nvidia*",
        "ls -l /dev/nvidia* | grep ^crw | grep -o '/dev/.*'",
        "find /dev -maxdepth 1 -name 'nvidia*' -type c",
        "cd /dev && realpath -e nvidia*",
        'for node in /dev/nvidia*; do test -c "$node" -a -w "$node" && echo "$node"; done',
        f"{sys.executable} -c 'import glob, os; print(*filter(os.path.exists, glob.glob(\"/dev/nvidia*\")))'",
    ],
)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_everyday_commands(shell, script):
    assert sorted(on_two_gpus(shell, "-c", script).split()) == PATHS


def test_the_gpus_are_listed_under_proc():
    script = "ls /proc/driver/nvidia/gpus; grep -h Model /proc/driver/nvidia/gpus/*/information | cut -f3; ls -d /pro*"
    lines = ["0000:01:00.0", "0000:02:00.0", " Tesla T4", " NVIDIA H100 PCIe", "/proc"]
    assert on_two_gpus("bash", "-c", script).splitlines() == lines


def test_the_rest_of_dev_is_unchanged():
    real = {name for name in run(["ls", "/dev"]).stdout.split() if not name.startswith("nvidia")}
    assert set(on_two_gpus("ls", "/dev").split()) == real | set(NODES)


def test_the_same_names_elsewhere_are_ordinary_files(tmp_path):
    script = "mkdir dev && echo text > dev/nvidia0 && cd dev && ls && cat nvidia0 ../dev/nvidia0 && rm nvidia0 && ls"
    assert on_two_gpus("sh", "-c", script, cwd=tmp_path) == "nvidia0\ntext\ntext\n"


def test_a_later_preload_still_gets_its_calls(tmp_path):
    later = cc("liblater.so", "-shared", "-fPIC", HERE / "takes_calls.c", "-DTAKE_ACCESS")
    script = "import os; print(os.access('/absent', os.F_OK), os.access('/dev/nvidia7', os.F_OK))"
    assert on_two_gpus(sys.executable, "-c", script, env={"LD_PRELOAD": f"{SIMGPU}:{later}"}) == "True False\n"


@pytest.mark.parametrize("replace", ["os.dup2(open_file(), fd)", "os.closerange(fd, fd + 2); assert open_file() == fd"])
def test_a_file_that_takes_a_devices_descriptor_is_a_file(replace):
    script = (
        "import mmap, os, stat, sys; open_file = lambda: os.open(sys.executable, 0); fd = os.open('/dev/nvidia0', 2);"
        f"{replace}; print(stat.S_ISREG(os.fstat(fd).st_mode), mmap.mmap(fd, 4, prot=mmap.PROT_READ)[1:])"
    )
    assert on_two_gpus(sys.executable, "-c", script) == "True b'ELF'\n"
