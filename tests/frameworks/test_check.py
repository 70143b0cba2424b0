"""`kimgshim check` on conda's PyTorch 2.10 and CuPy 14, and beside cuobjdump on their libraries."""

import re
import subprocess

import pytest

from support.check import (
    architectures_of_pytorch,
    check,
    checked_files,
    cuobjdump,
    cuobjdump_images,
    file_named,
    measured,
)
from support.paths import KIMGSHIM, part


def real_library(name):
    return (part("torch-2.10") / "lib" / name).resolve()


@pytest.mark.parametrize("driver", [[], ["--driver=575"]])
def test_a_healthy_environment_passes_on_every_gpu_that_pytorch_supports(driver):
    supported = architectures_of_pytorch(part("torch-2.10"))
    assert {"sm_50", "sm_86", "sm_120"} <= set(supported)
    gpus = [*supported, "sm_61", "sm_89", "sm_103", "sm_121"]
    files = checked_files("--gpu", ",".join(gpus), *driver, part("torch-2.10"), status=0)
    torch = file_named(files, "libtorch_cuda.so")
    assert (torch["package"], torch["version"]) == ("libtorch", "2.10.0")
    assert {gpu: result["verdict"] for gpu, result in torch["verdicts"].items()} == dict.fromkeys(gpus, "native")


def test_the_whole_environment_takes_little_memory():
    outcome, peak = measured([KIMGSHIM, "check", "--gpu=8.6", part("torch-2.10")])
    assert outcome.status == 0
    assert peak < 64_000_000


def test_a_jetson_under_an_older_driver_fails_with_advice():
    outcome = check("--gpu=Orin", "--driver=575", real_library("libtorch_cuda.so"))
    assert outcome.status == 1
    assert "(libtorch 2.10.0, conda)" in outcome.stdout
    assert "  cause:   jetson\n" in outcome.stdout
    assert "JetPack" in outcome.stdout


def test_cupy_passes_until_the_gpu_is_older_than_its_toolkit():
    checked_files("--gpu=7.5,8.0,8.6,8.9,9.0,10.0,12.0", part("cupy-14"), status=0)
    cub = file_named(checked_files("--gpu=7.0", part("cupy-14"), status=1), "cub.")
    assert (cub["package"], cub["verdicts"]["sm_70"]["cause"]) == ("cupy-core", "gpu-too-old")


@pytest.mark.parametrize("name", ["libcurand.so.10", "libcudnn_cnn.so.9", "libcublas.so.12", "libcufile.so.0"])
def test_the_listing_equals_cuobjdumps(name):
    path = real_library(name)
    assert set(checked_files(path, status=0)[str(path)]["images"]) == cuobjdump_images(path)


def test_the_kernels_equal_cuobjdumps():
    path = real_library("libcurand.so.10")
    listed = re.findall(r"STO_ENTRY +(\S+)", cuobjdump("--dump-elf-symbols", "--gpu-architecture=sm_80", path))
    ours = checked_files("--gpu=3.5", "--kernels", path, status=1)[str(path)]["verdicts"]["sm_35"]["kernels"]
    assert len(listed) > 100
    assert sorted(kernel["mangled"] for kernel in ours) == sorted(listed)


def test_cuffts_kernels_are_found_although_cuobjdump_sees_none():
    path = real_library("libcufft.so.11")
    assert "STO_ENTRY" not in cuobjdump("--dump-elf-symbols", path)
    results = checked_files("--gpu=8.6,3.5", path, status=1)[str(path)]["verdicts"]
    assert (results["sm_86"]["verdict"], results["sm_35"]["verdict"]) == ("native", "missing")


@pytest.mark.parametrize("name", ["libcurand.so.10", "libcufft.so.11", "libnccl.so.2"])
def test_a_streamed_library_gets_the_same_result_as_on_disk(name):
    path, gpus = real_library(name), "--gpu=3.5,8.6,8.7,12.0"
    on_disk = checked_files(gpus, "--driver=575", path, status=1)[str(path)]
    with subprocess.Popen(["tar", "-cC", path.parent, path.name], stdout=subprocess.PIPE) as tar:
        (streamed,) = checked_files(gpus, "--driver=575", "-", stdin=tar.stdout, status=1).values()

    def facts(file):
        return file["images"], [(result["verdict"], result["cause"]) for result in file["verdicts"].values()]

    assert facts(streamed) == facts(on_disk)
