"""Every kind of file that NVIDIA's compiler makes."""

import gzip
import shutil
import subprocess
from pathlib import Path

import pytest

from support import archives
from support.build import nvcc
from support.check import check, checked_files, cuobjdump_images, verdicts
from support.run import run_on_gpu

KERNEL = Path(__file__).with_name("kernel.cu")


def object_file(name, images, *flags):
    return nvcc(f"{name}.o", "-c", "-Xcompiler=-fPIC", f"-DNAME={name}", *flags, KERNEL, images=images)


def fresh():
    return object_file("fresh", "sm_86,sm_90", "-DPROGRAM")


def stale():
    return object_file("stale", "sm_75")


def static_archive(*objects):
    subprocess.run(["ar", "rcs", "libk.a", *objects], check=True)
    return Path("libk.a")


def device_code(name, *flags, **options):
    return nvcc(name, "-DNAME=fresh", *flags, KERNEL, **options)


KINDS = {
    "object": fresh,
    "shared library": lambda: nvcc("libk.so", fresh()),
    "executable": lambda: nvcc("program", fresh()),
    "static archive": lambda: static_archive(fresh()),
    "device-linked": lambda: nvcc("librdc.so", object_file("part", "sm_86", "-rdc=true"), images="sm_86"),
    "fatbin": lambda: device_code("k.fatbin", "-fatbin", "-Xfatbin=-compress-all", images="sm_86"),
    "zstd fatbin": lambda: device_code("k.fatbin", "-fatbin", "--compress-mode=size", images="sm_86", toolkit="13.2"),
    "cubin": lambda: device_code("k.cubin", "-cubin", images="sm_86"),
    "cubin of CUDA 13": lambda: device_code("k.cubin", "-cubin", images="sm_86", toolkit="13.2"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_judged_alike_on_disk_and_streamed(kind):
    path = KINDS[kind]()
    Path("compressed.tar.gz").write_bytes(gzip.compress(archives.tar({path.name: path.read_bytes()}), 1))
    files = checked_files("--gpu=8.6,7.5", "--kernels", path, "compressed.tar.gz", status=1)
    assert list(verdicts(files, "sm_86").values()) == ["native", "native"]
    for file in files.values():
        result = file["verdicts"]["sm_75"]
        assert (result["verdict"], result["cause"], result["kernels_lacking"]) == ("missing", "gpu-too-old", 1)
        assert result["kernels"][0]["name"] in ("fresh(float*)", "part(float*)")


@pytest.mark.parametrize("kind", ["object", "shared library", "static archive", "device-linked", "fatbin"])
def test_listing_equals_cuobjdumps(kind):
    path = KINDS[kind]()
    assert set(checked_files(path, status=0)[str(path)]["images"]) == cuobjdump_images(path) != set()


def test_ptx_needs_a_driver_that_knows_its_version():
    ptx = device_code("k.ptx", "-ptx", images="compute_80")
    assert verdicts(checked_files("--gpu=12.0", "--driver=575", ptx, status=0), "sm_120") == {str(ptx): "jit"}
    result = checked_files("--gpu=8.6", "--driver=535", ptx, status=1)[str(ptx)]["verdicts"]["sm_86"]
    assert result["cause"] == "ptx-too-new"


def test_machine_code_of_cuda_13_needs_its_driver():
    cubin = KINDS["cubin of CUDA 13"]()
    result = checked_files("--gpu=8.6", "--driver=535", cubin, status=1)[str(cubin)]["verdicts"]["sm_86"]
    assert result["cause"] == "driver-too-old"


def test_one_stale_object_fails_a_library():
    outcome = check("--gpu=8.6", nvcc("libmixed.so", fresh(), stale()))
    assert outcome.status == 1
    assert "  verdict: partial: 1 of 2 kernels cannot load\n  kernels: stale\n" in outcome.stdout
    assert "  has:     machine code for sm_75; no PTX\n" in outcome.stdout


def test_the_stale_member_of_a_static_archive_is_named():
    long_name = shutil.copy(stale(), "a_name_too_long_for_its_header.o")
    outcome = check("--gpu=8.6", static_archive(fresh(), long_name))
    assert outcome.status == 1
    assert f"  object:  {long_name}\n" in outcome.stdout


def test_the_kernel_free_module_of_the_link_step_does_not_count():
    """nvcc's link step adds a module without kernels for its default architecture, sm_52."""
    library = KINDS["shared library"]()
    assert "sm_52" in cuobjdump_images(library)
    assert verdicts(checked_files("--gpu=5.2", library, status=1), "sm_52") == {str(library): "missing"}


def test_a_file_of_debugging_information_has_no_code():
    subprocess.run(["objcopy", "--only-keep-debug", KINDS["shared library"](), "libk.debug"], check=True)
    assert checked_files("--gpu=7.5", "libk.debug", status=0) == {}


@pytest.mark.parametrize("gpu", ["7.5", "8.0", "8.6", "8.7", "8.9", "9.0", "12.0"])
@pytest.mark.parametrize("driver", [575, 595])
def test_the_status_is_that_of_the_program_on_nvidias_driver(gpu, driver):
    program = KINDS["executable"]()
    ran = run_on_gpu([program], gpu, driver, shim=False)
    assert check("--gpu", gpu, "--driver", str(driver), program).status == ran.status


def test_the_fixes_are_worded_as_the_shims():
    program = KINDS["executable"]()
    message = run_on_gpu([program], "12.0", 575).message
    result = checked_files("--gpu=12.0", "--driver=575", program, status=1)[str(program)]["verdicts"]["sm_120"]
    assert (result["why"], result["fix"]) == (message["why"], message["fix"].split("\n"))


def test_the_parts_of_a_device_linked_library_need_their_toolkits_driver_too():
    path = KINDS["device-linked"]()
    assert [check("--gpu=8.6", "--driver", driver, path).status for driver in ("525", "470")] == [0, 1]
