"""The simulated NVML, through NVIDIA's own Python bindings, and the simulated nvidia-smi."""

import re
import subprocess
import textwrap

import pytest

from support.paths import NVML, driver_directory, part
from support.run import run, run_on_gpu

PRELUDE = """
import ctypes
from pynvml import *

def error_of(function, *arguments):
    try:
        function(*arguments)
    except NVMLError as error:
        return error.value
"""
START = "nvmlInit(); gpus = [nvmlDeviceGetHandleByIndex(i) for i in range(nvmlDeviceGetCount())]\n"


def python(code, gpus="7.5,12.0:Any name", driver=595, start=START, **env):
    command = [part("nvml-python") / "bin/python", "-c", PRELUDE + start + textwrap.dedent(code)]
    outcome = run_on_gpu(command, gpus, driver, env={"LD_LIBRARY_PATH": f"{NVML}:{driver_directory(driver)}", **env})
    assert (outcome.status, outcome.stderr) == (0, "")
    return outcome.stdout


@pytest.mark.parametrize(
    ("driver", "gpus", "versions"),
    [
        (595, "7.5,12.0:Any name,11.0", "595.45.04 13020 13.595.45.04"),
        (575, "6.1,11.0", "575.57.08 12090 12.575.57.08"),
        (535, "8.9", "535."),
    ],
)
def test_it_agrees_with_the_real_driver(driver, gpus, versions):
    code = """
    print(nvmlSystemGetDriverVersion(), nvmlSystemGetCudaDriverVersion_v2(), nvmlSystemGetNVMLVersion())
    cuda = ctypes.CDLL("libcuda.so.1")
    number, text = ctypes.c_int(), ctypes.create_string_buffer(96)
    assert cuda.cuInit(0) == cuda.cuDeviceGetCount(ctypes.byref(number)) == 0 and number.value == len(gpus)

    def attribute(which, index):
        assert cuda.cuDeviceGetAttribute(ctypes.byref(number), which, index) == 0
        return number.value

    for index, gpu in enumerate(gpus):
        assert nvmlDeviceGetCudaComputeCapability(gpu) == (attribute(75, index), attribute(76, index))
        assert nvmlDeviceGetComputeMode(gpu) == attribute(20, index)
        assert cuda.cuDeviceGetName(text, 96, index) == 0 and text.value.decode() == nvmlDeviceGetName(gpu)
        assert cuda.cuDeviceGetUuid(text, index) == 0
        assert nvmlDeviceGetUUID(gpu).replace("-", "") == "GPU" + text.raw[:16].hex()
        assert nvmlDeviceGetIndex(nvmlDeviceGetHandleByUUID(nvmlDeviceGetUUID(gpu))) == index
        assert cuda.cuDeviceGetPCIBusId(text, 96, index) == 0
        assert nvmlDeviceGetIndex(nvmlDeviceGetHandleByPciBusId(text.value)) == index
        assert nvmlDeviceGetPciInfo(gpu).busId == "0000" + text.value.decode()
        total = ctypes.c_size_t()
        assert cuda.cuDeviceTotalMem_v2(ctypes.byref(total), index) == 0
        assert nvmlDeviceGetMemoryInfo(gpu).total == total.value
    """
    assert python(code, gpus, driver).startswith(versions)


def test_used_memory_follows_allocations():
    code = """
    cuda, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuInit(0) == cuda.cuCtxCreate_v2(ctypes.byref(handle), 0, 0) == 0
    before = nvmlDeviceGetMemoryInfo(gpus[0])
    assert cuda.cuMemAlloc_v2(ctypes.byref(handle), ctypes.c_size_t(1 << 30)) == 0
    after = nvmlDeviceGetMemoryInfo(gpus[0], nvmlMemory_v2)
    print(after.used - before.used, before.free - after.free, nvmlDeviceGetMemoryInfo(gpus[1]).used)
    """
    assert python(code) == f"{1 << 30} {1 << 30} 0\n"


def test_architectures():
    code = """
    names = "PASCAL VOLTA TURING AMPERE ADA HOPPER BLACKWELL BLACKWELL".split()
    print([nvmlDeviceGetArchitecture(gpu) for gpu in gpus] == [globals()["NVML_DEVICE_ARCH_" + n] for n in names])
    """
    assert python(code, "6.1,7.0,7.5,8.7,8.9,9.0,10.0,12.1") == "True\n"


def test_what_it_cannot_know_is_not_supported():
    code = """
    gpu = gpus[0]
    print({
        error_of(nvmlDeviceGetTemperature, gpu, 0), error_of(nvmlDeviceGetPowerUsage, gpu),
        error_of(nvmlDeviceGetUtilizationRates, gpu), error_of(nvmlDeviceGetMaxClockInfo, gpu, 0),
        error_of(nvmlDeviceGetSerial, gpu), error_of(nvmlDeviceGetMigMode, gpu),
        error_of(nvmlDeviceGetNvLinkState, gpu, 0), error_of(nvmlDeviceGetComputeRunningProcesses, gpu),
        nvmlDeviceGetFieldValues(gpu, [NVML_FI_DEV_NVLINK_LINK_COUNT, NVML_FI_DEV_MEMORY_TEMP])[1].nvmlReturn,
    } == {NVML_ERROR_NOT_SUPPORTED})
    print(nvmlDeviceGetP2PStatus(*gpus, NVML_P2P_CAPS_INDEX_NVLINK) == NVML_P2P_STATUS_NOT_SUPPORTED)
    """
    assert python(code) == "True\nTrue\n"


