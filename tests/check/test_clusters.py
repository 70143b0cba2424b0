"""Several drivers, and several environments."""

import os
from pathlib import Path

import pytest

from support.archives import installed
from support.check import check, checked_json, write_files
from support.images import fatbin, library

CSV = """name, driver_version, compute_cap
NVIDIA A100, 570.86.15, 8.0
NVIDIA H100, 570.86.15, 9.0
NVIDIA H100, 590.48.01, 9.0"""


def judged(*options):
    """The driver and the status of each GPU, for a library whose PTX needs driver 575."""
    Path("k.so").write_bytes(library(fatbin("sm_70,sm_80,compute_80")))
    document = checked_json(*options, "k.so", status=check(*options, "k.so").status)
    return {gpu["key"]: (gpu["driver"]["cuda"], document["verdicts"][gpu["key"]]["status"]) for gpu in document["gpus"]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--gpu V100 --driver 535 --gpu H100 --driver 590", {"sm_70": ("12.2", "ok"), "sm_90": ("13.1", "ok")}),
        ("--gpu V100 --driver 590 --gpu H100 --driver 535", {"sm_70": ("13.1", "fails"), "sm_90": ("12.2", "fails")}),
        ("--gpu V100 --driver 570 --gpu H100", {"sm_70": ("12.8", "ok"), "sm_90": ("12.8", "fails")}),
        ("--driver 570 --gpu H100 --driver 570", {"sm_90": ("12.8", "fails")}),
        ("--gpu H100 --driver 570 --driver 13.1", {"sm_90@570": ("12.8", "fails"), "sm_90@13.1": ("13.1", "ok")}),
        (
            "--gpu H100 --driver 590 --driver 570 --gpu A100 --driver 570",
            {"sm_90@590": ("13.1", "ok"), "sm_90@570": ("12.8", "fails"), "sm_80": ("12.8", "ok")},
        ),
        ("--gpu H100 --driver 570.86 --gpu H200 --driver 570.124", {"sm_90": ("12.8", "fails")}),
    ],
)
def test_each_driver_belongs_to_the_gpus_before_it(options, expected):
    assert judged(*options.split()) == expected


@pytest.mark.parametrize("csv", [CSV, CSV.split("\n", 1)[1], CSV.replace("\n", "\r\n")])
def test_each_row_of_nvidia_smi_has_its_own_driver(csv):
    assert judged("--gpu", csv) == {
        "sm_80": ("12.8", "ok"),
        "sm_90@570": ("12.8", "fails"),
        "sm_90@590": ("13.1", "ok"),
    }


def test_a_gpu_with_a_driver_in_its_row_and_another_in_an_option_is_judged_under_both():
    found = judged("--gpu=NVIDIA H100, 570.86.15", "--driver=590")
    assert found == {"sm_90@570": ("12.8", "fails"), "sm_90@590": ("13.1", "ok")}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--driver=535", "--gpu=V100", "--driver=590", "--gpu=H100"], "put each --driver after its GPUs"),
        (["--gpu=V100", "--driver=535", "--gpu=H100", "--driver=590", "--gpu=T4"], "no --driver follows sm_75"),
        (["--gpu=NVIDIA H100, 565.77, 9.0"], "include the CSV's header"),
        (["--gpu=name, driver_version\nNVIDIA H100, [N/A]"], "'N/A' is not a driver version"),
        (["--gpu=Tesla V100-SXM2-16GB, 590.44.01 NVIDIA H100 80GB HBM3, 535.104.05"], "is not a known GPU"),
        (["--gpu=NVIDIA A100, 570.86.10, 5090"], "include the CSV's header"),
        (["--gpu=H100", "--python=a", "--python=b"], "--python can be given only once"),
    ],
)
def test_what_would_be_dropped_is_refused(options, words):
    outcome = check(*options, "k.so")
    assert (outcome.status, words in outcome.stderr) == (2, True), outcome.stderr


