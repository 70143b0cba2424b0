"""The Python file and line of a failing launch."""

import pytest

from support.paths import part
from support.reports import check_frames, merge, only_report
from support.run import run, run_on_gpu

# tests/report covers 3.12. The "t" is for free-threaded.
RELEASES = ["3.6", "3.7", "3.8", "3.9", "3.10", "3.11", "3.13", "3.14", "3.14t", "3.15"]

TRAIN = """\
import torch

def step(x):
    return torch.nn.ReLU()(x)

step(torch.empty(4, device="cuda"))
"""


@pytest.mark.parametrize("release", RELEASES)
def test_frames_agree_with_pythons_own(release):
    python = part(f"python-{release}") / "bin/python"
    version = run([python, "-VV"]).stdout
    assert version.startswith(f"Python {release.rstrip('t')}.")
    assert ("free-threading" in version) == release.endswith("t")
    check_frames(python)


def test_pytorch_failure_names_the_users_line(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(TRAIN)
    reports = tmp_path / "reports"
    run_on_gpu([part("torch-2.10") / "bin/python", script], "8.7", 575, env={"KIMGSHIM_REPORT": reports})

    report = only_report(reports)
    python = report["findings"][0]["python"]
    assert (python["file"], python["line"], python["function"]) == (str(script), 4, "step")
    assert python["stack"][0]["file"].endswith("torch/nn/functional.py")
    assert python["stack"][-1] == {"file": str(script), "line": 6, "function": "<module>"}
    versions = {component["name"]: component["version"] for component in report["components"]}
    assert versions["cudart"].startswith("12.9.")
    assert {"cublas", "cudnn", "nccl"} <= versions.keys()
    assert "Called from line 4 of" in merge(reports)
