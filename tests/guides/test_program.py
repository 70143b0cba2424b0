"""The commands of docs/guides/program.md and package.md, in order."""

import shutil

from causes.libraries import launching

from support.run import gpu_environment


def test_my_program_fails(commands, environment):
    environment.more |= gpu_environment("7.5", shim=False)
    check, shim, plan, apply, report = commands("program.md")
    assert "fails in my_ops" in environment.shell(check).stdout
    assert "kimgshim fix " in environment.shell(shim).message["fix"]
    environment.shell(report)
    assert "sm_75: error in `my_ops/libops.so`" in (environment.home / "issue.md").read_text()
    assert "my-ops 2.0 -> 1.0" in environment.shell(plan).stdout
    outcome = environment.shell(apply)
    assert (outcome.status, "the check passes" in outcome.stdout) == (0, True)


def test_i_ship_a_package(commands, environment, index):
    dist = environment.home / "dist"
    dist.mkdir()
    (new,) = (name for name in index.files if "-2.0-" in name)
    (dist / new).write_bytes(index.files[new])
    table, strict, baseline, like = commands("package.md")
    assert "| `my_ops 2.0` | 8.0-9.0, 12.0-12.1 |" in environment.shell(table).stdout
    outcome = environment.shell(strict)
    assert outcome.status == 1
    assert "fix:     rebuild my_ops for capabilities 7.5, 8.0, 8.6, 8.9, 9.0 and 12.0 " in outcome.stdout
    assert "dropped since the baseline: sm_75\n" in environment.shell(baseline).stdout

    environment.more |= gpu_environment("7.5", shim=False)
    environment.shell(
        "kimgshim run --report findings -- python repro.py; kimgshim report --json findings > report.json"
    )
    environment.more |= {"SIMGPU": "", "LD_PRELOAD": ""}
    assert "sm_75" in environment.shell(like).message.headline
    shutil.copy(launching("sm_75,sm_80,sm_90,sm_120"), environment.site / "my_ops/libops.so")
    assert environment.shell(like).status == 0
