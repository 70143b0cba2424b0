"""Our declarations of CUDA against NVIDIA's headers and libraries."""

import functools
import re
import subprocess

import pytest

from support.build import toolkit_directory
from support.compilers import compiler_file
from support.paths import ROOT, SHIM, driver_directory
from support.runtimes import PROGRAMS, SHARED

TOOLKITS = ["12.9", "13.2", "13.5"]
# Functions that take a kernel, a symbol or an image, and are left unwrapped on purpose.
UNWRAPPED = {
    r"cudaGraph(Exec)?MemcpyNodeSetParams(To|From)Symbol": "it changes a node that an earlier, wrapped call added",
    r"cudaFuncGetParam(Info|Count)": "a query that only tools make",
    r"cudaKernel\w+|cudaLibrary\w+": "the runtime passes it straight to a wrapped driver call",
    r"cudaGetDriverEntryPoint\w*": "it asks the wrapped cuGetProcAddress",
    r"cuModuleGetGlobal": "the form from before CUDA 3.2, with 32-bit addresses",
    r"cudaGraph\w+GetParams": "it only reads a node",
    r"cuModuleGet(Tex|Surf)Ref|cuLibraryGetUnifiedFunction": "a kernel is looked up as well",
}


def exports(library):
    listing = subprocess.run(["nm", "-D", "--defined-only", library], check=True, capture_output=True, text=True)
    return {line.split()[-1].split("@")[0] for line in listing.stdout.splitlines()}


def compiler(toolkit, source, *flags):
    directories = [ROOT / "shim/core", ROOT / "shim/preload", PROGRAMS, toolkit_directory(toolkit) / "include"]
    command = ["g++", "-std=c++17", "-w", *(f"-I{directory}" for directory in directories), *flags, "-xc++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split())


def table(header, name, row):
    """The rows of one of our X-macro tables, each as a list of its columns."""
    expanded = compiler("12.9", f'#include "{header}"\n#define ROW{row}\n{name}(ROW)', "-E", "-P")
    return [[column.strip(' "') for column in row.split("|")] for row in expanded.split("@")[1:]]


@functools.cache
def signatures():
    return dict(table("hooks/list.h", "HOOKS", "(type, name, parameters, ...) @ name | type parameters"))


def hooks():
    return set(signatures())


def declared(toolkit):
    """Each function in NVIDIA's headers, with its parameters."""
    headers = compiler(toolkit, '#include "nvidia.h"', "-E", "-P")
    return dict(re.findall(r"(?:cudaError_t|CUresult|char ?\*) +(cu\w+) ?\(([^;{]*)\);", headers))


def test_the_shim_exports_its_hooks_and_nothing_else():
    of_libc = {"dlsym", "dlclose", "__cxa_finalize", "abort", "__assert_fail", "_exit", "_Exit", "clock"}
    for_asan = {"__asan_default_options"}
    for_python = {f"kimgshim_{name}" for name in ("attach", "catch_up", "begin_cell", "end_cell")}
    assert exports(SHIM) == hooks() | of_libc | for_asan | for_python


def linkers():
    return [compiler_file("nvjitlink"), toolkit_directory("13.5") / "lib/libnvJitLink.so.13"]


def test_every_hook_exists_in_some_release():
    libraries = [driver_directory(595) / "libcuda.so.1", *(runtime.library for runtime in SHARED), *linkers()]
    libraries += [compiler_file("nvrtc"), compiler_file("nvvm")]
    known = set(declared("13.5")).union(*map(exports, libraries))
    assert {name for name in hooks() - known if not name.endswith("_12_9")} == set()


def test_every_name_of_a_linkers_function_is_a_hook():
    names = {name for library in linkers() for name in exports(library)}
    wanted = {name for name in names if re.search("nvJitLink(Create|AddData|AddFile|Complete)", name)}
    assert "__nvJitLinkComplete_13_5" in wanted
    assert wanted <= hooks()


def test_the_compilers_signatures_and_codes_agree():
    names = [name for name in hooks() if name.startswith("nv")]
    claims = [f"same_call<{signatures()[name]}, decltype({name})>" for name in names]
    claims += [f"{name} == {number}" for number, name in table("host/cuda_api.h", "REFUSALS", "(c, n, name) @ n|name")]
    headers = [compiler_file("nvrtc").parents[1] / "include/nvrtc.h", "nvvm.h", "nvJitLink.h", "api_agrees.cpp"]
    source = "".join(f'#include "{header}"\n' for header in headers)
    compiler("13.5", source + "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims), "-fsyntax-only")


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_types_codes_and_signatures_agree(toolkit):
    compared = hooks() & set(declared(toolkit))
    if toolkit == "12.9":
        compared.remove("cudaGraphAddNode")  # our one wrapper passes on the sixth parameter that CUDA 13 added
    assert len(compared) > 70
    claims = [f"same_call<{signatures()[name]}, decltype({name})>" for name in compared]
    for number, *names in table(
        "host/cuda_api.h", "LOAD_ERRORS", "(number, runtime, driver, ...) @ number|runtime|driver"
    ):
        claims += [f"{name} == {number}" for name in names if name and (number != "227" or toolkit == "13.5")]
    source = "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims)
    compiler(toolkit, f'#include "api_agrees.cpp"\n{source}', "-fsyntax-only")


@pytest.mark.parametrize("toolkit", TOOLKITS)
def test_no_new_way_to_a_kernel_is_missing(toolkit):
    takes_code = (
        r"const void ?\* ?(func|symbol|image|fatCubin|code|symbolPtr|entryFuncAddr)\b|struct cudaKernelNodeParams"
        r"|CU(module|library) \w+, const char|const char ?\* ?(fname|fileName)|CUfunction f,.*kernelParams"
    )
    wanted = {name for name, parameters in declared(toolkit).items() if re.search(takes_code, parameters)}
    assert {"cudaLaunchKernel", "cuModuleLoad", "cuLaunchKernel"} <= wanted
    wanted |= {
        name for name in declared(toolkit) if re.match("cuCtxCreate|cu(da)?Graph(AddNode|(Exec)?NodeSetParams)", name)
    }
    assert {name for name in wanted - hooks() if not re.fullmatch("|".join(UNWRAPPED), name)} == set()


def test_each_variant_of_a_hook_is_one_too():
    libraries = [driver_directory(595) / "libcuda.so.1", *(runtime.library for runtime in SHARED)]
    variants = {
        name for library in libraries for name in exports(library) if re.sub(r"_pt[sd][zs]$", "", name) in hooks()
    }
    assert variants <= hooks()
