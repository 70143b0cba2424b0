"""`check` names each corrupt file with the error and its position, checks the other files, and exits with 2."""

import gzip
import json
import os
import random
import struct
import zipfile
from pathlib import Path

import pytest

from support.archives import conda_package, docker_image, static_archive, tar, thin_archive, zipped
from support.check import check, checked_files, measured, verdicts, write_files
from support.images import LZ4, ZSTD, Section, cubin, elf, entry, fatbin, fatbin_of, library
from support.names import ENDLESS_NAMES
from support.paths import KIMGSHIM

GOOD, STALE = library(fatbin("sm_86")), library(fatbin("sm_75"))
BULKY = elf([Section(".nv_fatbin", fatbin("sm_86")), Section(".text", random.Random(1).randbytes(200_000))])


def patched(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


def halved(data):
    return data[: len(data) // 2]


def image_of(manifest, layer):
    return tar({"1/layer.tar": layer, "manifest.json": manifest})


CORRUPT_FILES = {
    "cut.so": (GOOD[:200], "ELF section table at 0x"),
    "header.so": (GOOD[:20], "ELF header at 0x0 claims 64 bytes, but the file ends at 0x14"),
    "magic.so": (patched(GOOD, 0x40, b"XXXX"), "fatbin at 0x40 lacks its magic number"),
    "size.so": (patched(GOOD, 0x48, struct.pack("<Q", 2**63)), "fatbin at 0x40 claims 9223372036854775808 bytes"),
    "entry.so": (patched(GOOD, 0x58, struct.pack("<Q", 8192)), "fatbin entry at 0x50 claims 8192 bytes"),
    "loop.so": (patched(GOOD, 0x54, bytes(12)), "fatbin entry at 0x50 claims a header of 0 bytes"),
    "lz4.so": (library(fatbin_of(entry("sm_75", compression=LZ4, claimed_size=999))), "sm_75 image at 0x90: its LZ4"),
    "zstd.so": (library(fatbin_of(entry("sm_75", compression=ZSTD, claimed_size=9))), "sm_75 image at 0x90: its zstd"),
    "cut.fatbin": (fatbin("sm_86")[:100], "fatbin at 0x0 claims"),
    "cut.cubin": (cubin(86)[:100], "ELF section table at 0x"),
    "wrong.cubin": (b"<html>", "its first bytes are not those of a cubin"),
    "cut.ptx": (b".version 8.8\n.tar", "PTX has no .target"),
    "empty.whl": (b"", "it is empty"),
    "cut.a": (halved(static_archive({"k.o": BULKY})), "k.o"),
    "member.a": (static_archive({"k.o": GOOD[:200]}), "k.o: ELF section table at 0x"),
    "cut.whl": (halved(zipped({"k.so": BULKY})), "cut short"),
    "cut.conda": (halved(conda_package({"k.so": BULKY})), "cut short"),
    "cut.tar": (halved(tar({"k.so": BULKY})), "cut short near byte"),
    "cut.tar.gz": (halved(gzip.compress(tar({"k.so": BULKY}))), "cut short near byte"),
    "cut-image.tar": (halved(docker_image([{"k.so": BULKY}])), "cut short near byte"),
    "no-layer.tar": (image_of(b'[{"Layers": ["2/layer.tar"]}]', tar({})), "names the layer 2/layer.tar"),
    "bad-layer.tar": (image_of(b'[{"Layers": ["1/layer.tar"]}]', b"junk"), "layer 1/layer.tar is not a tar archive"),
    "bad-manifest.tar": (image_of(b"[{", tar({"k.so": GOOD})), "its manifest cannot be read"),
}


@pytest.mark.parametrize("name", CORRUPT_FILES)
@pytest.mark.parametrize("place", ["named", "directory", "wheel"])
def test_a_corrupt_file_is_named_and_the_rest_is_checked(name, place):
    content, expected_error = CORRUPT_FILES[name]
    files = {name: content, "z-stale.so": STALE}
    write_files(Path("d"), files)
    Path("d.whl").write_bytes(zipped(files))
    prefix = "d.whl!/" if place == "wheel" else "d/"
    arguments = {"named": [f"d/{file}" for file in files], "directory": ["d"], "wheel": ["d.whl"]}[place]
    outcome = check("--gpu=8.6", *arguments)
    assert outcome.status == 2
    assert any(
        line.startswith(f"kimgshim: {prefix}{name}") and expected_error in line for line in outcome.stderr.splitlines()
    )
    assert outcome.stdout.count("error:") == 1
    assert f"library: {prefix}z-stale.so" in outcome.stdout
    assert "could not be read or understood" in outcome.stdout.splitlines()[-1]


def test_a_corrupt_file_is_unknown_and_never_missing():
    Path("k.so").write_bytes(library(fatbin("sm_75"), b"junk" * 4))
    file = checked_files("--gpu=8.6", "k.so", status=2)["k.so"]
    assert (file["verdicts"]["sm_86"]["verdict"], file["images"]) == ("unknown", ["sm_75"])
    assert "lacks its magic number" in file["trouble"]


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("offset", [40, 100_000])
def test_a_wheels_other_members_are_checked_after_a_corrupt_one(compression, offset):
    Path("a.whl").write_bytes(patched(zipped({"a.so": BULKY, "b.so": STALE}, compression), offset, b"\xff" * 8))
    files = checked_files("--gpu=8.6", "a.whl", status=2)
    assert verdicts(files, "sm_86") == {"a.whl!/a.so": "unknown", "a.whl!/b.so": "missing"}
    assert "damaged near byte" in files["a.whl!/a.so"]["trouble"]


def test_a_wheel_that_has_lost_only_its_end_is_an_error():
    Path("a.whl").write_bytes(zipped({"k.so": GOOD})[:-22])
    assert "the directory that ends a zip file is missing" in checked_files("a.whl", status=2)["a.whl"]["trouble"]


def test_every_truncation_of_a_library_is_an_error():
    write_files(Path("d"), {f"{size}.so": GOOD[:size] for size in range(4, len(GOOD))})
    files = checked_files("--gpu=8.6", "d", status=2)
    assert len(files) == len(GOOD) - 4
    assert all(file["trouble"] for file in files.values())


@pytest.mark.parametrize(
    ("path", "expected_error"),
    [
        ("absent", "cannot open it: No such file or directory"),
        ("notes.txt", "not an ELF file, a fatbin, a cubin, PTX or an archive"),
        ("old.so", "an ELF file, but not a 64-bit little-endian one"),
        ("pipe", "neither a file nor a folder; give - to read standard input"),
        ("a.7z", "kimgshim cannot read 7z archives"),
        ("notes.gz", "once decompressed, it is neither an archive nor device code"),
        ("thin.a", "it is a thin archive whose objects cannot all be read"),
    ],
)
def test_an_argument_that_cannot_be_checked(path, expected_error):
    write_files(Path(), {"notes.txt": b"notes", "old.so": b"\x7fELF\1\1\1" + bytes(60)})
    write_files(Path(), {"a.7z": b"7z\xbc\xaf\x27\x1c", "notes.gz": gzip.compress(b"notes")})
    Path("thin.a").write_bytes(thin_archive(["absent.o"]))
    os.mkfifo("pipe")
    outcome = check("--gpu=8.6", path)
    assert (outcome.status, outcome.stderr) == (2, f"kimgshim: {path}: {expected_error}\n")


def test_unreadable_files_and_directories_are_named():
    write_files(Path("d"), {"locked.so": GOOD, "shut/k.so": GOOD, "open.so": GOOD})
    for name in ("d/locked.so", "d/shut"):
        Path(name).chmod(0)
    without_privilege = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    outcome, _ = measured([*without_privilege, KIMGSHIM, "check", "--gpu=8.6", "d"])
    Path("d/shut").chmod(0o700)
    assert outcome.status == 2
    assert outcome.stderr.splitlines() == [
        f"kimgshim: d/{name}: cannot open it: Permission denied" for name in ("locked.so", "shut")
    ]
    assert "checked 1 file with device code; 2 could not be read" in outcome.stdout


@pytest.mark.parametrize("compression", [LZ4, ZSTD])
@pytest.mark.parametrize("size", [2**30 + 1, 2**40, 2**64 - 1])
@pytest.mark.parametrize("name", ["k.so", "k.whl"])
def test_an_image_over_the_limit_is_refused_unopened(compression, size, name):
    bomb = library(fatbin_of(entry("sm_75", compression=compression, claimed_size=size)))
    Path(name).write_bytes(bomb if name == "k.so" else zipped({"k.so": bomb}))
    outcome, peak = measured([KIMGSHIM, "check", "--gpu=8.6", "--kernels", name])
    assert outcome.status == 2
    assert "sm_75 image at 0x90" in outcome.stderr
    assert "limit of 1 GiB" in outcome.stderr
    assert peak < 32 << 20


def nested(depth):
    content, name = STALE, "k.so"
    for level in range(depth):
        content, name = (zipped({name: content}), "a.zip") if level % 2 else (tar({name: content}), "a.tar")
    Path(name).write_bytes(content)
    return name


def test_archives_are_read_three_deep():
    assert list(checked_files("--gpu=8.6", nested(3), status=1)) == ["a.tar!/a.zip!/a.tar!/k.so"]
    for depth in (4, 40):
        outcome = check("--gpu=8.6", nested(depth))
        assert outcome.status == 2
        assert outcome.stderr == "kimgshim: a.zip!/a.tar!/a.zip!/a.tar: archives inside archives are read only 3 deep\n"


def test_too_many_fatbins_are_refused_within_the_cap():
    Path("k.so").write_bytes(library(fatbin_of() * 1_100_000))
    Path("k.tgz").write_bytes(gzip.compress(tar({"k.so": Path("k.so").read_bytes()}), 1))
    for name in ("k.so", "k.tgz"):
        outcome, peak = measured([KIMGSHIM, "check", "--gpu=8.6", name])
        assert outcome.status == 2
        assert "more fatbins and images than the limit of 1000000" in outcome.stderr
        assert peak < 1 << 30


def test_an_image_with_too_many_layers_is_refused():
    Path("i.tar").write_bytes(image_of(json.dumps([{"Layers": ["1/layer.tar"] * 1025}]).encode(), tar({"k.so": GOOD})))
    assert check("--gpu=8.6", "i.tar").stderr == "kimgshim: i.tar: it has more layers than the limit of 1024\n"


@pytest.mark.parametrize("name", ENDLESS_NAMES.values(), ids=ENDLESS_NAMES)
def test_a_name_that_demangles_without_end_stays_mangled(name):
    Path("k.so").write_bytes(library(fatbin("sm_75", [b"_Z1ev", name.encode(), b"_Z1gv"])))
    for options in ([], ["--kernels"], ["--kernels", "--json"]):
        outcome = check("--gpu=8.6", *options, "k.so")
        assert (outcome.status, outcome.stderr) == (1, "")
    kernels = json.loads(outcome.stdout)["files"][0]["verdicts"]["sm_86"]["kernels"]
    assert {kernel["name"] for kernel in kernels} == {"e()", name, "g()"}


def test_thousands_of_slow_names_are_not_all_tried():
    names = [ENDLESS_NAMES["silent-search"].replace("1f", f"6f{number:05}").encode() for number in range(20_000)]
    Path("k.so").write_bytes(library(fatbin("sm_75", names)))
    outcome = check("--gpu=8.6", "--kernels", "k.so")
    assert (outcome.status, outcome.stdout.count("_Z6f")) == (1, len(names))
