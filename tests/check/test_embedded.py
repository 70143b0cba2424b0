"""Cubins and PTX text among a program's data, and whatever else a stream must learn as a file on disk does."""

import gzip
import json
import struct
from pathlib import Path

import pytest

from support import archives
from support.both_ways import checked_both_ways, file_both_ways, missing_kernels
from support.build import cc, nvcc
from support.check import checked_files, write_files
from support.images import ZSTD, Section, cubin, elf, entry, fatbin, fatbin_of, library, ptx
from support.paths import driver_directory

KERNEL = Path(__file__).with_name("kernel.cu")


def program(*pieces, section=".rodata"):
    return library(*pieces, section=section)


def verdicts_of(file):
    return [verdict["verdict"] for verdict in file["verdicts"].values()]


@pytest.mark.parametrize("section", [".rodata", ".data"])
def test_nvccs_output_is_found_end_to_end_with_other_strings(section):
    def built(name, kind, images, *flags):
        return nvcc(f"{name}.{kind}", f"-{kind}", f"-DNAME={name}", *flags, KERNEL, images=images).read_bytes()

    first, second = built("a", "ptx", "compute_80", "-G"), built("b", "ptx", "compute_86")
    data = program(b"odd", first, second, b"{} at .entry x", built("c", "cubin", "sm_89"), b"end", section=section)
    file = file_both_ways(data, "--gpu=7.5,8.9", "--kernels", status=1)
    assert file["images"] == ["sm_89", "compute_80", "compute_86"]
    assert missing_kernels(file, "sm_75") == ["_Z1aPf", "_Z1bPf", "_Z1cPf"]
    assert verdicts_of(file) == ["missing", "jit"]


@pytest.mark.parametrize("between", [b"", b"word", b".cargo/registry", b"/usr/lib", b"\xe2\x80\xa6", b"// note\n"])
def test_an_image_is_found_whatever_follows_a_ptx_text(between):
    def text(kernel):
        return ptx("80", [kernel]).removeprefix(b"// a comment\n").rstrip()

    data = program(text(b"a"), between, text(b"b"), between, cubin(80, [b"c"]))
    assert missing_kernels(file_both_ways(data, "--gpu=7.5", "--kernels", status=1), "sm_75") == ["a", "b", "c"]


def test_images_larger_than_a_streams_buffer_are_read():
    names = [b"kernel_%06d" % number for number in range(40000)]
    file = file_both_ways(program(ptx("80", names), cubin(80, [b"x" + name for name in names])), "--gpu=7.5", status=1)
    assert file["verdicts"]["sm_75"]["kernels_lacking"] == 2 * len(names)


def test_a_pattern_is_found_at_every_place_in_the_search():
    pieces = [bytes(gap) + ptx("80", [b"k%d" % gap]) for gap in range(1200)]
    file = file_both_ways(program(*pieces), "--gpu=7.5", status=1)
    assert file["verdicts"]["sm_75"]["kernels_lacking"] == len(pieces)


def test_images_that_share_a_kernel_are_alternatives():
    data = program(cubin(75, [b"a"]), cubin(90, [b"b"]), cubin(80, [b"a", b"b"]))
    assert verdicts_of(file_both_ways(data, "--gpu=7.5,8.6,9.0", status=0)) == ["native"] * 3


def test_a_stale_image_of_another_kernel_fails():
    data = program(cubin(80, [b"fresh"]), cubin(90, [b"fresh"]), cubin(80, [b"stale"]))
    file = file_both_ways(data, "--gpu=9.0", "--kernels", status=1)
    assert (verdicts_of(file), missing_kernels(file, "sm_90")) == (["partial"], ["stale"])


def test_a_bare_image_may_stand_in_for_an_embedded_fatbin():
    assert verdicts_of(file_both_ways(program(fatbin("sm_80"), cubin(90)), "--gpu=8.0,9.0", status=0)) == ["native"] * 2


def test_a_cubin_is_found_whose_sections_follow_its_section_table():
    whole = cubin(80)
    table = struct.unpack_from("<Q", whole, 40)[0]
    headers = bytearray(whole[table:])
    for at in range(64 + 24, len(headers), 64):
        struct.pack_into("<Q", headers, at, struct.unpack_from("<Q", headers, at)[0] + len(headers))
    moved = whole[:40] + struct.pack("<Q", 64) + whole[48:64] + headers + whole[64:table]
    assert missing_kernels(file_both_ways(program(moved), "--gpu=7.5", "--kernels", status=1), "sm_75") == ["kernel"]


NO_KERNELS = {
    "a header alone": ptx("80", []),
    "device functions": ptx("80", []) + b".func f()\n{\n ret;\n}\n",
    "a declaration": ptx("80", []) + b".extern .entry k();\n.global .u32 table[1] = {1};\n",
    "a body that is cut short": ptx("80")[:-2],
    "a template for printf": ptx("80", [b"%s"]),
    "a template for format": ptx("80", [b"{}"]),
    "a template for the target": ptx("%d"),
    "escaped source code": ptx("80").replace(b"\n", b"\\n"),
    "an example in a comment": ptx("80").replace(b"\n", b"\n * "),
    "an empty kernel that loads everywhere": ptx("50"),
    "a cubin without kernels": cubin(80, []),
    "a cubin's header": cubin(80)[:64],
    "a tool's kernel among its patches": cubin(80) + cubin(80, []) * 8,
}


