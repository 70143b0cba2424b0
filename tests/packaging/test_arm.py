"""The aarch64 release under qemu-user, with the Arm builds of NVIDIA's driver and runtime on the simulated GPU."""

import json
import re
import shutil
import sys

import pytest

from support.build import compiled
from support.paths import BUILD, ROOT, TESTS, part
from support.release import (
    LOOKUP_RESULTS,
    assert_explained,
    cross_cc,
    cuda_program,
    lookup_command,
    output_of,
    release,
    sysroot,
    tool,
)
from support.run import run

ARCH = "aarch64"
HERE = TESTS / "packaging"
each_glibc = pytest.mark.parametrize("glibc", ["2.17", "2.36"])


def driver_directory():
    return next(part("arm-driver-535").rglob("libcuda.so.1")).parent


def runtime_directory():
    return part("arm-cudart-12.9") / "arm/nvidia/cuda_runtime/lib"


def emulator(glibc="2.17"):
    return [shutil.which("qemu-aarch64"), "-L", sysroot(ARCH) if glibc == "2.17" else part(f"arm-glibc-{glibc}")]


def emulated(command, glibc="2.17", **env):
    """The variables are for the Arm program alone: qemu itself could not preload an Arm library."""
    settings = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    return run([*emulator(glibc), *settings, *command])


def on_gpu(command, gpu, glibc="2.17", shim=True, **env):
    simulator = [*sorted((ROOT / "tools/simgpu").glob("*.c")), ROOT / "shim/core/image/sass.c", f"-I{ROOT}/shim/core"]
    flags = ["-shared", "-fPIC", "-fno-strict-aliasing"]
    preloads = [release(ARCH).shim] if shim else []
    preloads.append(cross_cc(ARCH, "libsimgpu.so", *flags, "-fvisibility=hidden", *simulator, "-ldl"))
    preloads.append(cross_cc(ARCH, "libone_numa_node.so", *flags, HERE / "one_numa_node.c"))
    env |= {"SIMGPU": gpu, "CUDA_CACHE_DISABLE": "1", "LD_LIBRARY_PATH": f"{driver_directory()}:{runtime_directory()}"}
    return emulated(command, glibc, LD_PRELOAD=":".join(map(str, preloads)), **env)


def program(runtime):
    library = {"static": "libcudart_static.a", "shared": "libcudart.so.12"}[runtime]
    return cuda_program(ARCH, runtime=[f"{runtime_directory()}/{library}"])


def test_unit_tests():
    """The unit tests are built in the release's build directory, so that they link the released object files."""
    release(ARCH)
    build = BUILD / f"release-{ARCH}"
    options = ["-DKIMGSHIM_TESTS=ON", "-DKIMGSHIM_PYTEST=false"]
    options += [f"-DCMAKE_CROSSCOMPILING_EMULATOR={';'.join(map(str, emulator()))}"]
    output_of("cmake", "-S", ROOT, "-B", build, *options)
    units = [source.stem for source in TESTS.glob("unit/test_*.c")]
    output_of("cmake", "--build", build, "--parallel", "2", "--target", *units)
    tested = run(["ctest", "--label-regex", "^unit$", "--output-on-failure"], cwd=build, timeout=1800)
    assert tested.status == 0, tested.stdout
    assert re.search(r"0 tests failed out of (\d+)", tested.stdout)[1] == str(len(units))


@each_glibc
def test_dlsym_resolves_relative_to_its_caller(glibc):
    for env in ({}, {"LD_PRELOAD": release(ARCH).shim}):
        outcome = emulated(lookup_command(ARCH), glibc, **env)
        assert (outcome.status, outcome.stdout, outcome.stderr) == (0, LOOKUP_RESULTS, "")


@each_glibc
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_failing_launch_is_explained(runtime, glibc):
    assert_explained(on_gpu([program(runtime)], "8.6", glibc))


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_healthy_launch_is_silent(runtime):
    outcome = on_gpu([program(runtime)], "9.0")
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "0 no error\n", "")


def test_saved_report_is_read_back(tmp_path):
    on_gpu([program("shared")], "8.6", KIMGSHIM_REPORT=tmp_path)
    report = emulated([release(ARCH).command, "report", tmp_path])
    assert report.status == 0, report.stderr
    assert "scale" in report.stdout
    assert "aarch64" in report.stdout


@pytest.mark.parametrize("kind", ["xztar", "gztar", "zip"])
def test_check_asks_the_driver_and_reads_an_archive(kind, tmp_path):
    archive = shutil.make_archive(tmp_path / "app", kind, program("static").parent, "wrong_arch")
    checked = on_gpu([release(ARCH).command, "check", "--json", archive], "8.6", shim=False)
    assert checked.status == 1, checked.stderr
    assert json.loads(checked.stdout)["files"][0]["verdicts"]["sm_86"]["verdict"] == "missing"


def test_run_from_the_wheel(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", f"--platform=manylinux2014_{ARCH}"]
    output_of(*pip, "--target", tmp_path, release(ARCH).file("*.whl"))
    command = tmp_path / "bin/kimgshim"
    assert emulated([command, "path"]).stdout == f"{tmp_path}/libexec/kimgshim/libkimgshim.so\n"
    # An emulated program cannot exec another, so the command is qemu again, which passes its environment on.
    assert_explained(on_gpu([command, "run", "--", *emulator(), program("static")], "8.6", shim=False))


def test_shim_loads_in_a_musl_child():
    musl = part("arm-musl")
    lib, include = musl / "usr/lib/aarch64-linux-musl", musl / "usr/include/aarch64-linux-musl"
    loader = musl / "lib/aarch64-linux-musl/libc.so"
    command = [tool(ARCH, "gcc"), "-nostdinc", "-nostdlib", f"-I{include}", f"{lib}/Scrt1.o", HERE / "is_loaded.c"]
    child = compiled(
        "is_loaded", [*command, f"-L{loader.parent}", "-lc", "-Wl,--dynamic-linker=/lib/ld-musl-aarch64.so.1"]
    )
    assert emulated([loader, child]).stdout == "absent\n"
    outcome = emulated([loader, child], LD_PRELOAD=release(ARCH).shim)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "loaded\n", "")