def test_misuse_gets_nvmls_errors():
    code = """
    assert error_of(nvmlDeviceGetHandleByIndex, 2) == error_of(nvmlDeviceGetName, None) == NVML_ERROR_INVALID_ARGUMENT
    assert error_of(nvmlDeviceGetHandleByPciBusId, "0000:01:02.0") == NVML_ERROR_NOT_FOUND
    assert error_of(nvmlDeviceGetHandleByUUID, "GPU-1") == NVML_ERROR_NOT_FOUND
    short = ctypes.create_string_buffer(b"x" * 9)
    assert ctypes.CDLL("libnvidia-ml.so.1").nvmlDeviceGetName(gpus[0], short, 8) == NVML_ERROR_INSUFFICIENT_SIZE
    assert short.raw[8:9] == b"x"
    nvmlInit(); nvmlShutdown()
    print(nvmlDeviceGetCount())
    nvmlShutdown()
    assert error_of(nvmlDeviceGetCount) == error_of(nvmlDeviceGetPowerUsage, gpus[0]) == NVML_ERROR_UNINITIALIZED
    """
    assert python(code) == "2\n"


def test_without_the_simulator_there_is_no_driver():
    assert python("print(error_of(nvmlInit) == NVML_ERROR_DRIVER_NOT_LOADED)", start="", LD_PRELOAD="") == "True\n"


def test_a_child_of_fork_can_start_cuda_after_its_parent_used_nvml():
    code = """
    import os
    nvmlSystemGetDriverVersion(), nvmlSystemGetCudaDriverVersion()
    if os.fork() == 0:
        os._exit(ctypes.CDLL("libcuda.so.1").cuInit(0))
    print(os.wait()[1])
    """
    assert python(code) == "0\n"


def exported(library):
    listing = subprocess.run(["nm", "-D", "--defined-only", library], check=True, capture_output=True, text=True)
    return set(re.findall(r" T (\w+)", listing.stdout))


def test_every_function_of_nvml_exists_and_nothing_else():
    bindings = next(part("nvml-python").rglob("pynvml.py")).read_text()
    wanted = set(re.findall(r'_nvmlGetFunctionPointer\("(\w+)', bindings))
    wanted |= exported(part("nvml-13.2") / "lib/stubs/libnvidia-ml.so")
    assert len(wanted) > 400
    assert exported(NVML / "libnvidia-ml.so.1") == {name for name in wanted if name.startswith("nvml")}


def smi(*arguments):
    return run_on_gpu([NVML / "nvidia-smi", *arguments], "7.5,12.0:Any name", 590)


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (
            "--query-gpu=name,compute_cap,driver_version --format=csv",
            "name, compute_cap, driver_version\nTesla T4, 7.5, 590.48.01\nAny name, 12.0, 590.48.01\n",
        ),
        ("--format=csv,noheader --query-gpu compute_cap", "7.5\n12.0\n"),
        ("--query-gpu=gpu_name,memory.total --format=csv -i 1", "name, memory.total [MiB]\nAny name, 16384 MiB\n"),
        ("--query-gpu=index,count,memory.free --format=csv,noheader,nounits --id=1,0", "1, 2, 16384\n0, 2, 16384\n"),
        ("--query-gpu=pci.bus_id,power.draw --format=csv,noheader -i 02:00.0", "00000000:02:00.0, [Not Supported]\n"),
        ("-L -i 0", "GPU 0: Tesla T4 (UUID: GPU-73696d67-7075-0000-0000-000000000001)\n"),
    ],
)
def test_nvidia_smi_queries(arguments, output):
    outcome = smi(*arguments.split())
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, output, "")


def test_nvidia_smi_has_the_labels_that_installers_search_for():
    assert re.search(r"Driver Version: 590\.48\.01 +CUDA Version: 13\.1 ", smi().stdout)
    assert re.search(r"(?m)^CUDA Version +: 13\.1$", smi("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "status", "error"),
    [
        ("--query-gpu=nmae", 2, 'no field "nmae"'),
        ("--query-gpu=name --format=xml", 2, "--format takes csv"),
        ("-L -i 2", 6, 'no GPU has the index, UUID or bus id "2"'),
        ("topo -m", 3, "not supported"),
        ("-q", 3, "not supported"),
    ],
)
def test_nvidia_smi_refuses_what_it_cannot_answer(arguments, status, error):
    outcome = smi(*arguments.split())
    assert (outcome.status, outcome.stdout) == (status, "")
    assert error in outcome.stderr


def test_nvidia_smi_without_the_simulator():
    outcome = run([NVML / "nvidia-smi"])
    assert (outcome.status, outcome.stdout) == (9, "")
    assert "libsimgpu.so is not in LD_PRELOAD" in outcome.stderr
