"""`check` finds code by content, and lists under `passed_over` whatever may hold some and was not read."""

import bz2
import gzip
import lzma
import random
import subprocess
from pathlib import Path

import pytest

from support.archives import Link, conda_package, docker_image, oci_image, static_archive, tar, zipped, zstd
from support.check import checked_json, verdicts, write_files
from support.images import Section, cubin, elf, fatbin, library, ptx

GOOD, STALE, PROGRAM = library(fatbin("sm_86")), library(fatbin("sm_75")), elf([Section(".text", b"code")])
FILES = {"k.so": STALE}
SCRIPT = b'#!/bin/sh\nexec java -jar "$0"\n'
NOISE = random.Random(1).randbytes(2 << 20)
NOT_INSTALLED = "it is an archive whose files are not installed"
DAMAGED = "it is damaged or over a limit"


def outcome(*arguments, status):
    """The verdicts and the reasons for passing over, both by path."""
    result = checked_json("--gpu=8.6", *arguments, status=status)
    found = verdicts({file["path"]: file for file in result["files"]}, "sm_86")
    return found, {file["path"]: file["why"] for file in result["passed_over"]}


def placed(place, files, *options, status):
    """As outcome, for files in the given kind of place, whose own path is removed from theirs."""
    if place in ("directory", "environment"):
        write_files(Path("p"), files | ({"pyvenv.cfg": b""} if place == "environment" else {}))
    else:
        pack = {"tar": tar, "zip": zipped, "image": lambda files: oci_image([files])}[place]
        Path("p").write_bytes(pack(files))
    return tuple(
        {path.removeprefix("p!/").removeprefix("p/"): value for path, value in by_path.items()}
        for by_path in outcome(*options, "p", status=status)
    )


def without_magic(tarball):
    """The same in tar's oldest format."""
    header = tarball[:148] + b" " * 8 + tarball[156:257] + bytes(8) + tarball[265:512]
    return header[:148] + b"%06o\0 " % sum(header) + header[156:] + tarball[512:]


RUNNABLE = {
    "app.jar!/k.so": zipped(FILES),
    "a.egg!/k.so": zipped(FILES),
    "model.pt2!/k.so": zipped(FILES),
    "launcher!/k.so": SCRIPT + zipped(FILES),
    "program!/k.so": PROGRAM + zipped(FILES),
    "boot.jar!/lib/in.jar!/k.so": zipped({"lib/in.jar": zipped(FILES)}),
    "k.so.gz": gzip.compress(STALE),
    "k.so.bz2": bz2.compress(STALE),
    "k.so.xz": lzma.compress(STALE),
    "k.so.lzma": lzma.compress(STALE, lzma.FORMAT_ALONE),
    "k.cubin.zst": zstd(cubin(75)),
    "k.ptx.gz": gzip.compress(ptx("90")),
    "k.a.gz": gzip.compress(static_archive({"k.o": STALE})),
    "notes.txt": STALE,
}
DATA = {
    "a.whl!/k.so": zipped(FILES),
    "a.conda!/k.so": conda_package(FILES),
    "0a1b.body!/k.so": zipped(FILES),
    "cached!/k.so": b"cc=4," + zipped(FILES) + b"headers",
    "a.zip.gz!/k.so": gzip.compress(zipped(FILES)),
    "blob!/k.so": gzip.compress(tar(FILES)),
    "old!/k.so": without_magic(tar(FILES)),
    "a.run!/k.so": SCRIPT + gzip.compress(tar(FILES)),
    "long.run!/k.so": SCRIPT + b"# licence\n" * 20_000 + tar(FILES),
    "installer!/k.so": PROGRAM + tar(FILES),
    "a.deb!/data.tar.zst!/k.so": static_archive({"debian-binary": b"2.0\n", "data.tar.zst": zstd(tar(FILES))}),
    "i.tar!/k.so": docker_image([FILES]),
}


def outer_name(path):
    return path.partition("!")[0]


@pytest.mark.parametrize("place", ["directory", "tar", "zip", "environment", "image"])
def test_code_that_is_run_in_place_is_judged_everywhere(place):
    files = {outer_name(path): content for path, content in RUNNABLE.items()}
    assert placed(place, files, status=1) == (dict.fromkeys(RUNNABLE, "missing"), {})


@pytest.mark.parametrize("place", ["directory", "tar", "zip"])
def test_other_archives_are_judged_outside_environments(place):
    files = {outer_name(path): content for path, content in DATA.items()}
    assert placed(place, files, status=1) == (dict.fromkeys(DATA, "missing"), {})


