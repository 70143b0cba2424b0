"""conda's PyTorch 2.10, with NVIDIA's runtime and libraries."""

import re
from pathlib import Path

import pytest

from support.actions import preload
from support.frameworks import (
    COMPARE,
    CONVOLVE,
    MULTIPLY,
    assert_silent,
    extension_tools,
    named_libraries,
    python_on_gpu,
)
from support.paths import part
from support.run import gpu_environment, run

TORCH = "torch-2.10"


@pytest.mark.parametrize(("gpu", "driver", "arch"), [("8.7", 575, "sm_87"), ("11.0", 595, "sm_110")])
def test_a_comparison(gpu, driver, arch):
    outcome = python_on_gpu(TORCH, COMPARE, gpu, driver, **preload("no_deadline"))
    message = outcome.message
    kernel = "vectorized_elementwise_kernel<..., CompareEqFunctor<long>, ...>"
    assert (outcome.status, message.severity) == (1, "error")
    assert message.headline == f"no kernel image for {arch} in libtorch_cuda.so, kernel vectorized_elementwise_kernel"
    assert message["kernel"] == kernel
    assert message["library"] == f"{part(TORCH)}/lib/libtorch_cuda.so (libtorch 2.10.0, conda)"
    assert message["call"] == "cudaLaunchKernel returned 209 (cudaErrorNoKernelImageForDevice)"
    assert "21751 kernels" in message["also"]
    assert f"is available for execution on the device [{arch}, libtorch_cuda.so, " in outcome.stderr


@pytest.mark.parametrize(("gpu", "driver"), [("8.7", 575), ("11.0", 595)])
def test_a_matrix_product_fails_in_cublas(gpu, driver):
    outcome = python_on_gpu(TORCH, MULTIPLY, gpu, driver)
    assert "CUBLAS_STATUS_" in outcome.stderr
    assert "libcublasLt.so.12" in named_libraries(outcome)


@pytest.mark.parametrize(("ending", "status"), [("os._exit(3)", 3), ("os.abort()", -6), ("{}['key']", 1)])
def test_a_healthy_job_that_fails_opens_no_library(ending, status, tmp_path):
    settings = [f"--env={name}={value}" for name, value in gpu_environment("8.6").items()]
    python = [part(TORCH) / "bin/python", "-c", f"import os; {MULTIPLY}; {CONVOLVE}; os.getppid(); {ending}"]
    outcome = run(["strace", "-o", tmp_path / "trace", "-e", "trace=openat,getppid", *settings, *python], timeout=900)
    _, marker, rest = (tmp_path / "trace").read_text().rpartition("getppid(")
    assert (outcome.status, outcome.messages, marker) == (status, [], "getppid(")
    assert re.findall(r'\.so[.0-9]*"', rest) == []


def test_a_convolution_fails_in_cudnn():
    outcome = python_on_gpu(TORCH, CONVOLVE, "11.0")
    assert "unable to find an engine" in outcome.stderr
    assert "libcublasLt.so.12" in named_libraries(outcome)
    assert any(name.startswith("libcudnn") for name in named_libraries(outcome))


@pytest.mark.parametrize("driver", [575, 595])
def test_silent_on_a_supported_gpu(driver):
    assert_silent(python_on_gpu(TORCH, f"{COMPARE}; {MULTIPLY}; {CONVOLVE}", "8.6", driver))


def test_silent_in_eager_mode_although_thousands_of_loads_fail(tmp_path):
    code = f"{MULTIPLY}; {CONVOLVE}"
    outcome = python_on_gpu(TORCH, code, "8.6", CUDA_MODULE_LOADING="EAGER", CUDA_LOG_FILE=tmp_path / "driver")
    assert_silent(outcome)
    assert len(re.findall(r"Returning 209", (tmp_path / "driver").read_text())) > 3000


def test_an_extension_whose_error_pytorch_raises(tmp_path):
    code = f"""
import ctypes, torch, torch.utils.cpp_extension as extension
sources = [{str(Path(__file__).with_name("unchecked.cu"))!r}]
library = ctypes.CDLL(extension.load("my_ops", sources, build_directory={str(tmp_path)!r}, is_python_module=False))
x = torch.empty(4, device=0)
library.launch()
torch.cuda.synchronize()
torch.relu(x)
"""
    tools = extension_tools() | {"TORCH_CUDA_ARCH_LIST": "7.5"}
    outcome = python_on_gpu(TORCH, code, "8.6", **tools)
    assert f'File "<string>", line {len(code.splitlines())}' in outcome.stderr
    assert (named_libraries(outcome), outcome.message["kernel"]) == (["my_ops.so"], "scale_rows()")
    assert "on the device [sm_86, my_ops.so, scale_rows]" in outcome.stderr
    assert_silent(python_on_gpu(TORCH, code, "7.5", **tools))
