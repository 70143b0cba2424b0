"""Writes each fuzz target's first inputs. usage: corpus.py DIRECTORY"""

import bz2
import gzip
import json
import lzma
import struct
import sys
import zipfile
from pathlib import Path

from support import archives, images
from support.archives import Link
from support.images import LZ4, ZSTD, Section, elf, entry, fatbin, fatbin_of, library
from support.names import ENDLESS_NAMES

KERNEL = b"_ZN2at6native6kernelILi4EfEEviT0_"
SMALL = fatbin("compute_80", [KERNEL])
MIXED = fatbin_of(entry("sm_75", compression=ZSTD), entry("sm_120f"), entry("compute_90a", compression=LZ4))
GROUP = fatbin_of(images.concatenated(entry("sm_75"), entry("compute_80")), entry("sm_90"))
LIBRARY = library(fatbin("sm_75", [KERNEL]))


def with_segments() -> bytes:
    """A note with a build id, an interpreter, and a dynamic section that needs one library."""
    note = struct.pack("<III", 4, 4, 3) + b"GNU\0\1\2\3\4"
    symbol = struct.pack("<IBBHQQ", 1, 0x12, 0, 1, 0x1000, 0)
    data = elf(
        [Section(".strtab", b"\0libtorch.so\0", images.STRTAB), Section(".symtab", symbol, images.SYMTAB, link=1)]
    )
    at_note, at_dynamic, at_table = len(data), len(data) + 24, len(data) + 24 + 48
    data += images.padded(note) + struct.pack("<6Q", 5, 64, 1, 1, 0, 0)
    for kind, offset, size in ((1, 0, at_table), (4, at_note, 20), (2, at_dynamic, 48), (3, 65, 12)):
        data += struct.pack("<II6Q", kind, 4, offset, offset, offset, size, size, 4)
    return data[:32] + struct.pack("<Q", at_table) + data[40:54] + struct.pack("<HH", 56, 4) + data[58:]


def stub_cubin(sm: int, *opcodes: int) -> bytes:
    """A kernel of these instructions, which calls vprintf according to its attributes and the call graph."""
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, 0x12, 0x10, 3, 0, 0) + struct.pack("<IBBHQQ", 3, 0x12, 0, 0, 0, 0)
    sections = [
        Section(".strtab", b"\0k\0vprintf\0", images.STRTAB),
        Section(".symtab", symbols, images.SYMTAB, link=1),
        Section(".text.k", b"".join(struct.pack("<QQ", 0x7000 | opcode, 7 << 23) for opcode in opcodes)),
        Section(".nv.info.k", struct.pack("<BBHI", 4, 0x0F, 4, 2), 0x70000000, info=3),
        Section(".nv.callgraph", struct.pack("<II", 1, 2), 0x70000001),
    ]
    return elf(sections, images.CUDA, abi=7, version=129, flags=sm)


def stub_entry(sm: int, *opcodes: int) -> bytes:
    header, cubin = entry(f"sm_{sm}")[:64], stub_cubin(sm, *opcodes)
    return header[:8] + struct.pack("<Q", len(cubin)) + header[16:] + cubin


STUB_PTX = b""".version 7.0\n.target sm_70\n.entry k(.param .u64 p) { .local .b8 s[8];\n.loc 1 2 3\nL: mov.u32 %r, 1;
{ call.uni (r), vprintf, (a); } trap; } .entry j() { @!%p st.global.v2.u32 [%a], {%b, %c}; ret; }\0"""


def device_linked() -> bytes:
    wrapper = struct.pack("<IIQQ", 0x466243B1, 2, 64, 0)
    linked, part = Section(".nv_fatbin", fatbin("sm_75")), Section("__nv_relfatbin", fatbin("sm_75,compute_75"))
    return elf([linked, part, Section(".nvFatBinSegment", wrapper)])


def members(mark: bytes, *listed: tuple[str, bytes]) -> bytes:
    """In the form that fuzz_members.c describes."""
    return b"".join(b"\n" + mark + head.encode() + b"\n" + content for head, content in listed)


