"""The first line and the program's own exception say whose code it is."""

import sys

import pytest
from causes.libraries import install_wheel, launching, place

from support.build import nvcc
from support.driver_api import plain_image
from support.paths import TESTS
from support.run import run_on_gpu

CALL_AND_EXPLAIN = """\
import ctypes, sys
def step():
    library = ctypes.CDLL(sys.argv[1])
    library.cudaGetErrorString.restype = ctypes.c_char_p
    print(library.cudaGetErrorString(library.run()).decode())
step()
"""

FROM_MEMORY = """\
import ctypes, os, sys
descriptor = ctypes.CDLL(None).memfd_create(b"", 0)
os.write(descriptor, open(sys.argv[1], "rb").read())
path = f"/proc/self/fd/{descriptor}"
"""


@pytest.mark.parametrize(
    ("package", "file", "title"),
    [
        ("torchvision", "torchvision/_C.so", "torchvision/_C.so"),
        ("torch_scatter", "torch_scatter/_scatter_cuda.so", "torch_scatter/_scatter_cuda.so"),
        ("flash_attn", "flash_attn_2_cuda.so", "flash_attn_2_cuda.so"),
        ("nvidia_curand_cu12", "nvidia/curand/lib/libcurand.so.10", "libcurand.so.10"),
        (None, "my_project/_C.so", "my_project/_C.so"),
    ],
)
def test_the_package_and_the_python_line(package, file, title, tmp_path):
    library = launching("sm_75")
    path = install_wheel(tmp_path, package, "1.0", library, file) if package else place(library, tmp_path / file)
    (tmp_path / "train.py").write_text(CALL_AND_EXPLAIN)
    outcome = run_on_gpu([sys.executable, tmp_path / "train.py", path], "8.6")
    assert outcome.message.headline == f"no kernel image for sm_86 in {title}, kernel scale"
    assert outcome.stdout.endswith(f" [sm_86, {title}, scale]\n")
    assert outcome.message["python"] == f"{tmp_path}/train.py:5, in step"


def test_a_library_that_was_opened_from_memory():
    flags = ["-Xlinker=-soname=libplugin.so.2"]
    library = nvcc("libops.so", TESTS / "causes/ops.cu", *flags, images="sm_75", runtime="shared")
    message = run_on_gpu([sys.executable, "-c", f"{FROM_MEMORY}ctypes.CDLL(path).run()", library], "8.6").message
    assert message.headline == "no kernel image for sm_86 in libplugin.so.2, kernel scale"
    assert message["also"][0].isdigit()


def test_an_image_that_was_loaded_through_a_descriptor(tmp_path):
    (tmp_path / "engine.py").write_text(f"""{FROM_MEMORY}
cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0), cuda.cuCtxSetCurrent(handle)
cuda.cuModuleLoad(ctypes.byref(handle), path.encode())
""")
    message = run_on_gpu([sys.executable, tmp_path / "engine.py", plain_image("sm_75")], "8.6").message
    assert message.headline == "no kernel image for sm_86 in run-time code loaded by engine.py, kernel plain"
