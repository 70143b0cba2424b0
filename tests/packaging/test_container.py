"""`kimgshim run` as the entrypoint of a container that does not include it: pid 1, not root, nothing writable."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.build import nvcc
from support.paths import ROOT, SHIM, SIMGPU, driver_directory
from support.release import release
from support.rootfs import inside, rootfs
from support.run import Outcome, parse_messages, run

# The container's GPUs come as a container runtime would give them: a mounted driver, and variables.
GPUS = {"SIMGPU": "9.0,8.6", "LD_PRELOAD": "/gpu/libsimgpu.so", "LD_LIBRARY_PATH": "/driver"}
GPUS |= {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}

# Worker 0 has the GPU that the program was built for. Like a daemon, each closes the descriptors that it inherited.
ENTRYPOINT = """#!/bin/bash
echo "pid $$ uid $(id -u)"
for rank in 0 1 2; do
    (
        cd /usr
        for fd in $(ls /proc/$BASHPID/fd); do [ "$fd" -le 2 ] || exec {fd}>&-; done
        RANK=$rank WORLD_SIZE=3 CUDA_VISIBLE_DEVICES=$((rank > 0)) /app/train
        echo "rank $rank: $?"
    ) &
done
wait
exit 3
"""


@pytest.fixture(scope="module")
def container(mounts):
    """Returns the command line that runs kimgshim with those arguments, from an extracted release mounted at `at`."""

    def container(*arguments, at="/opt/kimgshim", env=None, writable=None, gpus=GPUS):
        command, all_mounts = [f"{at}/bin/kimgshim", *arguments], {**mounts, release("x86_64").tree: at}
        return inside(rootfs(), command, all_mounts, writable, env={**gpus, **(env or {})})

    return container


@pytest.fixture(scope="module")
def mounts(tmp_path_factory):
    """The image's own program, and its GPUs."""
    app = tmp_path_factory.mktemp("app")
    (app / "train").write_bytes(nvcc("train", ROOT / "scripts/lib/demo.cu", images="sm_90").read_bytes())
    (app / "entrypoint").write_text(ENTRYPOINT)
    for file in app.iterdir():
        file.chmod(0o755)
    return {app: "/app", SIMGPU: "/gpu/libsimgpu.so", driver_directory(595): "/driver"}


@pytest.mark.parametrize("at", ["/opt/kimgshim", "/opt/my tools", "/opt/tools:v1"])
def test_workers_of_a_shell_script_explain_their_failures(container, at):
    outcome = run(container("run", "--", "/app/entrypoint", at=at))
    assert outcome.status == 3, outcome
    assert sorted(outcome.stdout.splitlines()) == ["pid 1 uid 1000", "rank 0: 0", "rank 1: 1", "rank 2: 1"]
    assert len(outcome.messages) == 2, outcome.stderr
    for message in outcome.messages:
        assert message.headline.startswith("no kernel image for sm_86 in train, kernel scale")
    assert "ld.so" not in outcome.stderr


def test_the_library_of_an_ordinary_build_works_alone(mounts):
    env = GPUS | {"LD_PRELOAD": f"/opt/libkimgshim.so:{GPUS['LD_PRELOAD']}"}
    outcome = run(inside(rootfs(), ["/app/entrypoint"], {**mounts, SHIM: "/opt/libkimgshim.so"}, env=env))
    assert (outcome.status, len(outcome.messages)) == (3, 2), outcome


def test_reports_reach_a_volume_named_by_a_relative_path(container, tmp_path):
    run(container("run", "--report", "out/findings", "/app/entrypoint", writable={tmp_path: "/out"}))
    assert sorted(json.loads(file.read_text())["rank"] for file in tmp_path.glob("findings/*")) == [1, 2]


def test_the_termination_message_recipe(container, tmp_path):
    log = tmp_path / "termination-log"
    log.touch()
    settings = {"KIMGSHIM_LOG": "/dev/termination-log", "CUDA_VISIBLE_DEVICES": "1"}
    mount = {log: "/dev/termination-log"}
    outcome = run(container("run", "--on-error", "exit", "--", "/app/train", env=settings, writable=mount))
    assert outcome.status == 209
    assert log.stat().st_size <= 4096
    (message,) = parse_messages(log.read_text())
    assert log.read_text().startswith(f"kimgshim[1]: error: {message.headline}\n")


def test_a_stop_signal_reaches_the_command(container):
    script = "trap 'echo stopping; exit 0' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(container("run", "sh", "-c", script), stdout=subprocess.PIPE, text=True) as runtime:
        assert runtime.stdout.readline() == "ready\n"
        os.kill(int(Path(f"/proc/{runtime.pid}/task/{runtime.pid}/children").read_text()), signal.SIGTERM)
        assert runtime.stdout.read() == "stopping\n"
    assert runtime.returncode == 0


def test_without_a_gpu_or_proc_it_stays_silent(container):
    command = container("run", "sh", "-c", "echo $LD_PRELOAD", gpus={})
    command[command.index("--proc")] = "--dir"
    assert run(command) == Outcome(0, "/opt/kimgshim/lib/libkimgshim.so\n", "")


def test_simulate_needs_nothing_writable_when_a_driver_is_present(container):
    outcome = run(container("simulate", "--gpu", "RTX 5090", "/app/train", gpus={"LD_LIBRARY_PATH": "/driver"}))
    assert outcome.status == 1
    assert "sm_120" in outcome.message.headline