def member_lists() -> list[bytes]:
    lower = members(b"#", ("dx", b""), ("fx/a.cubin", SMALL), ("hy.so", b"x/a.cubin"), ("fz/b.so", LIBRARY))
    upper = members(b"#", ("fx/.wh.a.cubin", b""), ("fz/.wh..wh..opq", b""), ("sw", b"../y.so"))
    docker = b'[{"Layers":["1/layer.tar","2/layer.tar","3/layer.tar"]}]'
    oci = b'{"layers":[{"digest":"sha256:1"},{"digest":"sha256:2"}]}'
    platforms = (
        b'{"manifests":[{"digest":"sha256:3","platform":{"os":"linux","architecture":"amd64"}},{"digest":"sha256:4",'
        b'"platform":{"architecture":"arm64","variant":"v8"},"annotations":{"io.containerd.image.name":"a:1"}}]}'
    )
    layers = [("a1/layer.tar", lower), ("a2/layer.tar", upper), ("s3/layer.tar", b"../1/layer.tar")]
    blobs = [("ablobs/sha256/1", lower), ("ablobs/sha256/2", upper), ("fblobs/sha256/3", oci)]
    return [
        members(b"@", *layers, ("fmanifest.json", docker)),
        members(b"@", *blobs, ("findex.json", b'{"manifests":[{"digest":"sha256:3"}]}')),
        members(b"@", *blobs, ("fblobs/sha256/4", b'{"layers":[{"digest":"sha256:1"}]}'), ("findex.json", platforms)),
        members(b"@", ("fignored", SMALL), ("ha.so", b"ignored"), ("aa.jar", lower), ("hb", b"a.jar"), ("fa.jar", b"")),
        members(b"@", ("fa.so", SMALL), ("fa-1.dist-info/METADATA", b""), ("fa-1.dist-info/RECORD", b'"a.so",,\nb,,')),
        members(b"@", ("fe/a.so", SMALL), ("fe/conda-meta/a-1-0.json", b'{"files":["a.so"]}')),
        members(b"@", ("fa.so", SMALL), ("fvar/lib/dpkg/info/a:amd64.list", b"/a.so\n"), ("aignored/a.tar", lower)),
        members(b"@", ("fa.ptx", images.ptx("90")), ("finfo/index.json", b'{"name":"a","version":"1"}')),
    ]


def archive_files() -> list[bytes]:
    files = {"a.so": LIBRARY}
    plain = archives.tar({**files, "b.so": Link("a.so")})
    return [
        plain,
        *(compress(plain) for compress in (lambda data: gzip.compress(data, mtime=0), bz2.compress, lzma.compress)),
        archives.zstd(plain),
        archives.zipped(archives.installed(files)),
        archives.zipped({"in.zip": archives.zipped(files, zipfile.ZIP_STORED)}, zipfile.ZIP_STORED),
        archives.conda_package(files),
        archives.static_archive({"a.o": LIBRARY, "b.o": library(SMALL, section=".rodata")}),
        archives.docker_image([files, {".wh.a.so": b""}]),
        archives.oci_image([files]),
        gzip.compress(LIBRARY, mtime=0),
        b"#!/bin/sh\n" + archives.zipped(files),
        LIBRARY + plain,
        archives.thin_archive(["absent.o"]),
        MIXED + SMALL,
    ]


def saved_reports() -> list[bytes]:
    device = {"index": 0, "name": "Orin", "arch": "sm_87"}
    cubin = {"kind": "cubin", "sm": 80, "suffix": "a", "version": "1.7", "toolkit": "12.9", "has_kernel": "no"}
    ptx = {"kind": "ptx", "sm": 90, "version": "8.8", "packing": "zstd", "size": 9}
    pip = {"package": "torch", "version": "2.5.1+cu118", "installer": "pip", "interpreter": "/home/ada/bin/python"}
    own = {"links_libtorch": True, "source": "/home/ada/x", "editable": True, "cuda": "12.9", "cmake_build": "/b"}
    conda = {"package": "libcudnn", "version": "9.1", "installer": "conda", "environment": "/e", "verdict": "missing"}
    finding = {
        **{"severity": "error", "cause": "jetson", "error": 209, "call": "cudaLaunchKernel", "device": device},
        "kernel": {"name": "void k<int>(int)", "mangled": "k"},
        "target": {"arch": "sm_87", "cuda": "12.9", "jit_forced": False},
        "module": {"format": "fatbin", "images": [cubin, ptx], "parts": [{"images": [ptx]}]},
        "python": {"file": "t.py", "line": 3, "stack": [{"file": "t.py", "function": "f"}]},
        "stack": [{"library": "/l.so", "function": "f", "offset": 16}],
    }
    process = {
        **{"format": "kimgshim-report", "version": 1, "host": "node1", "pid": 7, "rank": 1, "home": "/home/ada"},
        **{"command": ["python", "t.py"], "devices": [device], "environment": {"CUDA_VISIBLE_DEVICES": "0"}},
        "machine": {"cpu": "aarch64", "jetson": "Orin", "l4t": "36.4.3"},
        "driver": {"version": "575.57.08", "cuda": "12.9"},
        "components": [{"name": "nvrtc", "version": "12.9.86", "path": "/n.so"}],
    }
    ending = ',\n  "affected": [{"path": "/l.so", "arch": "sm_87", "count": 1, "kernels": ["k"]}]}'
    findings = [{**finding, "library": {"path": "/home/ada/libtorch_cuda.so", **owner}} for owner in (pip, own, conda)]
    findings.append({**findings[0], "origin": "run-time", "kernel": None, "candidates": ["a", "b"], "suspected": True})
    texts = [json.dumps({**process, "findings": [one]}, separators=",:")[:-1] + ending for one in findings]
    return [*(text.encode() for text in texts), json.dumps({**process, "findings": []}).encode("utf-16")]


