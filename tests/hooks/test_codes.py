"""Missing device code that CUDA reports with other error codes, and the same codes when they have other causes."""

import re
import shutil
import sys

import pytest

from support.build import nvcc
from support.driver_api import driver_routes, plain_image
from support.paths import TESTS, driver_directory
from support.run import run_on_gpu, run_unchanged
from support.runtimes import SHARED, SHARED_12, SHARED_13, STATIC_11, STATIC_12

LOADERS = ["cuModuleLoad", "cuModuleLoadData", "cuLibraryLoadData"]


@pytest.fixture(scope="module")
def driver_without_jit(tmp_path_factory):
    """A directory with libcuda but without its PTX compiler."""
    directory, libcuda = tmp_path_factory.mktemp("driver"), (driver_directory(595) / "libcuda.so.1").resolve()
    shutil.copy(libcuda, directory)
    (directory / "libcuda.so.1").symlink_to(libcuda.name)
    return directory


def load(loader, image, *kernel, driver=595, **env):
    return run_unchanged([*driver_routes(), loader, image, *kernel], "8.6", driver, env)


def code_of(outcome):
    return int(outcome.message["call"].split(" returned ")[1].split()[0])


@pytest.mark.parametrize("loader", LOADERS)
class TestTheDriversCodes:
    def test_200_not_an_image(self, loader, tmp_path):
        (tmp_path / "notes").write_text("These are not the bytes of a kernel.\n")
        outcome = load(loader, tmp_path / "notes")
        assert code_of(outcome) == 200
        assert outcome.message["why"] == "the bytes are not a fatbin, a cubin or PTX"

    def test_218_ptx_for_a_newer_gpu(self, loader):
        outcome = load(loader, plain_image("compute_90", kind="ptx"))
        assert (code_of(outcome), outcome.message["has"]) == (218, "PTX for compute_90")

    def test_221_no_compiler(self, loader, driver_without_jit):
        outcome = load(loader, plain_image("compute_80"), LD_LIBRARY_PATH=driver_without_jit)
        assert code_of(outcome) == 221
        assert "libnvidia-ptxjitcompiler" in outcome.message["why"]

    def test_222_ptx_too_new(self, loader):
        outcome = load(loader, plain_image("compute_80", toolkit="13.2"), driver=575)
        assert code_of(outcome) == 222
        assert "CUDA 13.2" in outcome.message["why"]

    def test_223_compiling_is_forbidden(self, loader):
        outcome = load(loader, plain_image("compute_80"), CUDA_DISABLE_PTX_JIT="1")
        assert code_of(outcome) == 223
        assert "CUDA_DISABLE_PTX_JIT" in outcome.message["why"]

    def test_500_for_an_optional_name_is_silent(self, loader):
        outcome = load(loader, plain_image("sm_86,sm_90"), "optional")
        assert outcome.stdout.endswith(" 500\n")
        assert outcome.stderr == ""


def test_500_for_a_kernel_that_was_compiled_out():
    outcome = load("cuModuleLoad", plain_image("sm_86,sm_90"), "hopper_only")
    assert (code_of(outcome), outcome.message["kernel"]) == (500, "hopper_only")
    assert "compiled out" in outcome.message["why"]


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    ("images", "kind"), [("compute_86", "ptx"), ("sm_86", "cubin"), ("sm_86,compute_86", "fatbin")]
)
@pytest.mark.parametrize("name", ["misspelt", "hopper_only"])
def test_500_for_a_name_that_no_image_has_is_silent(loader, images, kind, name):
    """Code for one GPU does not show whether the name is misspelt or compiled out."""
    command = [*driver_routes(), loader, plain_image(images, kind=kind), name]
    outcome = run_unchanged(command, "8.6", env={"PRINT_TEXT": "1"})
    assert "named symbol not found" in outcome.stdout
    assert outcome.stderr == ""


def test_500_for_want_of_extern_c_is_silent():
    image = nvcc("ops.cubin", "-cubin", TESTS / "causes/ops.cu", images="sm_86")
    assert load("cuModuleLoad", image, "scale", PRINT_TEXT="1").stderr == ""


def test_300_from_an_old_driver():
    outcome = load("cuModuleLoadData", plain_image("sm_75", kind="cubin", toolkit="12.0"), driver=535)
    assert (code_of(outcome), outcome.message["has"]) == (300, "machine code for sm_75; no PTX")


@pytest.mark.parametrize(
    ("images", "code", "library"), [("sm_80", 221, "libnvidia-gpucomp"), ("compute_80", 209, "libnvidia-tileiras")]
)
def test_a_tile_kernel_without_the_drivers_library(images, code, library):
    program = nvcc("tile", "-std=c++20", "--enable-tile", TESTS / "check/tile.cu", images=images, toolkit="13.5")
    outcome = run_unchanged([program], "8.0")
    assert code_of(outcome) == code
    assert library in outcome.message["why"]
    assert re.fullmatch(rf"(mount|install) .* {library} \(version 595.45.04\) beside \S+", outcome.message["fix"])


