"""The commands of docs/guides/cluster.md, under Debian's Slurm."""

import os
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT, SIMGPU, part
from support.release import release
from support.run import gpu_environment, parse_messages, run


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run Slurm's daemons")
def test_i_run_a_cluster(commands, environment, index, tmp_path):
    gather, serve_all, prolog, job = commands("cluster.md")
    # The cluster has no network, so the index is a directory.
    (tmp_path / "wheels").mkdir()
    for name, content in index.files.items():
        (tmp_path / "wheels" / name).write_bytes(content)
    env = environment.variables | gpu_environment("", shim=False) | {"HOME": tmp_path, "LD_PRELOAD": SIMGPU}
    env |= {"UV_DEFAULT_INDEX": "", "UV_CONFIG_FILE": tmp_path / "uv.toml"}
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{tmp_path}/wheels"]\n')
    env["PATH"] = f"/opt/kimgshim/bin:/shared/envs/train/bin:{BUILD}/nvml:{env['PATH']}:/usr/sbin"
    env["LD_LIBRARY_PATH"] += f":{BUILD}/nvml"

    machine = ["bwrap", "--unshare-net", "--unshare-pid", "--unshare-uts", "--hostname", "localhost"]
    machine += ["--die-with-parent", "--cap-add", "ALL", "--dev", "/dev", "--proc", "/proc"]
    system = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/passwd", "/etc/group", "/etc/hosts"]
    machine += ["--tmpfs", "/tmp"]
    for path in (*system, ROOT, BUILD, part("slurm").parent):
        machine += ["--ro-bind", path, path]
    machine += ["--bind", tmp_path, tmp_path, "--symlink", "/run", "/var/run"]
    machine += ["--dir", "/etc/slurm", "--dir", "/run", "--bind", tmp_path / "env", "/shared/envs/train"]
    machine += ["--ro-bind", release("x86_64").tree, "/opt/kimgshim"]
    # The job runs before the environment is mended, and again after.
    script = "\necho ====; echo ==== >&2\n".join([gather, prolog, job, serve_all, "rm -r ~/kimgshim-reports", job])
    slurm = ["bash", Path(__file__).with_name("slurm.sh"), part("slurm"), script]
    outcome = run([*machine, *slurm], env, cwd=tmp_path, input="")

    verdicts, _, report, mended, _, _ = outcome.stdout.split("====\n")
    *_, failing_job, _, _, healthy_job = outcome.stderr.split("====\n")
    assert "check-h100.txt:sm_90 (H100 PCIe) with driver 595.45.04: passes\n" in verdicts
    assert "check-t4.txt:sm_75 (T4) with driver 595.45.04: fails in my_ops\n" in verdicts
    assert [message.headline.split(",")[0] for message in parse_messages(failing_job)] == [
        "no kernel image for sm_75 in my_ops/libops.so"
    ]
    assert "sm_75: error in `my_ops/libops.so`" in report
    assert "my-ops 2.0 -> 1.0" in mended
    assert mended.count(": passes\n") == 2
    assert ("kimgshim[" in healthy_job, "srun: error" in healthy_job) == (False, False)
