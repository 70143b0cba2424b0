"""Inputs that unpack without end are refused, and a lack of room in TMPDIR or in memory works or is named."""

import bz2
import gzip
import lzma
import os
import struct
import zipfile
from pathlib import Path

import pytest

from support.archives import installed, tar, zipped
from support.check import check, checked_files, checked_json, measured, verdicts
from support.images import Section, elf, fatbin, library
from support.paths import KIMGSHIM
from support.run import run

STALE = library(fatbin("sm_75"))
MIB = 1 << 20


def zstd_of_zeros(head, mebibytes):
    """One frame with the bytes, and then blocks that each repeat a zero 128 Ki times."""
    raw = struct.pack("<I", len(head) << 3)[:3] + head
    zeros = struct.pack("<I", 0x20000 << 3 | 2)[:3] + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x50" + raw + zeros * (8 * mebibytes) + b"\1\0\0"


def large_library(size):
    """Its fatbin lies after the other data, so a reader that loses those also loses the code."""
    return elf([Section(".filler", bytes(size), flags=0), Section(".nv_fatbin", fatbin("sm_75"))])


def limited(setup, *arguments):
    return run(["sh", "-c", f'{setup} && exec "$0" check "$@"', KIMGSHIM, *arguments])


def test_archives_that_multiply_are_refused_and_the_rest_is_checked():
    data = STALE
    for suffix in ("so", "zip", "zip"):
        data = zipped({f"{number}.{suffix}": data for number in range(100)})
    Path("wide.zip").write_bytes(data)
    Path("k.so").write_bytes(STALE)
    files = checked_files("--gpu=8.6", "wide.zip", "k.so", status=2)
    assert verdicts(files, "sm_86") == {"wide.zip": "unknown", "k.so": "missing"}
    assert "more files than the limit of 50,000" in files["wide.zip"]["trouble"]


def test_an_archive_may_hold_many_files_if_it_spends_bytes_on_them():
    Path("a.tgz").write_bytes(gzip.compress(tar({f"{number}.txt": b"" for number in range(60_000)} | {"k.so": STALE})))
    assert verdicts(checked_files("--gpu=8.6", "a.tgz", status=1), "sm_86") == {"a.tgz!/k.so": "missing"}


@pytest.mark.parametrize("name", ["data", "data.dist-info/WHEEL"])
def test_a_tarball_that_unpacks_without_end_is_refused_whether_its_member_is_read_or_skipped(name):
    header = bytearray(tar({name: b""})[:512])
    header[124:136] = b"%011o\0" % (7 << 30)
    header[148:156] = b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    Path("a.tar.zst").write_bytes(zstd_of_zeros(bytes(header), 7 * 1024 + 1))
    outcome = check("--gpu=8.6", "a.tar.zst")
    assert outcome.status == 2
    assert outcome.stderr.startswith("kimgshim: a.tar.zst: it unpacks to more than the limit of 2 GiB")


def test_compression_inside_compression_counts_against_the_budget():
    """The innermost stream is a terabyte of gzip members that each hold nothing."""
    data = gzip.compress(b"")
    for copies in (1 << 18, 1 << 9, 1 << 9):
        data = gzip.compress(data * copies)
    Path("a.gz").write_bytes(data)
    outcome = check("--gpu=8.6", "a.gz")
    assert outcome.status == 2
    assert "limit of 2 GiB" in outcome.stderr


def test_a_tarball_that_was_compressed_twice_is_read():
    Path("a.tar.gz.gz").write_bytes(gzip.compress(gzip.compress(tar({"k.so": STALE}))))
    assert verdicts(checked_files("--gpu=8.6", "a.tar.gz.gz", status=1), "sm_86") == {"a.tar.gz.gz!/k.so": "missing"}


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, lambda data: zstd_of_zeros(data, 0)])
def test_a_stream_that_is_cut_short_is_never_taken_for_an_empty_one(compress):
    data = compress(tar({"k.so": STALE}))
    lengths = [*range(10, 100), *range(len(data) - 12, len(data))]
    names = [f"{length}.tar.z" for length in lengths]
    for length, name in zip(lengths, names, strict=True):
        Path(name).write_bytes(data[:length])
    files = checked_files("--gpu=8.6", *names, status=2)
    assert verdicts(files, "sm_86") == dict.fromkeys(names, "unknown")


