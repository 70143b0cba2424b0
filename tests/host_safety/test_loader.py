"""The shim replaces dlsym and exports CUDA's names. Neither may change what anyone else finds."""

import re
import shutil
import subprocess
import sys

import pytest

from support.build import cc, compiled
from support.driver_api import driver_program, driver_routes, plain_image
from support.paths import SHIM, SIMGPU, TESTS
from support.run import run, run_on_gpu

PROGRAMS = TESTS / "host_safety/programs"
PROBE = PROGRAMS / "loader_probe.c"


def probe_library(name):
    return cc(name, "-shared", "-fPIC", "-DLIBRARY", PROBE, "-ldl")


def probe(*flags):
    """The command for a program that links libneeded.so, and finds libopened.so only through its own run path."""
    needed, opened = probe_library("libneeded.so"), probe_library("libopened.so")
    libraries = ["-Wl,--no-as-needed", needed, f"-Wl,-rpath={opened.parent}", "-ldl"]
    return [cc("probe", "-rdynamic", PROBE, *libraries, *flags), "libopened.so"]


@pytest.mark.parametrize("copies", [1, 2])
def test_dlsym_dlerror_and_dlopen_give_the_same_results(copies, tmp_path):
    plain = run(probe())
    assert "libopened.so: opened" in plain.stdout
    assert re.search(r"next everywhere: \S+libneeded.so, errno 33, no dlerror", plain.stdout)
    assert "default cudaLaunchKernel: nowhere, errno 33, dlerror" in plain.stdout
    preload = [SHIM, shutil.copy(SHIM, tmp_path)][:copies]
    assert run(probe(), {"LD_PRELOAD": ":".join(map(str, preload))}) == plain


@pytest.mark.parametrize(
    "flags", [["-fsanitize=thread"], ["-fsanitize=address"], ["-fsanitize=address", "-static-libasan"]], ids=str
)
def test_a_sanitizer_calls_in_before_anything_is_ready(flags):
    # Address randomisation is turned off, because it crashes gcc 12's sanitizers on some Linux kernels.
    command = ["setarch", "-R", *probe(*flags)]
    plain = run(command, {"ASAN_OPTIONS": "detect_leaks=0"})
    assert plain.status == 0
    assert run(command, {"ASAN_OPTIONS": "detect_leaks=0", "LD_PRELOAD": SHIM}) == plain


@pytest.mark.parametrize("source", ["program", "preload", "variable"])
def test_asans_other_options_still_apply(source):
    """The program reads freed memory, and the option chooses the status with which ASan ends it."""
    program, options = PROGRAMS / "asan_user.c", '-DOPTIONS="exitcode=42:verify_asan_link_order=0"'
    env = {"LD_PRELOAD": str(SHIM)} | ({"ASAN_OPTIONS": "exitcode=42"} if source == "variable" else {})
    if source == "preload":
        other = cc("options.so", "-shared", "-fPIC", "-w", program, options)
        env["LD_PRELOAD"] += f":{other}"
    built = cc("asan_user", "-fsanitize=address", "-w", program, *[options] * (source == "program"))
    outcome = run(["setarch", "-R", built], env)
    assert (outcome.status, "heap-use-after-free" in outcome.stderr) == (42, True)


def test_asan_still_ends_a_program_in_which_it_comes_too_late():
    library = cc("asan_user.so", "-fsanitize=address", "-shared", "-fPIC", "-w", PROGRAMS / "asan_user.c")
    command = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library]
    outcome = run(command, {"LD_PRELOAD": SHIM})
    assert (outcome.status, "does not come first" in outcome.stderr) == (1, True)


@pytest.mark.parametrize("how", ["link", "dlsym"])
@pytest.mark.parametrize("order", ["shim other", "other shim", "shim shim other", "shim copy other", "shim other copy"])
def test_another_preload_is_not_skipped(order, how, tmp_path):
    other = cc("libother.so", "-shared", "-fPIC", PROGRAMS / "other_preload.c", "-ldl")
    libraries = {"shim": SHIM, "copy": shutil.copy(SHIM, tmp_path), "other": other}
    command = [*driver_routes(how), "cuModuleLoad", plain_image("sm_75")]
    plain = run_on_gpu(command, "8.6", env={"LD_PRELOAD": f"{other}:{SIMGPU}"})
    preload = ":".join(str(libraries[name]) for name in order.split())
    with_shim = run_on_gpu(command, "8.6", env={"LD_PRELOAD": f"{preload}:{SIMGPU}"})
    assert plain.stdout.count("the other preload saw") == 1
    assert with_shim.stdout == plain.stdout
    assert with_shim.message.severity == "error"


def test_a_weak_reference_gets_an_error_where_there_is_no_cuda():
    outcome = run([cc("weak_user", "-fPIC", PROGRAMS / "weak_user.c")], {"LD_PRELOAD": SHIM})
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "3 initialization error\n", "")


def test_cuGetProcAddress_gives_the_same_results():
    wrapped, left = (
        ["cuGetProcAddress", "cuLaunchKernel", "cuLinkAddData"],
        ["cuGetExportTable", "cuMemAlloc", "cuNone", ""],
    )
    command = [driver_program("entry_points", PROGRAMS / "entry_points.c", linked=False), *wrapped, *left]
    plain, with_shim = (run_on_gpu(command, "8.6", shim=shim).stdout for shim in (False, True))
    assert with_shim.replace(": wrapped", ": driver") == plain
    assert {line.split(" ")[0] for line in with_shim.splitlines() if line.endswith("wrapped")} == set(wrapped)


def test_the_drivers_own_lookups_are_not_wrapped():
    """Under WSL libcuda is a stub that finds the real functions with dlsym, which no driver here does."""
    source = PROGRAMS / "stub_driver.c"
    real = cc("libreal.so", "-shared", "-fPIC", "-DREAL", source)
    stub = cc("libcuda.so.1", "-shared", "-fPIC", "-Wl,-soname=libcuda.so.1", f'-DREAL_DRIVER="{real}"', source, "-ldl")
    program = cc(
        "weak_user", "-fPIC", PROGRAMS / "weak_user.c", "-Wl,--no-as-needed", stub, f"-Wl,-rpath={stub.parent}"
    )
    assert run([program], {"LD_PRELOAD": SHIM}).stdout == f"found in {real}\n801 initialization error\n"


def test_a_musl_child_starts():
    outcome = run([compiled("probe", ["musl-gcc", "-D_GNU_SOURCE", "-rdynamic", PROBE])], {"LD_PRELOAD": SHIM})
    assert (outcome.status, outcome.stderr) == (0, "")
    assert "default cudaLaunchKernel: nowhere" in outcome.stdout
    assert re.search(r"next puts: \S+musl", outcome.stdout)


def readelf(*options):
    return subprocess.run(["readelf", "--wide", *options, SHIM], check=True, capture_output=True, text=True).stdout


def test_it_needs_only_libc():
    assert set(re.findall(r"NEEDED.*\[(.*)\]", readelf("-d"))) <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


def test_it_uses_nothing_private_opens_no_library_and_starts_no_program():
    imports = re.findall(r" UND (\S+)", readelf("--dyn-syms"))
    assert any(name.startswith("dl_iterate_phdr") for name in imports)
    heap, loader = "malloc|calloc|realloc|free", "dlopen|dladdr|_dl_sym|__libc_dlsym|dlvsym"
    unwanted = rf".*GLIBC_PRIVATE|({heap}|{loader}|v?fork|clone|exec\w+|posix_spawn\w*|system|popen)@"
    assert [name for name in imports if re.match(unwanted, name)] == []
