"""The text, the JSON, and what only a terminal gets."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from support.archives import installed, static_archive, tar, zipped
from support.check import check, checked_files, write_files
from support.images import fatbin, library
from support.paths import KIMGSHIM, ROOT
from support.run import clean_environment

ADD, SCALE = b"_Z3addPf", b"_ZN2ns5scaleIfEEvPT_"
PACKAGE = {
    "demo/fast.so": library(fatbin("sm_80,compute_80")),
    "demo/ops.so": library(fatbin("sm_80,sm_90", [ADD]), fatbin("sm_80", [SCALE])),
}
WHEEL = "demo-1.0-cp312-cp312-linux_x86_64.whl"


@pytest.fixture(autouse=True)
def _wheel(in_own_directory):
    tag = {"demo-1.0.dist-info/WHEEL": b"Tag: cp312-cp312-linux_x86_64\n"}
    Path(WHEEL).write_bytes(zipped(installed(PACKAGE) | tag))


MANUAL = (ROOT / "docs/check.md").read_text()


def test_the_manuals_sample_is_true():
    command, sample = re.search(r"```console\n\$ kimgshim check (.*?)\n(.*?)```", MANUAL, re.S).groups()
    assert re.fullmatch(".*".join(map(re.escape, sample.split("..."))), check(*command.split()).stdout, re.S)


def test_the_manual_has_every_json_key():
    document = json.loads(check("--json", "--gpu=9.0", "--kernels", WHEEL).stdout)
    file = document["files"][1]
    (package,) = document["packages"]
    keys = [*document, *document["gpus"][0], *document["summary"], *document["verdicts"]["sm_90"]]
    keys += [*file, *file["verdicts"]["sm_90"], *package, *package["verdicts"]["sm_90"]]
    assert [key for key in keys if f"`{key}`" not in (ROOT / "docs/json.md").read_text()] == []


def test_files_lists_errors_first_and_ends_with_the_verdict():
    outcome = check("--files", "--gpu=H100", "--driver=575", WHEEL)
    lines = outcome.stdout.splitlines()
    assert (outcome.status, outcome.stderr) == (1, "")
    assert lines[:7] == [
        "error: no kernel image for sm_90 in ops.so",
        f"  library: {WHEEL}!/demo/ops.so (demo 1.0, pip)",
        "  verdict: partial: 1 of 2 kernels cannot load",
        "  kernels: scale<float>",
        "  needs:   sm_90 (H100)",
        "  has:     machine code for sm_80; no PTX",
        "  cause:   gpu-too-new",
    ]
    assert [line.split()[0] for line in lines[7:9]] == ["why:", "fix:"]
    assert lines[-3:] == [
        "jit: demo/fast.so on sm_90: loads once the driver has compiled its PTX",
        "sm_90 (H100) with driver 575: fails in demo",
        "checked 2 files with device code",
    ]


def test_a_healthy_input_gets_only_its_verdict():
    outcome = check("--gpu=8.6", "--driver=575", WHEEL)
    assert (outcome.status, outcome.stdout) == (0, "sm_86 with driver 575: passes\nchecked 2 files with device code\n")


def test_an_input_without_device_code_is_reported_as_such():
    outcome = check("--gpu=8.6", write_files(Path("d"), {"a.py": b"", "b": b"b"}))
    assert (outcome.status, outcome.stdout) == (0, "no device code in 2 files\n")


def test_several_gpus_give_a_table_with_failures_on_top():
    table = [
        "sm_80    sm_90    sm_120   file",
        "native   partial  missing  demo/ops.so",
        "native   jit      jit      demo/fast.so",
    ]
    assert "\n".join(table) in check("--files", "--gpu=8.0,9.0,12.0", WHEEL).stdout


def test_kernels_lists_every_missing_kernel():
    names = [f"kernel{number}" for number in range(10)]
    Path("k.so").write_bytes(library(fatbin("sm_86", [b"fine"]), fatbin("sm_75", [name.encode() for name in names])))
    assert "kernels: kernel0, kernel1, kernel2 and 7 more (--kernels lists them)\n" in check("--gpu=86", "k.so").stdout
    listing = check("--gpu=86", "--kernels", "k.so").stdout
    assert re.findall(r"^  (?:kernels:| {8}) (\w+)$", listing, re.M) == names


def test_overloads_are_not_named_twice_in_the_short_list():
    Path("k.so").write_bytes(library(fatbin("sm_75", [b"_Z3addPf", b"_Z3addPd", b"_Z3subPf"])))
    assert "kernels: add, sub and 1 more (--kernels lists them)\n" in check("--gpu=86", "k.so").stdout


def test_a_multi_architecture_librarys_missing_kernels_are_shown_only_on_request():
    Path("libcublas.so").write_bytes(library(fatbin("sm_75,sm_80"), fatbin("sm_90", [b"hopper_gemm"])))
    plain, asked = check("--gpu=86", "libcublas.so"), check("--gpu=86", "--kernels", "libcublas.so")
    assert (plain.status, asked.status) == (0, 0)
    assert "hopper_gemm" not in plain.stdout
    assert "kernels: hopper_gemm\n" in asked.stdout


def test_json():
    document = json.loads(check("--json", "--kernels", "--gpu=H100", "--driver=575", WHEEL).stdout)
    (fast, ops), (package,) = document.pop("files"), document.pop("packages")
    assert document == {
        "format": "kimgshim-check",
        "version": 1,
        "gpus": [{"key": "sm_90", "arch": "sm_90", "name": "H100", "driver": {"version": "575", "cuda": "12.9"}}],
        "driver_assumed": False,
        "environments": [],
        "dropped": None,
        "verdicts": {"sm_90": {"status": "fails", "passes": False, "oldest_driver": None}},
        "compilers": [],
        "passed_over": [],
        "summary": {"seen": 7, "with_code": 2, "failing": 1, "trouble": 0, "ignored": 0},
    }
    assert (fast["images"], fast["package"], fast["version"]) == (["sm_80", "compute_80"], "demo", "1.0")
    assert fast["verdicts"]["sm_90"].items() >= {"verdict": "jit", "cause": None, "fails": False}.items()
    result = ops["verdicts"]["sm_90"]
    assert (
        result.items()
        >= {"verdict": "partial", "cause": "gpu-too-new", "kernels_lacking": 1, "kernel_count": 2}.items()
    )
    assert result["kernels"] == [{"name": "void ns::scale<float>(float*)", "mangled": SCALE.decode()}]
    assert result["fix"]
    verdict = {"status": "fails", "cause": "gpu-too-new", "files": [ops["path"]], "jit": True, "judged": True}
    verdicts = {"sm_90": verdict | {"why": result["why"], "fix": result["fix"]}}
    assert package == {
        "name": "demo",
        "version": "1.0",
        "location": WHEEL,
        "platform": None,
        "covers": None,
        "verdicts": verdicts,
    }


def test_help_opens_with_an_example_and_lists_the_statuses():
    outcome = check("--help")
    assert (outcome.status, outcome.stderr) == (0, "")
    assert outcome.stdout.startswith("Example:\n  kimgshim check --gpu ")
    assert "Exit status:" in outcome.stdout


def on_terminal(stream, *arguments, **variables):
    """Runs `check` with only `stream` connected to a terminal, and returns what the terminal received."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    environment = clean_environment() | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen([KIMGSHIM, "check", "--gpu=9.0", *arguments], env=environment, **streams):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # Linux gives EIO once the other end has closed
            os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_colour_only_reinforces_the_words_and_only_on_a_terminal():
    plain = check("--gpu=9.0", WHEEL)
    assert "\x1b" not in plain.stdout + plain.stderr
    coloured = on_terminal("stdout", WHEEL)
    assert coloured.startswith("\x1b[1;31merror:\x1b[0m")
    uncoloured = re.sub(r"\x1b\[[\d;]*m", "", coloured)
    assert uncoloured.split() == plain.stdout.split()
    assert on_terminal("stdout", WHEEL, NO_COLOR="1") == on_terminal("stdout", WHEEL, TERM="dumb") == uncoloured
    assert "\x1b" not in on_terminal("stdout", WHEEL, "--json")


