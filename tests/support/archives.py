"""Wheels, conda packages, tarballs, static archives and container images, as bytes, from mappings of names to bytes."""

import gzip
import hashlib
import io
import json
import tarfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from support.images import ZSTD, ZSTD_BLOCK, stored


@dataclass
class Link:
    target: str
    hard: bool = False


Members = Mapping[str, bytes | Link]


def tar(members: Members) -> bytes:
    """A name that ends with a slash is a directory."""
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", errors="surrogateescape") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, Link):
                info.type, info.linkname = tarfile.LNKTYPE if content.hard else tarfile.SYMTYPE, content.target
                archive.addfile(info)
            else:
                info.type, info.size = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE, len(content)
                archive.addfile(info, io.BytesIO(content))
        end = archive.offset + 2 * tarfile.BLOCKSIZE
    return out.getvalue()[:end]


def zipped(members: Mapping[str, bytes], compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return out.getvalue()


def zstd(data: bytes) -> bytes:
    """One frame for each block of the largest size."""
    return b"".join(stored(data[at : at + ZSTD_BLOCK], ZSTD) for at in range(0, len(data), ZSTD_BLOCK))


def static_archive(members: Mapping[str, bytes]) -> bytes:
    out = b"!<arch>\n"
    for name, content in members.items():
        out += f"{name + '/':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n".encode()
        out += content + b"\n" * (len(content) % 2)
    return out


def thin_archive(paths: Sequence[str]) -> bytes:
    def header(name: str, size: int) -> bytes:
        return f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{size:<10}`\n".encode()

    names = "".join(f"{path}/\n" for path in paths)
    table = header("//", len(names)) + names.encode() + b"\n" * (len(names) % 2)
    return b"!<thin>\n" + table + b"".join(header(f"/{names.index(path)}", 1000) for path in paths)


def installed(files: Mapping[str, bytes], name: str = "demo", version: str = "1.0") -> dict[str, bytes]:
    """The files with their .dist-info, as in a wheel or in site-packages."""
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(errors="surrogateescape")
    record = "".join(f"{path},,{len(content)}\n" for path, content in files.items()).encode(errors="surrogateescape")
    return {**files, f"{info}/METADATA": metadata, f"{info}/INSTALLER": b"pip\n", f"{info}/RECORD": record}


def conda_info(name: str = "demo", version: str = "1.0") -> dict[str, bytes]:
    return {"info/index.json": json.dumps({"name": name, "version": version}).encode()}


def conda_package(files: Members) -> bytes:
    parts = {"pkg-demo-1.0-0.tar.zst": zstd(tar(files)), "info-demo-1.0-0.tar.zst": zstd(tar(conda_info()))}
    return zipped({"metadata.json": b'{"conda_pkg_format_version": 2}', **parts}, zipfile.ZIP_STORED)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def docker_image(layers: Sequence[Members]) -> bytes:
    """An image as `docker save` wrote it up to Docker 24. Only the manifest, the last member, orders the layers."""
    tarballs = [tar(layer) for layer in layers]
    names = [f"{digest(layer)}/layer.tar" for layer in tarballs]
    manifest = json.dumps([{"Config": "config.json", "Layers": names}]).encode()
    return tar({**dict(reversed(list(zip(names, tarballs, strict=True)))), "manifest.json": manifest})


class Layout:
    """The files of an OCI image layout. Methods that add a blob return its descriptor."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}

    def blob(self, content: bytes | dict[str, Any], **more: Any) -> dict[str, Any]:
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.blobs[f"blobs/sha256/{digest(data)}"] = data
        return {"digest": f"sha256:{digest(data)}", "size": len(data), **more}

    def image(self, layers: Sequence[Members], config: dict[str, str] | None = None, **more: Any) -> dict[str, Any]:
        listed = [self.blob(gzip.compress(tar(layer), mtime=0)) for layer in layers]
        return self.blob({"config": self.blob(config or {}), "layers": listed}, **more)

    def files(self, *manifests: dict[str, Any]) -> dict[str, bytes]:
        """The blobs come in the order of their digests."""
        index = json.dumps({"manifests": manifests}).encode()
        return {
            **dict(sorted(self.blobs.items())),
            "index.json": index,
            "oci-layout": b'{"imageLayoutVersion":"1.0.0"}',
        }


def oci_image(layers: Sequence[Members]) -> bytes:
    """An OCI image with gzipped layers and a nested index."""
    layout = Layout()
    return tar(layout.files(layout.blob({"manifests": [layout.image(layers)]})))
