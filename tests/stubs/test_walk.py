"""The walk says what a kernel's source says, in machine code and in PTX, and agrees with nvdisasm on real libraries."""

import struct

import pytest

from support.build import nvcc
from support.paths import part
from support.run import run
from support.stubs import PROGRAMS, STUBS, bodies, compare_library, stub_image

ALWAYS = {"always_traps": "traps", "always_empty": "empty", "always_prints": "prints"}
GUARDED = [*STUBS, "frees", "checks", "may_trap", "delegates"]
WITHOUT_BODY = {**{name: name for name in STUBS}, **ALWAYS, "waits": "empty"}


def stubs_in(image):
    return {name: body for name, body in bodies(image).items() if body in STUBS}


@pytest.mark.parametrize(
    ("toolkit", "image"),
    [
        ("12.0", "sm_70"),
        ("12.0", "compute_52"),
        ("12.9", "sm_72"),
        ("12.9", "sm_87"),
        ("12.9", "sm_89"),
        ("12.9", "sm_90a"),
        ("12.9", "sm_100"),
    ]
    + [("13.2", image) for image in ("sm_75", "sm_88", "sm_110", "sm_121", "compute_90")],
)
def test_each_kind_of_stub(toolkit, image):
    kind = "cubin" if image.startswith("sm") else "ptx"
    assert stubs_in(stub_image(image, "-DHAS_BODY=0", "-lineinfo", kind=kind, toolkit=toolkit)) == WITHOUT_BODY
    with_body = bodies(stub_image(image, "-DHAS_BODY=1", kind=kind, toolkit=toolkit))
    assert with_body == {**dict.fromkeys(GUARDED, "real"), **ALWAYS, "waits": "unclear"}


def test_a_cubin_from_cuda_11(tmp_path):
    ptx = stub_image("compute_75", kind="ptx", toolkit="12.0").read_text().replace(".version 8.0", ".version 7.8")
    (tmp_path / "a.ptx").write_text(ptx)
    assert (
        run([next(part("ptxas-11.8").rglob("ptxas")), "-arch=sm_75", "a.ptx", "-o", "a.cubin"], cwd=tmp_path).status
        == 0
    )
    assert stubs_in(tmp_path / "a.cubin") == WITHOUT_BODY


@pytest.mark.parametrize("image", ["sm_75", "sm_120"])
def test_a_call_to_a_linked_function_is_no_stub(image):
    linked = nvcc("stubs.cubin", "-rdc=true", "-dlink", "-cubin", "-DHAS_BODY=0", PROGRAMS / "stubs.cu", images=image)
    assert "delegates" in bodies(linked)
    assert stubs_in(linked) == WITHOUT_BODY


def test_code_from_before_volta_is_not_read():
    assert set(bodies(stub_image("sm_61", kind="cubin")).values()) == {"unclear"}


@pytest.mark.parametrize("opcode", [0x140, 0x147, 0x17E, 0x1FF])
def test_an_unknown_instruction_means_no_stub(opcode, tmp_path):
    cubin = stub_image("sm_75", kind="cubin").read_bytes()
    set_stack_pointer = struct.pack("<Q", 0x00000A0000017A02)
    assert set_stack_pointer in cubin
    (tmp_path / "a.cubin").write_bytes(cubin.replace(set_stack_pointer, struct.pack("<Q", 0x7000 | opcode)))
    assert {"empty", "traps"}.isdisjoint(stubs_in(tmp_path / "a.cubin"))


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("", "empty"),
        ("// st.global.u32 [%a], 1;\n /* } */ L: ret;", "empty"),
        ("trap; st.global.u32 [%a], 1;", "traps"),
        ("@%p trap; ret;", "unclear"),
        ("@!%p ret; trap;", "unclear"),
        ("frobnicate.b32 %r; ret;", "unclear"),
        ("bra L; L: ret;", "unclear"),
        ("call vprintf_like, (a); ret;", "unclear"),
        ("st.shared::cta.v2.u32 [%a], {%b, %c};", "unclear"),
        (".local .b8 s[8]; st.u32 [%SP], 1; call vprintf, (a);", "unclear"),
        ("st.u32 [%a], 1;", "real"),
        ("{ @%p red.global.add.u32 [%a], 1; } ret;", "real"),
    ],
)
def test_ptx(text, body, tmp_path):
    start = ".version 8.0\n.target sm_80\n"
    (tmp_path / "a.ptx").write_text(
        f"{start}.entry k(.param .u64 p)\n.maxntid 1, 1, 1\n{{\n{text}\n}}\n.entry j() {{ trap; }}"
    )
    assert bodies(tmp_path / "a.ptx") == {"k": body, "j": "traps"}


def test_nvdisasm_agrees_on_each_kind(tmp_path):
    counts = compare_library(stub_image("sm_75,sm_87,sm_120", "-DHAS_BODY=__CUDA_ARCH__==750"), tmp_path, 1 << 20)
    assert set(counts) == {*STUBS, "real", "unclear"}


def test_nvdisasm_agrees_on_pytorch(tmp_path):
    counts = compare_library(part("torch-2.10") / "lib/libtorch_cuda.so", tmp_path, largest=70_000)
    assert all(counts[body] for body in ("real", "empty", "traps")), counts
