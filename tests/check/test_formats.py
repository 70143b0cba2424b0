"""What CUDA 13.5's compiler makes: concatenated fatbin entries, Tile IR and link-time code."""

import json
import struct
from pathlib import Path

import pytest

from support.both_ways import checked_both_ways, file_both_ways, missing_kernels
from support.build import nvcc
from support.check import check, checked_files
from support.images import LZ4, concatenated, entry, fatbin_of, library
from support.paths import KIMGSHIM
from support.run import run, run_on_gpu

KERNEL, TILE = Path(__file__).with_name("kernel.cu"), Path(__file__).with_name("tile.cu")


def concatenated_program():
    """nvcc concatenates sm_80 and sm_86. sm_120 is alone in its group, and stays an ordinary entry."""
    return nvcc("program", "--concat", "-DNAME=k", "-DPROGRAM", KERNEL, images="sm_80,sm_86,sm_120", toolkit="13.5")


def tile_program():
    return nvcc("tile", "-std=c++20", "--enable-tile", TILE, images="sm_80,compute_80", toolkit="13.5")


def cause(file, arch):
    return file["verdicts"][arch]["cause"]


def test_a_plain_build_loads():
    program = nvcc("plain", "-DNAME=k", "-DPROGRAM", KERNEL, toolkit="13.5")
    file = file_both_ways(program, "--gpu=7.5,12.0", "--driver=13.5", status=0)
    assert [verdict["verdict"] for verdict in file["verdicts"].values()] == ["native", "jit"]


def test_the_members_of_concatenated_entries_are_images_with_kernels():
    """With -lineinfo the members' headers have a name, options, or both."""
    images, flags = "sm_80,sm_90a,sm_100f,sm_120,compute_80,compute_90a", ["-lineinfo", "--compress-mode=speed"]
    built = nvcc("k.o", "-c", "--concat", "-DNAME=k", *flags, KERNEL, images=images, toolkit="13.5")
    file = file_both_ways(built, "--gpu=7.5,8.6", "--driver=13.5", "--kernels", status=1)
    assert file["images"] == images.split(",")
    assert (cause(file, "sm_75"), cause(file, "sm_86")) == ("gpu-too-old", None)
    assert missing_kernels(file, "sm_75") == ["_Z1kPf"]


def test_each_member_is_read_from_its_own_place_in_the_group():
    group = concatenated(entry("sm_80", [b"a"]), entry("sm_86", [b"b", b"c"]), compression=LZ4)
    file = file_both_ways(library(fatbin_of(group)), "--gpu=9.0", "--kernels", status=1)
    assert missing_kernels(file, "sm_90") == ["b", "c"]


@pytest.mark.parametrize(
    ("gpu", "driver", "expected"),
    [("8.6", 590, "driver-too-old"), ("8.6", 595, None), ("12.0", 590, None), ("9.0", 595, "not-built")],
)
def test_check_and_the_shim_agree_with_the_driver_on_concatenated_entries(gpu, driver, expected):
    ran = run_on_gpu([concatenated_program()], gpu, driver)
    assert ran.status == bool(expected)
    file = file_both_ways(concatenated_program(), f"--gpu={gpu}", f"--driver={driver}", status=ran.status)
    assert cause(file, "sm_" + gpu.replace(".", "")) == expected
    if expected:
        on_disk = checked_files(f"--gpu={gpu}", f"--driver={driver}", "program", status=1)["program"]
        assert [verdict["why"] for verdict in on_disk["verdicts"].values()] == [ran.message["why"]]


def test_a_saved_report_remembers_that_images_were_concatenated():
    ran = run_on_gpu([concatenated_program()], "8.6", 590, env={"KIMGSHIM_REPORT": Path("saved").absolute()})
    assert "--concat" in ran.message["why"]
    (saved,) = Path("saved").glob("*.json")
    assert json.loads(saved.read_text())["findings"][0]["error"] == 209
    assert "its format is newer than the driver" in run([KIMGSHIM, "report", saved]).stdout


@pytest.mark.parametrize(
    ("offset", "value", "trouble"),
    [
        (0x40, 0, "lists no images"),
        (0x40, 3, "is cut short"),
        (0x48 + 0x04, 1 << 31, "lies outside"),
        (0x48 + 0x08, 1 << 31, "lies outside"),
        (0x48 + 0x14, 1 << 31, "is cut short"),
        (0x48 + 0x20, 1 << 31, "is cut short"),
    ],
)
def test_a_corrupt_table_of_members_is_trouble(offset, value, trouble):
    group = bytearray(concatenated(entry("sm_80"), entry("sm_86")))
    struct.pack_into("<I", group, offset, value)
    assert trouble in file_both_ways(library(fatbin_of(bytes(group))), "--gpu=8.6", status=2)["trouble"]


@pytest.mark.parametrize(
    ("gpu", "driver", "status", "verdict", "expected"),
    [
        ("8.6", "13.2", 0, "native", None),
        ("12.0", "13.5", 0, "jit", None),
        ("12.0", "13.2", 2, "unknown", "unknown"),
        ("12.0", "12.9", 1, "missing", "driver-too-old"),
        ("7.5", "13.5", 1, "missing", "gpu-too-old"),
    ],
)
def test_tile_ir_is_judged_as_far_as_nvidia_documents_it(gpu, driver, status, verdict, expected):
    file = file_both_ways(tile_program(), f"--gpu={gpu}", f"--driver={driver}", status=status)
    (result,) = file["verdicts"].values()
    assert "tile_80" in file["images"]
    assert (result["verdict"], result["cause"]) == (verdict, expected)


def test_the_shim_names_tile_ir_and_its_compiler():
    message = run_on_gpu([tile_program()], "12.0", 595).message
    assert "Tile IR for tile_80" in message["has"]
    assert "cannot find libnvidia-tileiras" in message["why"]


def test_a_lone_tile_ir_file_is_read():
    lone = nvcc("k.tilebc", "-std=c++20", "--enable-tile", "--tilebc", "-arch=sm_90", TILE, toolkit="13.5")
    file = file_both_ways(lone, "--gpu=9.0", "--driver=13.5", status=0)
    assert (file["images"], file["verdicts"]["sm_90"]["verdict"]) == (["tile_any"], "jit")


def test_a_lone_file_of_link_time_code_is_neither_an_error_nor_a_failure():
    lone = nvcc("k.ltoir", "-ltoir", "-dlto", "-arch=sm_86", "-DNAME=k", KERNEL, toolkit="13.5")
    assert checked_both_ways(lone, "--gpu=7.5", status=0, name="k.ltoir.fatbin")["files"] == []
    assert check("--gpu=7.5", ".").status == 0
