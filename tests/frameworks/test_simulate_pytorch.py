"""A user's PyTorch failure is reproduced on a maintainer's machine, from the saved report alone."""

from support.paths import KIMGSHIM, driver_directory, part
from support.run import run, run_on_gpu


def test_a_jetson_users_failure_is_reproduced(tmp_path):
    repro = [part("torch-2.10") / "bin/python", "-c", "import torch; torch.empty(4, device='cuda') != 0"]
    theirs = run_on_gpu(repro, "8.7", 575, env={"KIMGSHIM_REPORT": tmp_path / "saved"})
    (report,) = tmp_path.glob("saved/*.json")
    maintainer = {"LD_LIBRARY_PATH": driver_directory(575), "XDG_CACHE_HOME": tmp_path / "cache"}
    ours = run([KIMGSHIM, "simulate", "--like", report, "--", *repro], maintainer)
    assert (ours.status, ours.message) == (theirs.status, theirs.message)
    assert ours.message.headline.startswith("no kernel image for sm_87 in libtorch_cuda.so")
    assert "kernels do not execute" in ours.stderr
    assert "differs from the report" not in ours.stderr