def test_progress_shows_on_a_terminal_and_is_erased():
    shown = on_terminal("stderr", WHEEL)
    assert f"checking file 1: {WHEEL}" in shown
    assert shown.endswith("\r\x1b[K")
    assert on_terminal("stderr", WHEEL, TERM="dumb") == ""


HOSTILE = "a\x1b[2J\nerror: \u202e\udcff%s"
ESCAPED = r"a\x1b[2J\x0aerror: \xe2\x80\xae\xff%s"


@pytest.mark.parametrize(
    ("options", "errors"),
    [(["--gpu=8.6,9.0"], 2), (["--gpu=8.6", "--files"], 3), (["--gpu=8.6,9.0", "--kernels"], 6), ([], 0)],
)
def test_names_from_files_reach_the_terminal_escaped(options, errors):
    stale = library(fatbin("sm_75", [os.fsencode(HOSTILE)]))
    tarball = tar(installed({f"{HOSTILE}.so": stale}, name=HOSTILE) | {"k.a": static_archive({"\x1b[2J.o": stale})})
    write_files(Path("d"), {f"{HOSTILE}.so": stale, f"{HOSTILE}.cubin": b"", "a.tar": tarball})
    outcome = check(*options, "d", env={"CUDA_VISIBLE_DEVICES": ""})
    assert outcome.stderr == f"kimgshim: d/{ESCAPED}.cubin: it is empty\n"
    assert f"a.tar!/{ESCAPED}.so" in outcome.stdout
    assert all(line.isascii() and line.isprintable() for line in outcome.stdout.split("\n"))
    assert len(re.findall("^error:", outcome.stdout, re.M)) == errors


def test_a_hostile_name_is_escaped_in_the_progress_line_and_survives_in_json():
    write_files(Path("d"), {f"{HOSTILE}.so": PACKAGE["demo/fast.so"]})
    assert ESCAPED in on_terminal("stderr", "d")
    assert list(checked_files("--gpu=8.6", "d", status=0)) == ["d/" + HOSTILE.replace("\udcff", "\ufffdff") + ".so"]


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([KIMGSHIM, "check", "--gpu=8.6", WHEEL], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert "cannot write" in done.stderr