def test_a_gzip_header_with_reserved_flags_is_an_error():
    data = bytearray(gzip.compress(tar({"k.so": STALE})))
    data[3] = 0xE0
    Path("a.tgz").write_bytes(data)
    outcome = check("--gpu=8.6", "a.tgz")
    assert outcome.status == 2
    assert "archive is damaged" in outcome.stderr


def test_a_stream_without_end_is_refused():
    outcome = run(["sh", "-c", 'yes | "$0" check --gpu=8.6 -', KIMGSHIM])
    assert outcome.status == 2
    assert "-: not an ELF file" in outcome.stderr


def test_each_input_has_its_own_budget():
    inner = zipped({f"{number}": b"" for number in range(200)})
    for name in "abc":
        Path(f"{name}.zip").write_bytes(zipped({f"{number}.zip": inner for number in range(150)}))
    assert checked_json("--gpu=8.6", "a.zip", "b.zip", "c.zip", status=0)["summary"]["seen"] == 3 * (1 + 150 * 201)


@pytest.mark.parametrize("setup", ["true", "export TMPDIR=/proc", "export TMPDIR=absent", "ulimit -f 3001"])
def test_large_members_are_read_whatever_room_tmpdir_has(setup):
    files = {"a.so": large_library(9 * MIB), "b.so": STALE, "c.so": large_library(5 * MIB)}
    Path("a.zip").write_bytes(zipped(files))
    outcome = limited(setup, "--files", "--gpu=8.6", "a.zip")
    assert (outcome.status, outcome.stderr, outcome.stdout.count("error: no kernel image")) == (1, "", 3)


def test_a_large_member_goes_to_tmpdir_and_leaves_nothing_there(monkeypatch):
    Path("a.zip").write_bytes(zipped({"a.so": large_library(100 * MIB)}))
    os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    outcome, peak = measured([KIMGSHIM, "check", "--gpu=8.6", "a.zip"])
    assert (outcome.status, os.listdir("scratch")) == (1, [])
    assert peak < 32 * MIB


@pytest.mark.parametrize("name", ["a.whl", "found-by-content"])
def test_a_member_that_fits_nowhere_is_an_error_that_names_the_cause(name):
    os.mkdir("d")
    Path("d", name).write_bytes(zipped(installed({"a.so": large_library(100 * MIB)})))
    outcome = limited("export TMPDIR=absent && ulimit -d 50000", "--gpu=7.5", "d")
    assert outcome.status == 2
    assert "a.so: it does not fit in memory, and cannot be copied to absent: No such file" in outcome.stderr


def test_a_large_file_of_data_in_a_stream_is_searched_without_being_copied():
    jar = zipped({"k.so": STALE}, zipfile.ZIP_STORED)
    Path("a.tgz").write_bytes(gzip.compress(tar({"weights": b"w" * (100 * MIB) + jar}), 1))
    outcome = limited("export TMPDIR=absent && ulimit -d 50000", "--gpu=8.6", "a.tgz")
    assert (outcome.status, outcome.stderr) == (1, "")
    assert "a.tgz!/weights!/k.so" in outcome.stdout


def test_running_out_of_memory_at_any_point_gives_status_2_and_never_a_pass():
    Path("a.zip").write_bytes(zipped({f"{number}.so": STALE for number in range(3000)}))
    outcomes = [limited(f"ulimit -d {size}", "--json", "--gpu=8.6", "a.zip") for size in range(2000, 60000, 2500)]
    assert {outcome.status for outcome in outcomes} == {1, 2}
    assert all("memory" in outcome.stderr for outcome in outcomes if outcome.status == 2)


@pytest.mark.parametrize("argument", ["a.tgz", "-", "a.zip"])
def test_a_member_that_gets_no_buffer_is_not_taken_for_an_empty_one(argument):
    Path("a.tgz").write_bytes(gzip.compress(tar({"k.so": STALE})))
    Path("a.zip").write_bytes(zipped({"k.so": STALE}))
    script = f'cat a.tgz | (ulimit -d "$1" && exec "$0" check --gpu=8.6 {argument})'
    statuses = {run(["sh", "-c", script, KIMGSHIM, str(size)]).status for size in range(1000, 6000, 100)}
    assert statuses - {127} == {1, 2}  # with 127 the loader itself ran out
