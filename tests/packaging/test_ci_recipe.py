"""The commands of the CI job in docs/guides/package.md, with the released wheel and a real PyTorch extension."""

import re
import shutil

from support.frameworks import extension_tools
from support.paths import ROOT, TESTS, part
from support.release import release
from support.run import run

PAGE = (ROOT / "docs/guides/package.md").read_text()


def test_the_job_fails_with_the_documented_table_and_writes_a_report(tmp_path):
    checkout = shutil.copytree(TESTS / "frameworks/pip_extension", tmp_path / "checkout")
    (checkout / "smoke_test.py").write_text("import torch, my_ops\nmy_ops.launch()\n")
    (checkout / "ci").mkdir()
    shutil.copy(release("x86_64").file("*.whl"), checkout / "ci")
    # This stands for the job's conda environment.
    venv = [
        part("torch-2.10") / "bin/python",
        "-m",
        "venv",
        "--system-site-packages",
        "--without-pip",
        tmp_path / "env",
    ]
    assert run(venv).status == 0
    # An empty file ends the loader's search, so a driver installed on this machine stays out of the test.
    (tmp_path / "libcuda.so.1").touch()
    env = extension_tools() | {"TORCH_CUDA_ARCH_LIST": "7.5 8.0 9.0", "PIP_NO_INDEX": "1", "LD_LIBRARY_PATH": tmp_path}
    env |= {"PATH": f"{tmp_path}/env/bin:{env['PATH']}", "GITHUB_STEP_SUMMARY": tmp_path / "summary.md"}
    env |= {"HOME": tmp_path, "XDG_CACHE_HOME": "", "MAMBA_ROOT_PREFIX": part("driver-595").parent / "mamba"}

    steps = re.findall(r"(?m)^ +(?:- )?run: (.+)$", PAGE)
    outcomes = [run(["bash", "-ec", step], env, timeout=900, cwd=checkout) for step in steps]

    assert [outcome.status for outcome in outcomes] == [0, 0, 1, 0], outcomes
    assert re.search(r"(?ms)^GPU +Driver.*?(?=^```)", PAGE)[0] in outcomes[2].stdout
    summary = (tmp_path / "summary.md").read_text()
    assert "sm_120: error in" in summary
    assert "sm_90: error in" not in summary
    smi = run(["kimgshim", "simulate", "--gpu", "L4", "nvidia-smi", "-L"], env)
    assert smi.stdout.startswith("GPU 0: L4 "), smi
