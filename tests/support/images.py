"""Small fatbins, cubins and host ELF files, written field by field, including corrupt and unusual ones."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

X86_64, AARCH64, CUDA = 62, 183, 190
PROGBITS, SYMTAB, STRTAB = 1, 2, 3
ALLOC, EXECUTABLE = 2, 4
LZ4, ZSTD = 0x2000, 0x8000
PTX_ISA = {118: (7, 8), 129: (8, 8), 130: (9, 0)}  # by CUDA release
ZSTD_BLOCK = 0x20000  # the largest that the format allows


@dataclass
class Section:
    name: str
    data: bytes
    type: int = PROGBITS
    flags: int = ALLOC
    link: int = 0
    info: int = 0


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def elf(sections: Sequence[Section], machine: int = X86_64, abi: int = 0, version: int = 1, flags: int = 0) -> bytes:
    """Each section's address is its offset. The table comes last."""
    names = b"\0" + b"".join(section.name.encode() + b"\0" for section in sections) + b".shstrtab\0"
    body, table = b"", bytes(64)
    for section in [*sections, Section(".shstrtab", names, STRTAB, 0)]:
        name, offset = names.index(b"\0" + section.name.encode() + b"\0") + 1, 64 + len(body)
        table += struct.pack("<IIQQQ", name, section.type, section.flags, offset, offset)
        table += struct.pack("<QIIQQ", len(section.data), section.link, section.info, 8, 0)
        body += padded(section.data)
    count = len(sections) + 2
    header = b"\x7fELF\2\1\1\0" + bytes([abi]) + bytes(7) + struct.pack("<HHIQQ", 3, machine, version, 0, 0)
    return header + struct.pack("<QIHHHHHH", 64 + len(body), flags, 64, 0, 0, 64, count, count - 1) + body + table


def cubin_abi(sm: int, toolkit: int) -> int:
    return 7 if sm < 100 and toolkit < 130 else 8


def cubin(sm: int, kernels: Sequence[bytes] = (b"kernel",), toolkit: int = 129, filler: int = 0) -> bytes:
    """A cubin in the layout that this CUDA release writes, with `filler` bytes of data."""
    names, symbols = b"\0", bytes(24)
    for kernel in kernels:
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0x10, 1, 0, 0)
        names += kernel + b"\0"
    sections = [Section(".strtab", names, STRTAB, 0), Section(".symtab", symbols, SYMTAB, 0, link=1)]
    sections += [Section(".nv.global.init", bytes(filler))] if filler else []
    if cubin_abi(sm, toolkit) == 7:
        return elf(sections, CUDA, abi=7, version=toolkit, flags=sm)
    note = Section(".note.nv.tkinfo", b"Cuda compilation tools, release %d.%d, V%d.%d.86" % (divmod(toolkit, 10) * 2))
    return elf([*sections, note, Section(".nv.compat", b"\2\x09\0\0")], CUDA, abi=8, flags=sm << 8)


def ptx(target: str, kernels: Sequence[bytes] = (b"kernel",), isa: str = "8.8") -> bytes:
    text = f"// a comment\n.version {isa}\n.target sm_{target}\n.address_size 64\n".encode()
    return text + b"".join(b".visible .entry %s()\n{\n ret;\n}\n" % kernel for kernel in kernels)


def stored(data: bytes, compression: int) -> bytes:
    """Valid LZ4 or zstd data that hold the bytes as they are."""
    if compression == ZSTD:
        parts = [b"\x28\xb5\x2f\xfd\xa0", struct.pack("<I", len(data))]
        for at in range(0, max(len(data), 1), ZSTD_BLOCK):
            block, last = data[at : at + ZSTD_BLOCK], at + ZSTD_BLOCK >= len(data)
            parts += [struct.pack("<I", len(block) << 3 | last)[:3], block]
        return b"".join(parts)
    whole, rest = divmod(len(data) - 15, 255)
    return b"\xf0" + b"\xff" * whole + bytes([rest]) + data


