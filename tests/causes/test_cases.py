"""Failures that users have reported, each rebuilt as a small library and run on the real driver."""

import pytest
from causes.libraries import (
    HERE,
    assert_runs,
    driver_without_jit,
    failure,
    fatbin,
    install_torch,
    install_wheel,
    launching,
    loading,
    place,
)

from support.build import cc, nvcc
from support.run import run


def assert_cause_and_fix(finding, cause, *steps):
    """Item N of `steps` lists the phrases that step N of the fix must contain."""
    assert finding["cause"] == cause
    assert len(finding["fix"]) >= len(steps), finding["fix"]
    for step, phrases in zip(finding["fix"], steps, strict=False):
        for phrase in phrases:
            assert phrase in step


@pytest.mark.parametrize(
    ("version", "images", "gpu", "driver", "cause", "steps"),
    [
        pytest.param(
            "2.9.0+cu126", "sm_80,sm_90", "8.7", 575, "jetson", [["JetPack", 'TORCH_CUDA_ARCH_LIST="8.7"']],
            id="a server wheel on an Orin",
        ),
        pytest.param(
            "1.12.1+cu102", "sm_50,sm_60,sm_70", "8.6", 575, "gpu-too-new",
            [["kimgshim fix --gpu 8.6 --driver 12.9 "]],
            id="a CUDA 10.2 wheel on an RTX A4000, with Python 3.12",
        ),
        pytest.param(
            "2.7.1+cu126", "sm_50,sm_60,sm_70,sm_75,sm_80,sm_86,sm_90", "12.0", 595, "gpu-too-new",
            [["torch==2.7.1+cu128", "/cu128"]],
            id="a cu126 wheel on an RTX 5080",
        ),
        pytest.param(
            "2.8.0+cu128", "sm_70,sm_75,sm_80,sm_86,sm_90,sm_100,sm_120", "6.1", 575, "gpu-too-old",
            [["torch==2.8.0+cu126", "/cu126"]],
            id="a cu128 wheel on a GTX 1080",
        ),
        pytest.param(
            "2.9.0+cu128", "sm_80,sm_90,sm_100,sm_120", "11.0", 595, "not-built",
            [["kimgshim fix --gpu 11.0 --driver 13.2 "]],
            id="a cu128 wheel on a Thor",
        ),
    ],
)  # fmt: skip
def test_a_pytorch_wheel(version, images, gpu, driver, cause, steps, tmp_path):
    _, finding = failure(install_torch(tmp_path, version, launching(images)), gpu, driver, tmp_path)
    assert (finding["library"]["package"], finding["library"]["version"]) == ("torch", version)
    assert_cause_and_fix(finding, cause, *steps)


def test_a_cuda_11_wheel_on_a_gt_730(tmp_path):
    library = loading(fatbin(["sm_37", "sm_50", "sm_60", "sm_70", "compute_37"], "11.8"), tmp_path)
    _, finding = failure(install_torch(tmp_path, "1.9.0+cu111", library, "libops.so"), "3.5", 470, tmp_path)
    assert_cause_and_fix(finding, "gpu-too-old", ["from source", "CUDA 11.8 or earlier", 'TORCH_CUDA_ARCH_LIST="3.5"'])


def test_torchvision_is_missing_the_orin_image_that_torch_has(tmp_path):
    torch = install_torch(tmp_path, "2.0.0+cu114", launching("sm_87"))
    assert_runs(torch, "8.7", 575)
    libtorch = cc("libtorch.so", "-shared", "-xc", "/dev/null", "-Wl,-soname,libtorch.so")
    library = launching("sm_53,sm_62,sm_72", f"-Xlinker=--no-as-needed,{libtorch},-rpath,{libtorch.parent}")
    library = install_wheel(tmp_path, "torchvision", "0.15.1", library, "torchvision/_C.so")
    _, finding = failure(library, "8.7", 575, tmp_path)
    assert_cause_and_fix(
        finding,
        "gpu-too-new",
        ["the torchvision build made for your JetPack"],
        ["build torchvision from source", 'TORCH_CUDA_ARCH_LIST="8.7"'],
    )


def test_a_jetson_is_told_its_own_jetpack_release(tmp_path):
    if run(["unshare", "--map-root-user", "--mount", "true"]).status:
        pytest.skip("showing the program a Jetson's /etc needs a mount namespace, which this system forbids")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n")
    in_jetson = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"']
    library = install_torch(tmp_path, "2.9.0+cu126", launching("sm_80,sm_90"))
    _, finding = failure(library, "8.7", 575, tmp_path, wrapper=[*in_jetson, tmp_path / "etc"])
    assert_cause_and_fix(finding, "jetson", ["the PyTorch build made for JetPack 6 (Jetson Linux 36.4.3)"])


@pytest.mark.parametrize(("images", "gpu", "cause"), [("sm_61", "7.5", "gpu-too-new"), ("sm_75", "6.1", "gpu-too-old")])
def test_built_on_one_node_of_a_cluster_and_run_on_another(images, gpu, cause, tmp_path):
    _, finding = failure(place(launching(images), tmp_path / "libops.so"), gpu, 575, tmp_path)
    assert_cause_and_fix(finding, cause, ["rebuild", "6.1 and 7.5", "code=sm_61", "code=sm_75"])


def test_kernels_for_b200_on_a_b300(tmp_path):
    _, finding = failure(launching("sm_80,sm_90a,sm_100a"), "10.3", 595, tmp_path)
    assert_cause_and_fix(finding, "arch-specific", ["code=sm_103a"], ["sm_100f"])


def test_a_hopper_kernel_in_a_library_that_otherwise_runs(tmp_path):
    rest = nvcc("rest.o", HERE / "rest.cu", "-c", "-Xcompiler=-fPIC", images="sm_120")
    _, finding = failure(launching("sm_90a", rest), "12.0", 595, tmp_path)
    assert_cause_and_fix(finding, "gpu-too-new", ["another back end", "a rebuild is unlikely to help"])
    assert len(finding["fix"]) == 1


def test_only_ptx_fits_and_it_is_newer_than_the_driver(tmp_path):
    _, finding = failure(launching("sm_80,compute_80", toolkit="13.2"), "9.0", 590, tmp_path)
    assert_cause_and_fix(finding, "ptx-too-new", ["driver to 595"], ["code=sm_90"])


def test_the_jit_library_is_not_mounted(tmp_path):
    _, finding = failure(launching("compute_80"), "8.6", 595, tmp_path, driver_without_jit(595, tmp_path / "driver"))
    assert_cause_and_fix(finding, "jit-missing", ["libnvidia-ptxjitcompiler (version 595.45.04)"])


def test_a_bf16_kernel_was_compiled_out_of_the_sm_75_image(tmp_path):
    _, finding = failure(launching("sm_75,sm_80", "-DBF16"), "7.5", 595, tmp_path)
    assert_cause_and_fix(finding, "kernel-not-in-image", ["in place of bfloat16"])