@pytest.mark.parametrize("place", ["environment", "image"])
def test_other_archives_with_code_are_passed_over_in_environments(place):
    files = {outer_name(path): content for path, content in DATA.items()}
    assert placed(place, files, status=0) == ({}, dict.fromkeys(files, NOT_INSTALLED))


@pytest.mark.parametrize("path", RUNNABLE | DATA)
def test_a_named_file_is_recognised_by_content(path):
    Path(outer_name(path)).write_bytes((RUNNABLE | DATA)[path])
    assert outcome(outer_name(path), status=1) == ({path: "missing"}, {})


@pytest.mark.parametrize("place", ["directory", "zip", "environment", "image"])
def test_data_without_device_code_is_not_listed(place):
    files = {
        "a.npz": zipped({"a.npy": NOISE, "b.npy": NOISE, "c.npy": NOISE}),
        "ls.1.gz": gzip.compress(b".TH LS 1"),
        "empty.gz": gzip.compress(b""),
        "pip.whl": zipped({"pip/__init__.py": b"", "pip/t64.exe": b"MZ" + NOISE[:9999], "pip/host.so": PROGRAM}),
        "source.tar.gz": gzip.compress(tar({"a.c": b"int a;"})),
        "signed.ko": PROGRAM + b"~Module signature appended~\n",
        "script": SCRIPT,
    }
    assert placed(place, files, status=0) == ({}, {})


