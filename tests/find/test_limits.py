"""Requirements files are read at a linear cost or refused, and a TMPDIR without room is named."""

import os
import resource

import pytest

from support.paths import KIMGSHIM
from support.run import run
from support.small_disk import UNUSABLE_DISKS, with_tmpfs

LIMIT = "the requirements files, with all that they include, pass the limit of "


def read(directory, files, env=None):
    """The last line of a `find` that reads r0.txt in 200 MB, and then stops for lack of a Python."""
    for number, text in enumerate(files):
        (directory / f"r{number}.txt").write_text(text)
    outcome = run(
        [KIMGSHIM, "find", "--gpu", "8.6", "--indexes-of", "r0.txt", "--python", "absent", "ops"],
        env,
        cwd=directory,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20)),
    )
    assert outcome.status == 2
    return outcome.stderr


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(["ops==1" + f" \\\n    --hash=sha256:{0:064}" * 100_000], id="continued lines"),
        pytest.param(["\n" * 15_000_000], id="empty lines"),
        pytest.param([f"--trusted-host={'h' * 1000} " * 10_000], id="options on one line"),
        pytest.param(["ops==${V}\n" * 10_000], id="one variable on every line"),
        pytest.param(["-r r1.txt\n" * 999, ""], id="includes"),
    ],
)
def test_a_large_file_within_the_limits_is_read(tmp_path, files):
    assert "no Python at 'absent'" in read(tmp_path, files, {"V": "1.0"})


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ([f"-r r{number + 1}.txt\n" * 4 for number in range(19)] + [""], "1000 files"),
        (["-r r1.txt\n" * 17, "#" * (1 << 20)], "16 MiB"),
        (["-r /dev/zero"], "16 MiB"),
        (["${LONG}" * 100_000], "16 MiB"),
        (["--trusted-host=${LONG}\n" * 1000], "16 MiB"),
        (["ops\n" * 10_001], "10000 requirements and options"),
        (["--pre " * 10_001], "10000 requirements and options"),
        (["".join(f"ops{number}${{V}}\n" for number in range(257))], "256 different words with variables"),
    ],
    ids=range(8),
)
def test_a_file_beyond_a_limit_is_refused(tmp_path, files, limit):
    assert read(tmp_path, files, {"V": "1.0", "LONG": "x" * 100_000}).endswith(f"{LIMIT}{limit}\n")


def test_a_projects_lock_file_is_read_once(uv, index):
    index.publish("ops", "1.0", "sm_70")
    (uv.home / "uv.lock").write_text("version = 1\n" + "# a comment\n" * 1_000_000)
    (uv.home / "pyproject.toml").write_text("[tool.uv.sources]\n")
    (uv.home / "requirements.txt").write_text("ops==1.0\n" * 1000)
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
    outcome = uv.kimgshim(
        *["check", "--gpu", "V100", "-r", "requirements.txt"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert outcome.status == 0, outcome.stderr


@pytest.mark.parametrize(("options", "taken", "cause"), [*UNUSABLE_DISKS, ("size=256k", 0, "No space left on device")])
@pytest.mark.parametrize("arguments", [["check", "-r", "requirements.txt"], ["find", "ops"]])
def test_a_temporary_folder_without_room_is_named(each, index, arguments, options, taken, cause):
    index.publish("ops", "1.0", "sm_90", files={"ops/data.bin": os.urandom(1_000_000)})
    (each.home / "requirements.txt").write_text("ops==1.0\n")
    command = [*with_tmpfs(each.scratch, options, taken), KIMGSHIM, *arguments, "--gpu", "H100"]
    outcome = run(command, each.variables, cwd=each.home, input="")
    assert outcome.status == 2
    assert str(each.scratch) in outcome.stderr
    assert outcome.stderr.endswith(f": {cause}; TMPDIR names another place\n")