CORPUS = {
    "elf": [
        *(LIBRARY, library(MIXED, SMALL), library(SMALL, SMALL, section=".ldata"), device_linked(), with_segments()),
        library(GROUP),
        library(fatbin_of(entry("sm_75", compression=ZSTD, claimed_size=1 << 63))),
        library(images.ptx("80"), b"text", images.cubin(86), images.cubin(90, [b"a", b"b"]), section=".rodata"),
    ],
    "module": [
        *(SMALL, MIXED, images.cubin(86), images.cubin(120), fatbin_of(entry("sm_90", kind=0x80))),
        *(STUB_PTX, stub_cubin(75, 0x002, 0x143, 0x15C)),
        fatbin_of(stub_entry(75, 0x14D), stub_entry(80, 0x186, 0x14D)),
        *(GROUP, b"\x7fTileIR\0\x0d\x05\0\0", b"\xed\x43\x4e\x7f" + bytes(20) + b"\1\0\x5c\3"),
        images.ptx("90a, debug") + b'.global .attribute(.managed) .u32 a; /* b */ .extern .const c; .file "d"',
    ],
    "archive": archive_files(),
    "members": member_lists(),
    "report": saved_reports(),
    "records": [
        b'a,b.so\nx.py,,1\n"a,b.so",sha256=00,1234\n',
        b'lib/a.so\n{"files": ["lib/a.so"]}',
        b"/usr/lib/a.so\n/usr\n/usr/lib/a.so\n",
        b"liba\nPackage: liba\nStatus: install ok installed\nVersion: 1.2-3\n\n",
        b'\n{"url": "file:///home/a%20b", "dir_info": {"editable": true}}',
        b'\n{"url": "ssh://git@host/a", "subdirectory": "b", "vcs_info": {"vcs": "git", "commit_id": "1"}}',
        b"cuda\n__version__ = '2'\ncuda: Optional[str] = '12.9'\n",
    ],
    "names": [
        b"void at::native::(anonymous namespace)::kernel<4, at::Unary<long, f(int)::{lambda(float)#1}>, int>(int)",
        KERNEL,
        *(name.encode() for name in ENDLESS_NAMES.values()),
        b"python -X dev -um torch.distributed.run --nnodes 2 -m pkg --lr=3e-4 -pabc --pin 12 -- -x",
        b"git+ssh://git@host:22/a.git@ab12#subdirectory=b/c 'https://u:${T}@[::1]/o-1.0%2Bx.whl?k=${T}' url: /a?b",
        *(b"--token=abc", b"HF_TOKEN=hf_abc scheme://ada:word@host/?key=1", b"/home/ada/../a//./\x1b\xff\xe2\x80\xae'"),
    ],
    "gpus": [b"sm_90a;8.6, NVIDIA GeForce RTX 3090", b"a100-sxm4-80gb", b"6000", b"575.57.08", b"2.5.1+cu118"],
    "requirements": [
        b"ops[a,b] (>=1a1,!=1.2.*); (os_name == 'posix' and extra == 'a') or python_version < '3'\n1!2rc1+cu1\n2.post1",
        b"-i x --no-index\n-f 'a b'\n-e .\nops==1 \\\n --hash=x # note\n",
        "ops\r\n".encode("utf-16"),
    ],
    "python_lines": [
        struct.pack("<iq", 10, 6) + table for table in (b"\2\1\4\x80\2\xff", b"\x80\0\xe8\x42\1\xf1\4\xf8")
    ],
}

if __name__ == "__main__":
    for target, inputs in CORPUS.items():
        (directory := Path(sys.argv[1], target)).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (directory / str(number)).write_bytes(data)