def environment(path, **packages):
    write_files(Path(path), {"pyvenv.cfg": b""})
    for name, images in packages.items():
        write_files(
            Path(path, "lib/python3.12/site-packages"), installed({f"{name}/k.so": library(fatbin(images))}, name)
        )


@pytest.mark.parametrize("paths", [["envs"], ["envs/empty", "envs/new", "envs/old"]])
def test_each_environment_has_a_row(paths):
    environment("envs/empty")
    environment("envs/new", frame="sm_80,sm_90", ops="sm_80,sm_90")
    environment("envs/old", frame="sm_70,sm_80")
    options = ["--gpu=V100", "--driver=535", "--gpu=H100", "--driver=590", *paths]
    lines = check(*options).stdout.splitlines()
    assert lines[:4] == [
        "sm_70    sm_90    environment",
        "ok       ok       envs/empty",
        "fails    ok       envs/new: frame, ops",
        "ok       fails    envs/old: frame",
    ]
    assert lines[-3:-1] == [
        "sm_70 (V100) with driver 535: fails in envs/new",
        "sm_90 (H100) with driver 590: fails in envs/old",
    ]
    rows = checked_json(*options, status=1)["environments"]
    assert [(row["path"], row["verdicts"]["sm_70"]["status"]) for row in rows][1:] == [
        ("envs/new", "fails"),
        ("envs/old", "ok"),
    ]


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("paths", [["envs"], ["envs/a", "envs/b"]])
def test_a_file_that_environments_share_fails_in_each(link, paths):
    for name in "ab":
        environment(f"envs/{name}", frame="sm_90")
    first, second = (Path(f"envs/{name}/lib/python3.12/site-packages/frame/k.so").resolve() for name in "ab")
    second.unlink()
    link(first, second)
    assert check("--gpu=V100", *paths).stdout.splitlines()[1:3] == ["fails    envs/a: frame", "fails    envs/b: frame"]


def test_environments_that_link_to_their_parent_are_listed_once():
    for name in "ab":
        environment(f"envs/{name}", frame="sm_90")
        Path(f"envs/{name}/up").symlink_to("..")
    assert len(checked_json("--gpu=V100", "envs", status=1)["files"]) == 2


def test_one_fact_about_many_packages_takes_one_row_or_none():
    environment("env", **{f"p{number}": "sm_70,sm_80" for number in range(23)})
    dropped = check("--gpu=V100,A100", "--driver=590", "env").stdout.splitlines()
    assert (dropped[0], len(dropped)) == ("error: driver 590 does not support sm_70 (V100)", 7)
    too_new = check("--gpu=A100,H100", "env").stdout.splitlines()
    assert too_new[1:3] == ["ok       fails    p0 1.0, p1 1.0, p10 1.0 and 20 more", ""]


def test_interpreters_that_share_a_base_each_have_its_packages():
    environment("base", frame="sm_90")
    (Path("base") / "pyvenv.cfg").unlink()
    write_files(Path("base"), {"conda-meta/history": b"", "bin/python3.12": Path("/bin/true").read_bytes()})
    for name in "ab":
        settings = f"home = {Path('base/bin').resolve()}\ninclude-system-site-packages = true\n"
        write_files(Path(name), {"pyvenv.cfg": settings.encode(), "bin/activate": b""})
        Path(name, "bin/python").symlink_to(Path("base/bin/python3.12").resolve())
    Path("base/bin/python3.12").chmod(0o755)
    lines = check("--gpu=V100", "a/bin/python", "b/bin/python").stdout.splitlines()
    assert lines[1:4] == ["fails    a/bin/python: frame", "fails    b/bin/python: frame", ""]
    assert check("--gpu=V100", "a/bin/python").stdout.startswith("error:")


def test_the_search_in_a_fix_keeps_each_gpu_with_its_driver():
    environment("env", frame="sm_70,sm_80")
    text = check("--gpu=V100", "--driver=535", "--gpu=P100,H100,B200", "--driver=590", "env").stdout
    assert "fix --gpu 7.0 --driver 12.2 --gpu 9.0,10.0 --driver 13.1 " in text
