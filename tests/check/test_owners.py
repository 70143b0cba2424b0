"""The package of each file, and its advice, whatever form the files come in."""

import gzip
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

from support.archives import conda_info, docker_image, oci_image, static_archive, tar, zipped
from support.check import checked_files, without_place, write_files
from support.images import fatbin, library

STALE = library(fatbin("sm_75"))
SITE = "lib/python3.12/site-packages"
FROM_FILE = {"direct_url.json": '{"url": "file:///ops.whl", "archive_info": {}}'}  # gets a build, and no search
HASH = "0123456789abcdfghijklmnpqrsvwxyz"


def wheel(site: str, name: str, record: str, installer: str = "uv", **more: str) -> dict[str, bytes]:
    files = {"RECORD": record, "INSTALLER": installer, **more}
    return {f"{site}/{name}.dist-info/{file}": text.encode() for file, text in files.items() if text}


def conda(prefix: str, name: str, *files: str) -> dict[str, bytes]:
    return {f"{prefix}/conda-meta/{name}.json": json.dumps({"depends": [], "files": files}).encode()}


VENV, MAMBA, PIXI = f"opt/venv/{SITE}", f"opt/mamba/{SITE}", f"ws/.pixi/envs/gpu/{SITE}"
RECORDS = {
    "opt/venv/pyvenv.cfg": b"home = /usr/bin\n",
    "opt/venv/bin/python3.12": b"",
    f"{VENV}/torch/version.py": b"__version__ = '2.5.1+cu118'\ncuda = '11.8'\n",
    **wheel(VENV, "torch-2.5.1+cu118", "torch/lib/libtorch_cuda.so,,\n"),
    **wheel(VENV, "torchvision-0.20.1", "torchvision/__init__.py,,\n"),
    **wheel(VENV, "odd-1.0", '"odd/a,""b.so",,\r\n../../../bin/tool,,\r\n', "pip", WHEEL="Tag: py3-none-linux_x86_64"),
    **wheel(VENV, "both_cu11-1", f"both/k.so.1,sha256=x,{len(STALE) + 1}\n"),
    **wheel(VENV, "both_cu12-2", f"both/k.so.1,sha256=x,{len(STALE)}\n"),
    **wheel(VENV, "both_cu13-3", f"both/k.so.1,sha256=x,{len(STALE) + 2}\n"),
    f"{VENV}/old-0.3-py3.12.egg-info/installed-files.txt": b"../old/k.so\n./\n",
    **wheel("app/deps", "far-4", "far/1/2/3/4/5/6/k.so,,\n", "pip"),
    "opt/mamba/conda-meta/history": b"==> 2025 <==\n# cmd: /usr/bin/micromamba create\n",
    **conda("opt/mamba", "cuda-version-11.8-0"),
    **conda("opt/mamba", "py-arrays-14.0-0", f"{SITE}/arrays/k.so"),
    **wheel(MAMBA, "arrays-14.0", "arrays/k.so,,\n", "pip"),
    **conda("opt/mamba", "replaced-1.1-0", f"{SITE}/replaced/k.so"),
    **wheel(MAMBA, "replaced-2.2", "replaced/k.so,,\n", "pip"),
    "ws/pixi.toml": b"",
    **wheel(PIXI, "ops-5", "ops/k.so,,\n", "uv-pixi", **FROM_FILE),
    "var/lib/dpkg/info/libk1:amd64.list": b"/.\n/lib/libk.so.1\n",
    "var/lib/dpkg/status": b"Package: libk1\nStatus: install ok installed\nVersion: 1.2-3\n",
    "arch/var/lib/pacman/local/magma-cuda-2.8.0-4/files": b"%FILES%\nusr/\nusr/lib/libmagma.so\n",
    "fedora/var/lib/rpm/rpmdb.sqlite": b"",
    f"spack/amg-x-develop-{HASH}/.spack/spec.json": b"{}",
}
# For each file: its package, its version, and words of its advice.
OWNERS = {
    f"{VENV}/torch/lib/libtorch_cuda.so": ("torch", "2.5.1+cu118", "fix --gpu 12.0 --python /opt/venv/bin/python3.12"),
    f'{VENV}/odd/a,"b.so': ("odd", "1.0", "--no-binary odd odd==1.0"),
    "opt/venv/bin/tool": ("odd", "1.0", "/opt/venv/bin/python3.12 -m pip install"),
    f"{VENV}/both/k.so.1": ("both_cu12", "2", "fix --gpu 12.0 --python /opt/venv/bin/python3.12"),
    f"{VENV}/old/k.so": ("old", "0.3", "rebuild old"),
    f"{VENV}/stray.so": (None, None, "rebuild stray.so"),
    "app/deps/far/1/2/3/4/5/6/k.so": ("far", "4", "--target /app/deps"),
    f"{MAMBA}/arrays/k.so": ("py-arrays", "14.0", "micromamba install -p /opt/mamba py-arrays"),
    f"{MAMBA}/replaced/k.so": ("replaced", "2.2", "fix --gpu"),
    f"{PIXI}/ops/k.so": ("ops", "5", "pixi reinstall --manifest-path /ws/pixi.toml --environment gpu ops"),
    "usr/lib/libk.so.1": ("libk1", "1.2-3", "install a newer build of libk1"),
    "arch/usr/lib/libmagma.so": ("magma-cuda", "2.8.0-4", "install a newer build of magma-cuda"),
    "fedora/usr/lib64/libk.so": (None, None, "install a newer build of libk.so"),
    "fedora/usr/local/lib/libk.so": (None, None, "rebuild libk.so"),
    f"nix/store/{HASH}-tiny-nn-1.6/lib/libk.so": ("tiny-nn", "1.6", "cudaCapabilities"),
    f"spack/amg-x-develop-{HASH}/lib/libk.so": ("amg-x", "develop", "cuda_arch=120"),
}
SYSTEM = RECORDS | dict.fromkeys(OWNERS, STALE)


