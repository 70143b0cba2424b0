"""PyTorch under `kimgshim simulate`: a failure is reproduced from its report, and NCCL and the profiler run."""

from support.frameworks import assert_silent
from support.paths import KIMGSHIM, TESTS, driver_directory, part
from support.run import run, run_on_gpu


def test_a_jetson_users_failure_is_reproduced(tmp_path):
    repro = [part("torch-2.10") / "bin/python", "-c", "import torch; torch.empty(4, device='cuda') != 0"]
    theirs = run_on_gpu(repro, "8.7", 575, env={"KIMGSHIM_REPORT": tmp_path / "saved"})
    (report,) = tmp_path.glob("saved/*.json")
    maintainer = {"LD_LIBRARY_PATH": driver_directory(575), "XDG_CACHE_HOME": tmp_path / "cache"}
    ours = run([KIMGSHIM, "simulate", "--like", report, "--", *repro], maintainer)
    assert (ours.status, ours.message.headline) == (theirs.status, theirs.message.headline)
    # The count of other kernels has a time limit, so it depends on the disk.
    assert ours.message.fields | {"also": ""} == theirs.message.fields | {"also": ""}
    assert ours.message.headline.startswith("no kernel image for sm_87 in libtorch_cuda.so")
    assert "kernels do not execute" in ours.stderr
    assert "differs from the report" not in ours.stderr


def simulate_silently(gpus, *arguments):
    command = [KIMGSHIM, "simulate", "--gpu", gpus, part("torch-2.10") / "bin/python", *arguments]
    outcome = run(command, {"LD_LIBRARY_PATH": driver_directory(575), "NCCL_SOCKET_IFNAME": "lo"})
    assert_silent(outcome)
    return outcome.stdout


def test_two_ranks_of_nccl(tmp_path):
    output = simulate_silently("A100,A100", TESTS / "third_party/programs/nccl_ranks.py", tmp_path / "rendezvous")
    assert sorted(output.splitlines()) == ["rank 0 finished", "rank 1 finished"]


def test_the_profiler_runs():
    code = "import torch; x = torch.ones(4, device=0)\nwith torch.profiler.profile(): x + 1\nprint('profiled')"
    assert simulate_silently("H100", "-c", code) == "profiled\n"
