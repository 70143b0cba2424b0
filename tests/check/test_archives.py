"""Wheels, conda packages, tarballs and container images."""

import bz2
import gzip
import lzma
import random
import subprocess
import zipfile
from pathlib import Path

import pytest

from support.archives import (
    Link,
    conda_info,
    conda_package,
    docker_image,
    installed,
    oci_image,
    static_archive,
    tar,
    zipped,
)
from support.check import check, checked_files, measured, verdicts
from support.images import Section, elf, fatbin, library, ptx
from support.paths import KIMGSHIM

GOOD, STALE = library(fatbin("sm_86")), library(fatbin("sm_75"))
FILES = {"p/good.so": GOOD, "p/stale.so": STALE, "p/k.ptx": ptx("80"), "p/libk.a": static_archive({"k.o": GOOD})}
VERDICTS = {"p/good.so": "native", "p/stale.so": "missing", "p/k.ptx": "jit", "p/libk.a": "native"}


def real_zstd(data):
    return subprocess.run(["zstd", "--stdout"], input=data, capture_output=True, check=True).stdout


ARCHIVERS = {
    "a.whl": lambda files: zipped(installed(files)),
    "stored.zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "a.conda": conda_package,
    "conda.tar.bz2": lambda files: bz2.compress(tar(conda_info() | files)),
    "a.tar": tar,
    "a.tar.gz": lambda files: gzip.compress(tar(files)),
    "a.tar.xz": lambda files: lzma.compress(tar(files)),
    "a.tar.zst": lambda files: real_zstd(tar(files)),
    "docker.tar": lambda files: docker_image([{"etc/os-release": b""}, files]),
    "docker.tar.gz": lambda files: gzip.compress(docker_image([files])),
    "oci.tar": lambda files: oci_image([files, {}]),
    "no-extension": lambda files: zipped(files),
}


def members(name, content, *options, status):
    Path(name).write_bytes(content)
    files = checked_files("--gpu=8.6", *options, name, status=status)
    return {path.removeprefix(f"{name}!/"): file for path, file in files.items()}


@pytest.mark.parametrize("name", ARCHIVERS)
def test_each_format_from_a_file(name):
    assert verdicts(members(name, ARCHIVERS[name](FILES), status=1), "sm_86") == VERDICTS


@pytest.mark.parametrize("name", ARCHIVERS)
def test_each_format_from_a_pipe(name):
    Path(name).write_bytes(ARCHIVERS[name](FILES))
    with subprocess.Popen(["cat", name], stdout=subprocess.PIPE) as writer:
        files = checked_files("--gpu=8.6", "-", stdin=writer.stdout, status=1)
    assert verdicts(files, "sm_86") == {f"-!/{path}": verdict for path, verdict in VERDICTS.items()}


@pytest.mark.parametrize(("name", "installer"), [("a.whl", "pip"), ("a.conda", "conda"), ("conda.tar.bz2", "conda")])
def test_a_package_owns_its_members(name, installer):
    Path(name).write_bytes(ARCHIVERS[name](FILES))
    assert f"  library: {name}!/p/stale.so (demo 1.0, {installer})\n" in check("--gpu=8.6", name).stdout


def test_an_images_files_get_their_owners_from_its_records():
    layer = {f"venv/lib/site-packages/{path}": data for path, data in installed({"p/k.so": GOOD}, "one", "2").items()}
    layer |= {"opt/lib/k.so": GOOD, "opt/conda-meta/lib-two-3.1-h0_0.json": b'{"files": ["lib/k.so"]}'}
    layer |= {"usr/lib/k.so": GOOD, "var/lib/dpkg/info/libthree:amd64.list": b"/usr/lib/k.so\n", "app/k.so": GOOD}
    owners = {
        path: (file["package"], file["version"])
        for path, file in members("i.tar", oci_image([layer]), status=0).items()
    }
    assert owners == {
        "venv/lib/site-packages/p/k.so": ("one", "2"),
        "opt/lib/k.so": ("lib-two", "3.1"),
        "usr/lib/k.so": ("libthree", None),
        "app/k.so": (None, None),
    }