def owners(path: str, top: str = "", **options: Any) -> dict[str, tuple[str | None, str | None, str]]:
    """By the path within the input. `top` is what commands call the top of the input, and is removed from them."""
    found = {}
    for name, file in checked_files("--gpu=12.0", path, status=1, **options).items():
        fix = re.sub(rf"(?<=[ ']){re.escape(top)}/", "/", "\n".join(file["verdicts"]["sm_120"].get("fix") or []))
        found[name.rpartition("!/")[2].removeprefix(f"{path}/")] = (
            file["package"],
            file["version"],
            without_place(fix),
        )
    return found


def on_disk(files: Mapping[str, bytes]) -> dict[str, tuple[str | None, str | None, str]]:
    return owners("root", str(write_files(Path("root"), files).resolve()))


def test_each_installer_in_a_directory():
    found = on_disk(SYSTEM)
    assert {path: owner[:2] for path, owner in found.items()} == {path: owner[:2] for path, owner in OWNERS.items()}
    for path, (_, _, words) in OWNERS.items():
        assert words in found[path][2]


FORMS = {
    "plain.tar": (tar, "."),
    "gzipped.tar.gz": (lambda files: gzip.compress(tar(files)), "."),
    "exported.tar": (lambda files: tar({**files, "usr/lib/os-release": b""}), ""),
    "docker.tar": (lambda files: docker_image([files]), ""),
    "oci.tar": (lambda files: oci_image([dict.fromkeys(OWNERS, STALE), RECORDS]), ""),
}


@pytest.mark.parametrize("name", FORMS)
def test_an_archive_gives_what_its_directory_gives(name):
    pack, top = FORMS[name]
    Path(name).write_bytes(pack(SYSTEM))
    expected = on_disk(SYSTEM)
    assert owners(name, top) == expected
    with Path(name).open("rb") as stream:
        assert owners("-", top, stdin=stream) == expected


def test_a_later_layer_replaces_the_records():
    old = {f"{VENV}/k.so": STALE, **wheel(VENV, "a-1", "k.so,,\n")}
    Path("i.tar").write_bytes(oci_image([old, {f"{VENV}/.wh.a-1.dist-info": b"", **wheel(VENV, "a-2", "k.so,,\n")}]))
    assert owners("i.tar")[f"{VENV}/k.so"][:2] == ("a", "2")


def test_every_one_of_many_files_has_the_same_installer():
    names = [f"many/k{number}.so" for number in range(200)]
    record = "".join(f"{name},,\n" for name in names)
    found = on_disk({f"{VENV}/{name}": STALE for name in names} | wheel(VENV, "many-1", record, **FROM_FILE))
    assert [owner[:2] for owner in found.values()] == [("many", "1")] * len(names)
    assert [path for path, (_, _, fix) in found.items() if "uv pip install" not in fix] == []


def test_a_link_into_a_cache_belongs_to_its_environment():
    write_files(Path("cache"), {"k.so": STALE, **wheel(".", "a-1", "k.so,,\n", installer="")})
    write_files(Path("root"), wheel(VENV, "a-1", "k.so,,\n"))
    Path(f"root/{VENV}/k.so").symlink_to(Path("cache/k.so").resolve())
    assert "fix --gpu 12.0 --python python3.12" in owners("root")[f"{VENV}/k.so"][2]


def test_a_wheel_owns_its_data_directory_packed_or_not():
    files = {"a-1.data/platlib/k.so": STALE, **wheel(".", "a-1", "a-1.data/platlib/k.so,,\n", installer="")}
    Path("a.whl").write_bytes(zipped({name.removeprefix("./"): content for name, content in files.items()}))
    found = owners("a.whl")
    assert found == on_disk(files)
    assert [(package, "--target" in fix) for package, _, fix in found.values()] == [("a", False)]


def test_a_conda_package_owns_the_wheel_in_it():
    files = {"site-packages/k.so": STALE, **wheel("site-packages", "a-1", "k.so,,\n", "pip"), **conda_info("py-a", "1")}
    Path("a.tar.gz").write_bytes(gzip.compress(tar(files)))
    assert owners("a.tar.gz")["site-packages/k.so"][:2] == on_disk(files)["site-packages/k.so"][:2] == ("py-a", "1")


def test_a_debian_package_owns_its_files():
    control = tar({"./control": b"Package: libk1\nVersion: 1.2-3\n"})
    parts = {"debian-binary": b"2.0\n", "control.tar": control, "data.tar": tar({"./usr/lib/libk.so": STALE})}
    Path("k.deb").write_bytes(static_archive(parts))
    assert owners("k.deb")["usr/lib/libk.so"][:2] == ("libk1", "1.2-3")