@pytest.mark.parametrize("form", ["cuCtxCreate_v2", "cuCtxCreate_v3", "cuCtxCreate_v4"])
def test_each_way_to_create_a_context_counts_as_using_the_gpu(form):
    """Without a context, the first GPU would be meant, and the library has code for that one."""
    arguments = {"2": "0, 1", "3": "None, 0, 0, 1", "4": "None, 0, 1"}[form[-1]]
    code = f"""import ctypes as c, sys
assert c.CDLL(sys.argv[1]).refuse() == 8
sys.exit(c.CDLL("libcuda.so.1").{form}(c.byref(c.c_void_p()), {arguments}) or 1)"""
    library = STATIC_12.build("libhiding.so", TESTS / "hooks/programs/hiding.cu", images="sm_75")
    outcome = run_unchanged([sys.executable, "-c", code, library], "7.5,8.6")
    assert (outcome.status, outcome.message.headline) == (1, "no kernel image for sm_86 in libhiding.so (suspected)")


def test_a_missing_file_prints_nothing(tmp_path):
    outcome = load("cuModuleLoad", tmp_path / "absent.cubin")
    assert (outcome.status, outcome.stderr) == (1, "")


@pytest.mark.parametrize(
    ("code", "runtime", "route", "mode"),
    [
        (1, SHARED_13, "graph-node", "LAZY"),
        (13, SHARED_12, "symbol", "EAGER"),
        (98, SHARED[2], "graph-node", "EAGER"),
        (400, SHARED_12, "chevrons", "EAGER"),
        (400, STATIC_12, "chevrons", "EAGER"),
    ],
    ids=str,
)
def test_the_runtimes_codes(code, runtime, route, mode):
    outcome = run_on_gpu([runtime.routes(), route], "8.6", env={"CUDA_MODULE_LOADING": mode})
    assert f"returned {code}," in outcome.stdout
    assert outcome.messages[-1].severity == "error"
    assert f" returned {code} " in outcome.messages[-1]["call"]


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_12], ids=str)
def test_the_same_codes_from_misuse_are_silent(runtime):
    outcome = run_unchanged([runtime.routes(), "misuse"], "7.5", env={"PRINT_TEXT": "1"})
    assert (outcome.status, outcome.stderr) == (1, "")
    assert {"1", "13"} <= set(outcome.stdout.splitlines()[0].split())


def compiling(runtime, mode, **env):
    command = [runtime.routes(images="compute_75"), "chevrons"]
    return run_unchanged(command, "8.6", env={"CUDA_MODULE_LOADING": mode} | env)


@pytest.mark.parametrize("code", [221, 223])
def test_a_failed_compilation_is_detected_in_the_drivers_log(code, driver_without_jit):
    obstacle = {"LD_LIBRARY_PATH": driver_without_jit} if code == 221 else {"CUDA_DISABLE_PTX_JIT": "1"}
    outcome = compiling(STATIC_11, "LAZY", **obstacle)
    assert f"returned {code}" in outcome.stdout
    assert f"such code gives {code}" in outcome.message["call"]


@pytest.mark.parametrize("runtime", [SHARED_12, STATIC_12], ids=str)
def test_999_from_creating_the_context(runtime, driver_without_jit):
    message = compiling(runtime, "EAGER", LD_LIBRARY_PATH=driver_without_jit).message
    assert message.headline.endswith("in routes (suspected)")
    assert message["call"].startswith("cuDevicePrimaryCtxRetain returned 999")
    assert "libnvidia-ptxjitcompiler" in message["why"]


@pytest.mark.parametrize("runtime", SHARED[:2], ids=str)
def test_an_old_runtime_fails_at_a_call_that_has_no_kernel(runtime):
    outcome = compiling(runtime, "EAGER", CUDA_DISABLE_PTX_JIT="1")
    assert "did not start: 223" in outcome.stdout
    assert outcome.message.headline.endswith("in routes (suspected)")
    assert outcome.message["call"].startswith("a call to the runtime returned 223")
    assert "CUDA_DISABLE_PTX_JIT" in outcome.message["why"]


CORRUPTIONS = {
    "magic": (0, b"\0", "not a fatbin"),
    "version": (4, b"\x09", "cannot read"),
    "kind of image": (16, b"\x77", "cannot read"),
    "payload": (16 + 64, bytes(64), "damaged"),
}


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("part", CORRUPTIONS)
def test_a_corrupt_or_unknown_fatbin_is_reported_as_such(part, loader, tmp_path):
    image, (offset, junk, words) = bytearray(plain_image("sm_86").read_bytes()), CORRUPTIONS[part]
    image[offset : offset + len(junk)] = junk
    (tmp_path / "corrupt").write_bytes(image)
    assert words in load(loader, tmp_path / "corrupt").message["why"]