@pytest.mark.parametrize("what", NO_KERNELS)
def test_what_is_not_a_programs_kernel_is_left_out(what):
    assert checked_both_ways(program(NO_KERNELS[what]), "--gpu=7.5", status=0)["files"] == []


def test_only_data_sections_count():
    assert checked_both_ways(elf([Section(".debug_str", ptx("80"), flags=0)]), "--gpu=7.5", status=0)["files"] == []


def test_the_drivers_own_kernels_are_left_out():
    assert checked_files("--gpu=7.0", driver_directory(595), status=0) == {}


@pytest.mark.parametrize("stale_first", [False, True])
def test_a_stream_learns_each_modules_toolkit_as_a_file_on_disk_does(stale_first):
    old = fatbin("sm_80", [b"old"]).replace(struct.pack("<HI", 190, 129), struct.pack("<HI", 190, 114))
    modules = [old, fatbin("sm_80", [b"new" * 9000])]
    file = file_both_ways(library(*modules[:: -1 if stale_first else 1]), "--gpu=8.0", "--driver=470", status=1)
    assert (verdicts_of(file), file["verdicts"]["sm_80"]["cause"]) == (["partial"], "driver-too-old")


def test_one_old_module_does_not_vouch_for_those_that_are_not_opened():
    """The file is large, so the stream leaves its largest module closed."""
    old = fatbin("sm_75", [b"old"]).replace(struct.pack("<HI", 190, 129), struct.pack("<HI", 190, 114))
    new = [fatbin("sm_75", [b"n" * 900000])] * 5 + [fatbin("sm_80", [b"%d" % n * 900000 for n in range(3)])]
    data = elf([Section(".nv_fatbin", b"".join([*new, old])), Section(".comment", bytes(64 << 20), flags=0)])
    Path("a.tar.gz").write_bytes(gzip.compress(archives.tar({"a.so": data}), 0))
    assert (
        checked_files("--gpu=8.0", "--driver=470", "a.tar.gz", status=1)["a.tar.gz!/a.so"]["verdicts"]["sm_80"][
            "verdict"
        ]
        == "missing"
    )


def test_a_static_archive_of_device_functions_has_no_kernels_however_large():
    functions = library(fatbin_of(entry("sm_80", [b"f" * 300000]))).replace(b"\x12\x10\1\0", b"\x12\0\1\0")
    archive = archives.static_archive({"functions.o": functions})
    assert checked_both_ways(archive, "--gpu=8.0", status=0, name="libdevice.a")["files"] == []


def test_kernels_are_counted_in_a_stream_as_on_disk():
    loading = fatbin_of(entry("sm_90", [b"k" * 120000], compression=ZSTD))
    data = library(*[loading] * 540, fatbin("sm_80", [b"stale" * 9000]))
    Path("a.tar.gz").write_bytes(gzip.compress(archives.tar({"a.so": data}), 0))
    result = checked_files("--gpu=9.0", "a.tar.gz", status=1)["a.tar.gz!/a.so"]["verdicts"]["sm_90"]
    assert (result["kernels_lacking"], result["kernel_count"]) == (1, 541)


@pytest.mark.parametrize(("needed", "expected"), [("libc10.so", True), ("libtorch_cpu.so", True), ("libz9.so", False)])
def test_only_a_needed_library_makes_a_file_a_pytorch_extension(needed, expected):
    stub = cc(needed, "-shared", "-xc", "/dev/null", f"-Wl,-soname={needed}")
    Path("ops.c").write_text(
        'const char mention[] = "\\0libtorch.so";\n'
        f'__attribute__((section(".nv_fatbin"))) const char code[] = {{{json.dumps([*fatbin("sm_75")])[1:-1]}}};\n'
    )
    data = cc("ops.so", "-shared", Path("ops.c").absolute(), "-Wl,--no-as-needed", stub).read_bytes()
    Path("ops.so").write_bytes(data)
    Path("a.tar").write_bytes(archives.tar({"ops.so": data}))
    Path("a.tar.gz").write_bytes(gzip.compress(archives.tar({"ops.so": data})))
    files = checked_files("--gpu=9.0", "ops.so", "a.tar", "a.tar.gz", status=1)
    fixes = [" ".join(file["verdicts"]["sm_90"]["fix"]) for file in files.values()]
    assert ["TORCH_CUDA_ARCH_LIST" in fix for fix in fixes] == [expected] * 3

    # The PyTorch beside an extension is read. One for CUDA 11.8 cannot build for Blackwell.
    version = b"__version__ = '2.5.1+cu118'\ncuda = '11.8'\n"
    site = archives.installed({"ops/_C.so": data}, "ops", "9.9") | {"torch/version.py": version}
    write_files(
        Path("env/lib/python3.12/site-packages"), site | {"ops-9.9.dist-info/WHEEL": b"Tag: py3-none-linux_x86_64"}
    )
    (file,) = checked_files("--gpu=12.0", "--driver=575", "env", status=1).values()
    assert file["verdicts"]["sm_120"]["fix"][0].startswith("first ") == expected