def entry(
    image: str,
    kernels: Sequence[bytes] = (b"kernel",),
    compression: int = 0,
    kind: int = 0,
    claimed_size: int = 0,
    toolkit: int = 129,
    filler: int = 0,
) -> bytes:
    """One fatbin entry for an image such as "sm_90a". `kind` and `claimed_size` override those header fields."""
    prefix, target = image.split("_")
    sm = int(target.rstrip("af"))
    if prefix == "sm":
        payload, version = cubin(sm, kernels, toolkit, filler), (cubin_abi(sm, toolkit), 1)
    else:
        major, minor = PTX_ISA[toolkit]
        payload, version = ptx(target, kernels, f"{major}.{minor}") + b" " * filler + b"\0", (minor, major)
    data = stored(payload, compression) if compression else payload
    flags = 0x11 | compression | {"a": 0x100000, "f": 0x200000}.get(target[-1], 0)
    header = struct.pack("<HHIQ", kind or (2 if prefix == "sm" else 1), 0x101, 64, len(padded(data)))
    header += struct.pack("<IIHHIII", len(data) if compression else 0, 0, *version, sm, 0, 0)
    return header + struct.pack("<QQQ", flags, 0, claimed_size or (len(payload) if compression else 0)) + padded(data)


def concatenated(*entries: bytes, compression: int = ZSTD) -> bytes:
    """One entry that holds these uncompressed entries, as `nvcc --concat` writes it."""
    table, payloads = b"", b""
    for member in entries:
        table += member[:4] + struct.pack("<I", len(payloads)) + member[8:64]
        payloads += member[64:]
    data = stored(payloads, compression)
    header = struct.pack("<HHIQ", 0x100, 0x101, 72 + len(table), len(padded(data)))
    header += struct.pack("<IIHHIIIQQQ", len(data), 64, 1, 0, 0, 0, 0, 0x11 | compression, 0, len(payloads))
    return header + struct.pack("<II", len(entries), 8 + len(table)) + table + padded(data)


def fatbin_of(*entries: bytes) -> bytes:
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def fatbin(images: str, kernels: Sequence[bytes] = (b"kernel",)) -> bytes:
    """A fatbin for a list of images such as "sm_80,compute_90"."""
    return fatbin_of(*(entry(image, kernels) for image in images.split(",")))


def with_links(file: bytes, needed: Sequence[str], soname: str) -> bytes:
    """Appends a dynamic segment to an ELF file that has no segments."""
    pt_load, pt_dynamic, dt_needed, dt_strtab, dt_soname = 1, 2, 1, 5, 14
    start, entries = len(file), b""
    for tag, name in [*((dt_needed, name) for name in needed), *([(dt_soname, soname)] if soname else [])]:
        entries += struct.pack("<QQ", tag, len(file) - start)
        file += name.encode() + b"\0"
    entries += struct.pack("<QQQQ", dt_strtab, start, 0, 0)
    segments = b"".join(
        struct.pack("<IIQQQQQQ", kind, 4, at, at, at, size, size, 1)
        for kind, at, size in [(pt_load, 0, len(file)), (pt_dynamic, len(file), len(entries))]
    )
    whole = bytearray(file + entries + segments)
    struct.pack_into("<Q", whole, 32, len(file + entries))  # e_phoff
    struct.pack_into("<HH", whole, 54, len(segments) // 2, 2)  # e_phentsize and e_phnum
    return bytes(whole)


def library(
    *fatbins: bytes, section: str = ".nv_fatbin", machine: int = X86_64, needed: Sequence[str] = (), soname: str = ""
) -> bytes:
    """A host ELF file whose first fatbin starts at offset 0x40."""
    file = elf([Section(section, b"".join(fatbins))], machine)
    return with_links(file, needed, soname) if needed or soname else file