LAYERS = {
    "replaced": ([{"a/k.so": STALE}, {"./a/k.so": GOOD}], {"a/k.so": "native"}),
    "replaced by a worse one": ([{"a/k.so": GOOD}, {"a/k.so": STALE}], {"a/k.so": "missing"}),
    "replaced by a file without code": ([{"a/k.so": STALE}, {"a/k.so": b"text"}], {}),
    "replaced by a link": ([{"a/k.so": STALE}, {"a/k.so": Link("b.so")}], {}),
    "deleted": ([{"a/k.so": STALE, "a/k.so.1": GOOD}, {"a/.wh.k.so": b""}], {"a/k.so.1": "native"}),
    "directory deleted": ([{"a/b/k.so": STALE, "ab/k.so": GOOD}, {".wh.a": b""}], {"ab/k.so": "native"}),
    "directory opaque": ([{"a/k.so": STALE}, {"a/new.so": GOOD, "a/.wh..wh..opq": b""}], {"a/new.so": "native"}),
    "directory listed again": ([{"a/k.so": STALE}, {"a/": b""}], {"a/k.so": "missing"}),
    "put back": ([{"k.so": STALE}, {".wh.k.so": b""}, {"k.so": STALE, "x": b""}], {"k.so": "missing"}),
    "hard link survives": ([{"k.so": STALE, "l.so": Link("k.so", hard=True)}, {".wh.k.so": b""}], {"l.so": "missing"}),
    "corrupt file replaced": ([{"k.so": GOOD[:100]}, {"k.so": GOOD}], {"k.so": "native"}),
}


@pytest.mark.parametrize("make_image", [docker_image, oci_image])
@pytest.mark.parametrize("case", LAYERS)
def test_a_later_layer_replaces_or_deletes(make_image, case):
    layers, expected = LAYERS[case]
    assert (
        verdicts(members("i.tar", make_image(layers), status=int("missing" in expected.values())), "sm_86") == expected
    )


def test_a_debian_package():
    parts = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": gzip.compress(tar({})),
        "data.tar.xz": ARCHIVERS["a.tar.xz"](FILES),
    }
    found = verdicts(members("a.deb", static_archive(parts), status=1), "sm_86")
    assert found == {f"data.tar.xz!/{path}": verdict for path, verdict in VERDICTS.items()}


def test_a_later_member_of_a_tarball_replaces_an_earlier_one():
    appended = tar({"k.so": STALE})[:-1024] + tar({"k.so": GOOD})
    assert verdicts(members("a.tar", appended, status=0), "sm_86") == {"k.so": "native"}


@pytest.mark.parametrize("name", ["a.whl", "a.conda", "oci.tar"])
def test_ignore_reaches_inside(name):
    assert "p/stale.so" not in members(name, ARCHIVERS[name](FILES), "--ignore=p/stale.so", status=0)


def test_nothing_is_written_to_disk(tmp_path):
    Path("a.tar.gz").write_bytes(gzip.compress(tar({"../../out.so": STALE, "in.whl": zipped(FILES)})))
    no_writing = 'ulimit -f 0 && exec "$@"'
    done = subprocess.run(
        ["sh", "-c", no_writing, "sh", KIMGSHIM, "check", "--gpu=8.6", "a.tar.gz"], capture_output=True
    )
    assert done.returncode == 1
    assert b"a.tar.gz!/out.so" in done.stdout
    assert list(tmp_path.iterdir()) == [tmp_path / "a.tar.gz"]


def test_a_member_larger_than_memory_allows_streams():
    Path("a.tar.zst").write_bytes(
        real_zstd(tar({"k.so": elf([Section(".nv_fatbin", fatbin("sm_75")), Section(".text", bytes(100 << 20))])}))
    )
    outcome, peak = measured([KIMGSHIM, "check", "--gpu=8.6", "a.tar.zst"])
    assert outcome.status == 1
    assert peak < 32 << 20


def test_fatbins_are_found_wherever_the_streams_buffers_end():
    chance = random.Random(1)
    sizes = [edge + shift for edge in (1 << 12, 1 << 16, 1 << 17, 1 << 20) for shift in range(-80, 8, 8)]
    code = Section(".nv_fatbin", fatbin("sm_86") + fatbin("sm_75"))
    files = {f"{size}.so": elf([Section(".rodata", chance.randbytes(size)), code]) for size in sizes}
    found = members("a.zip", zipped(files, zipfile.ZIP_STORED), status=1)
    assert verdicts(found, "sm_86") == dict.fromkeys(files, "partial")
