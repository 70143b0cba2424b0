"""A real torchrun job on loopback, in which only some ranks have a GPU that PyTorch was not built for."""

import json
import shlex

from support.paths import part
from support.reports import as_host, merge, on_loopback

TRAIN = """\
import os
import torch

try:
    torch.empty(4, device=f"cuda:{os.environ['LOCAL_RANK']}") != 0
except RuntimeError:
    pass
"""


def test_ranks_with_the_wrong_gpu_are_grouped(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(TRAIN)
    reports = tmp_path / "reports"

    def node(number, gpus):
        torchrun = [str(part("torch-2.10") / "bin/python"), "-m", "torch.distributed.run", "--nnodes=2"]
        torchrun += [f"--node-rank={number}", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
        return shlex.join([*as_host(f"node{number}", gpus, reports, 575), *torchrun, str(script)])

    outcome = on_loopback(["sh", "-ec", f"{node(0, '8.6,8.7')} & {node(1, '8.7,8.7')}; wait $!"])
    assert outcome.status == 0, outcome.stderr
    assert len(outcome.messages) == 3

    text = merge(reports)
    assert "\n1. ranks 1-3 on 2 hosts, sm_87: error in `libtorch_cuda.so`" in text
    assert "node0" not in text
    merged = json.loads(merge("--json", "--show-names", reports))
    assert merged["launcher"] == "torchrun"
    assert [(finding["seen"]["ranks"], finding["seen"]["hosts"]) for finding in merged["findings"]] == [
        ([1, 2, 3], ["node0", "node1"])
    ]