UNREADABLE = {
    "a.7z": (b"7z\xbc\xaf\x27\x1c", "7z"),
    "a.rar": (b"Rar!\x1a\x07\1\0", "rar"),
    "a.rpm": (b"\xed\xab\xee\xdb\3\0", "rpm"),
    "a.sqsh": (b"hsqs" + bytes(92), "squashfs"),
    "a.sif": (b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0", "SIF"),
    "a.cpio.gz": (gzip.compress(b"070701" + b"0" * 104), "cpio"),
    "a.tar.lz4": (b"\x04\x22\x4d\x18", "lz4"),
    "a.iso": (bytes(32769) + b"CD001", "disk images"),
    "k.dll": (b"MZ" + bytes(999) + fatbin("sm_75"), "Windows"),
    "k32.so": (b"\x7fELF\1\1\1" + bytes(999) + fatbin("sm_75"), "32-bit"),
    "a.AppImage": (PROGRAM + b"hsqs" + NOISE, "squashfs"),
    "frozen": (PROGRAM + NOISE + b"MEI\x0c\x0b\x0a\x0b\x0e" + bytes(80), "PyInstaller"),
    "a.sh": (SCRIPT + b"\1\0\2", "unknown format"),
    "cubins.a": (static_archive({"k.cubin": cubin(75)}), "members"),
    "header.tar": (tar({"\xe9": b""})[:516], "damaged"),
    "headless.zip": (b"XX" + zipped(FILES)[2:60], "damaged"),
}


@pytest.mark.parametrize("place", ["directory", "zip", "environment", "image"])
def test_each_format_that_cannot_be_read_is_named(place):
    found, passed_over = placed(place, {name: content for name, (content, _) in UNREADABLE.items()}, status=0)
    assert (found, passed_over.keys()) == ({}, UNREADABLE.keys())
    assert [name for name, (_, word) in UNREADABLE.items() if word not in passed_over[name]] == []


def test_an_encrypted_member_is_passed_over():
    archive = bytearray(zipped({"k.so": STALE, "open.so": GOOD}))
    archive[6] |= 1
    archive[archive.index(b"PK\1\2") + 8] |= 1
    Path("a.zip").write_bytes(archive)
    assert outcome("a.zip", status=0) == ({"a.zip!/open.so": "native"}, {"a.zip!/k.so": "it is encrypted"})


@pytest.mark.parametrize("pack", [zipped, tar])
def test_a_large_archive_after_a_program_is_read_on_disk_and_in_a_stream(pack):
    files = {"program": GOOD + pack({"k.so": STALE, "weights": NOISE})}
    write_files(Path("d"), files)
    assert outcome("d", status=1) == ({"d/program": "native", "d/program!/k.so": "missing"}, {})
    assert placed("zip", files, status=1) == ({"program": "native", "program!/k.so": "missing"}, {})


@pytest.mark.parametrize("place", ["environment", "image"])
def test_a_damaged_archive_in_an_environment_is_no_error(place):
    whole = {"a.jar": zipped({"a": NOISE}), "a.tgz": gzip.compress(tar({"a": NOISE})), "a.gz": gzip.compress(STALE)}
    files = {name: content[: len(content) // 2] for name, content in whole.items()}
    assert placed(place, files, status=0) == ({}, dict.fromkeys([*files, "a.jar!/a"], DAMAGED))


def test_archives_found_by_content_are_passed_over_when_nested_too_deep():
    content = STALE
    for _ in range(4):
        content = zipped({"a": content})
    assert placed("directory", {"a": content}, status=0) == ({}, {"a!/a!/a!/a": "it is inside too many archives"})


@pytest.mark.parametrize("first", [{}, {"tool": PROGRAM}])
def test_a_large_tarball_is_read_to_its_end_only_if_it_is_named_or_begins_with_code(first):
    megabyte = tar({"data": bytes(1 << 20)})[:-1024]
    parts = [gzip.compress(tar(first)[:-1024]), gzip.compress(megabyte) * 260, gzip.compress(tar(FILES))]
    write_files(Path("d"), {"a.tgz": b"".join(parts)})
    read = ({"d/a.tgz!/k.so": "missing"}, {})
    assert outcome("d/a.tgz", status=1) == read
    stopped = ({}, {"d/a.tgz": "it is a large tarball that begins with no code"})
    assert outcome("d", status=len(first)) == (read if first else stopped)


def test_a_large_tarball_in_an_environment_is_not_unpacked():
    files = {"a.tgz": gzip.compress(tar({"a": bytes(8 << 20), "b": b""}))}
    assert placed("environment", files, status=0) == ({}, {"a.tgz": NOT_INSTALLED})


@pytest.mark.parametrize("place", ["tar", "image"])
@pytest.mark.parametrize(
    ("first", "content", "expected"),
    [("ignored.so", STALE, "b.so"), ("ignored.jar", zipped(FILES), "b.so!/k.so"), ("a.py", STALE, "a.py")],
)
def test_a_hard_link_keeps_a_file_whose_first_name_would_be_skipped(place, first, content, expected):
    files = {first: content, "ignored-too": Link(first, hard=True), "b.so": Link(first, hard=True)}
    assert placed(place, files, "--ignore=ignored*", status=1) == ({expected: "missing"}, {})


def test_a_hard_link_keeps_a_file_whose_first_name_was_replaced():
    Path("a.tar").write_bytes(tar({"a.so": STALE, "b.so": Link("a.so", hard=True)})[:-1024] + tar({"a.so": GOOD}))
    assert outcome("a.tar", status=1) == ({"a.tar!/a.so": "native", "a.tar!/b.so": "missing"}, {})


def test_a_thin_archive_is_read_on_disk_and_passed_over_elsewhere():
    write_files(Path("objects"), {"good.o": GOOD, "stale.o": STALE})
    Path("lib").mkdir()
    subprocess.run(["ar", "rcST", "lib/libk.a", "objects/good.o", "objects/stale.o"], check=True)
    assert outcome("lib", status=1) == ({"lib/libk.a": "partial"}, {})
    assert list(placed("tar", {"libk.a": Path("lib/libk.a").read_bytes()}, status=0)[1]) == ["libk.a"]
    Path("objects/stale.o").unlink()
    found, passed_over = outcome("lib", status=0)
    assert (found, list(passed_over)) == ({"lib/libk.a": "native"}, ["lib/libk.a"])
    assert outcome("lib/libk.a", status=2) == ({"lib/libk.a": "unknown"}, {})


@pytest.mark.parametrize("preset", [0, 1, 6, 9])
def test_lzma_is_read_at_any_preset(preset):
    write_files(Path("d"), {"a.tar.lzma": lzma.compress(tar({"k.so": STALE}), lzma.FORMAT_ALONE, preset=preset)})
    assert outcome("d", status=1) == ({"d/a.tar.lzma!/k.so": "missing"}, {})


def test_a_static_archive_may_end_with_a_newline():
    Path("k.a").write_bytes(static_archive({"k.o": STALE}) + b"\n")
    assert outcome("k.a", status=1) == ({"k.a": "missing"}, {})


@pytest.mark.parametrize("later", [b"text", Link("elsewhere")])
def test_a_later_member_does_not_remove_a_directory_of_a_plain_tarball(later):
    Path("a.tar").write_bytes(tar({"d/a.so": STALE, "d": later}))
    assert outcome("a.tar", status=1) == ({"a.tar!/d/a.so": "missing"}, {})


def test_condas_cache_is_listed_unless_it_is_empty():
    write_files(Path("base"), {"conda-meta/history": b"", "pkgs/urls.txt": b""})
    assert outcome("base", status=0) == ({}, {})
    write_files(Path("base"), {"pkgs/a-1-0/k.so": STALE})
    assert outcome("base", status=0) == ({}, {"base/pkgs": "it is in conda's cache of packages"})
