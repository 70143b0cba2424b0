"""An image that the driver has accepted may be cut short, and its file may change before anything fails."""

import shutil
import sys

import pytest

from support.actions import PROGRAMS
from support.driver_api import driver_program, plain_image
from support.run import run_on_gpu, run_unchanged

START = """
import ctypes, os, sys, time
cu, context, handle, kernel = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
assert not (cu.cuInit(0) or cu.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or cu.cuCtxSetCurrent(context))
"""


@pytest.mark.parametrize("loader", ["module", "library"])
@pytest.mark.parametrize(
    ("images", "kind", "change"),
    [("sm_86", "cubin", 0), ("sm_80,sm_86", "fatbin", 0), ("compute_80", "ptx", 1)],
)
def test_an_image_that_ends_at_an_unreadable_page(images, kind, change, loader):
    image = plain_image(images, kind=kind)
    command = [driver_program("page_end", PROGRAMS / "page_end.c"), loader, image, str(image.stat().st_size + change)]
    outcome = run_unchanged(command, "8.6")
    assert (outcome.stdout, outcome.stderr) == ("returned 0\n", "")


@pytest.mark.parametrize("gpus", ["8.6", "8.6,9.0"])
def test_a_fatbin_that_is_cut_in_an_image_that_the_driver_does_not_need(gpus):
    image = plain_image("sm_86,sm_90")
    size = image.read_bytes().rindex(b"\x7fELF") + 100
    command = [driver_program("page_end", PROGRAMS / "page_end.c"), "module", image, str(size)]
    assert run_unchanged(command, gpus).stdout == "returned 0\n"


def test_a_cubin_of_which_the_driver_reads_only_the_header():
    command = [driver_program("page_end", PROGRAMS / "page_end.c"), "library", plain_image("sm_90", kind="cubin"), "64"]
    assert run_unchanged(command, "8.6").stdout == "returned 0\n"


@pytest.mark.parametrize("change", ["os.remove(sys.argv[1])", "os.replace(sys.argv[2], sys.argv[1])"])
def test_a_file_that_has_changed_since_its_load_is_not_described(change, tmp_path):
    loaded, other = (shutil.copy(plain_image(images), tmp_path / images) for images in ("sm_75", "sm_90"))
    code = f"""{START}
assert not cu.cuLibraryLoadFromFile(ctypes.byref(handle), sys.argv[1].encode(), None, None, 0, None, None, 0)
time.sleep(0.05)  # a file's times are only as exact as the kernel's tick
{change}
print(cu.cuLibraryGetKernel(ctypes.byref(kernel), handle, b"plain"))"""
    outcome = run_on_gpu([sys.executable, "-c", code, loaded, other], "8.6")
    assert outcome.stdout == "209\n"
    assert outcome.message["library"].startswith(str(loaded))
    assert (outcome.message["kernel"], outcome.message["why"]) == ("plain", "unknown, since no image could be read")


@pytest.mark.parametrize("same_name", [False, True])
def test_a_relative_path_after_a_change_of_directory(same_name, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.copy(plain_image("sm_75"), tmp_path / "k.fatbin")
    shutil.copy(plain_image("sm_90"), tmp_path / "other" / ("k.fatbin" if same_name else "unrelated"))
    code = f"""{START}
assert not cu.cuLibraryLoadFromFile(ctypes.byref(handle), b"k.fatbin", None, None, 0, None, None, 0)
os.chdir("other")
cu.cuLibraryGetKernel(ctypes.byref(kernel), handle, b"plain")"""
    message = run_on_gpu([sys.executable, "-c", code], "8.6", cwd=tmp_path).message
    assert message["library"].startswith("unknown" if same_name else str(tmp_path / "k.fatbin"))
    assert message["has"].startswith("unknown" if same_name else "machine code for sm_75")


def test_a_dropped_link_input_whose_file_is_removed(tmp_path):
    code = f"""{START}
link, linked = ctypes.c_void_p(), ctypes.c_void_p()
assert not cu.cuLinkCreate_v2(0, None, None, ctypes.byref(link))
assert not cu.cuLinkAddFile_v2(link, 2, sys.argv[1].encode(), 0, None, None)
os.remove(sys.argv[1])
assert not cu.cuLinkComplete(link, ctypes.byref(linked), ctypes.byref(ctypes.c_size_t()))
assert not cu.cuModuleLoadData(ctypes.byref(handle), linked)
cu.cuModuleGetFunction(ctypes.byref(kernel), handle, b"plain")"""
    image = shutil.copy(plain_image("sm_75", "-rdc=true"), tmp_path)
    message = run_on_gpu([sys.executable, "-c", code, image], "8.6").message
    assert (message["library"].split(",")[0], message["has"]) == (image, "machine code for sm_75; no PTX")


@pytest.mark.parametrize(("before", "after"), [("1", "0"), ("0", "1")])
def test_cudas_variables_count_as_the_driver_read_them(before, after):
    code = f"""{START}
os.environ["CUDA_DISABLE_PTX_JIT"] = "{after}"
print({{cu.cuModuleLoad(ctypes.byref(handle), path.encode()) for path in sys.argv[1:] * 5}})"""
    image = plain_image("compute_75" if before == "1" else "compute_90")
    outcome = run_on_gpu([sys.executable, "-c", code, image], "8.6", env={"CUDA_DISABLE_PTX_JIT": before})
    assert outcome.stdout == ("{223}\n" if before == "1" else "{209}\n")
    assert ("CUDA_DISABLE_PTX_JIT" in outcome.message["fix"]) == (before == "1")
