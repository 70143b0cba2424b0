"""Every route from the runtime API to a kernel, under every runtime: sm_75 code on an 8.6 GPU."""

import pytest

from support.build import nvcc
from support.run import run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED, SHARED_12, SHARED_13, STATIC, STATIC_11, STATIC_12, STATIC_13

KERNEL = "wanted<float>(float*)"
LAUNCHES = {
    "chevrons": "cudaLaunchKernel",
    "launch": "cudaLaunchKernel",
    "extended": "cudaLaunchKernelExC",
    "cooperative": "cudaLaunchCooperativeKernel",
    "graph-node": "cudaGraphAddKernelNode",
    "generic-node": "cudaGraphAddNode",
    "capture": "cudaLaunchKernel",
}
FIRST_VERSION = {"extended": 11.8, "generic-node": 12.9}
# The intermediate releases are tested only on the routes whose behaviour differs between releases.
IN_BETWEEN, DIFFERING = ("12.0", "12.4", "12.8", "13.0"), ("chevrons", "graph-node")


def launches(runtimes):
    return [
        pytest.param(runtime, route, id=f"{runtime}-{route}")
        for runtime in runtimes
        for route in (DIFFERING if runtime.version in IN_BETWEEN else LAUNCHES)
        if runtime.number >= FIRST_VERSION.get(route, 0)
    ]


def failing(program, route):
    outcome = run_unchanged([program, route], "8.6")
    message = outcome.message
    assert outcome.status == 1
    assert message.headline.startswith("no kernel image for sm_86 in routes")
    assert message["library"].startswith(f"{program} ")
    assert message["needs"].startswith("sm_86 (GPU 0, ")
    assert "machine code for sm_75" in message["has"]
    return message


@pytest.mark.parametrize(("runtime", "route"), launches(SHARED))
def test_a_shared_runtime_gives_the_programs_own_call(runtime, route):
    message = failing(runtime.routes(), route)
    call = "__cudaGetKernel" if runtime.number >= 13 and route in ("chevrons", "capture") else LAUNCHES[route]
    assert (message.severity, message["kernel"], message["call"].split()[0]) == ("error", KERNEL, call)
    assert message["also"] == "3 kernels in 1 loaded library have no image for this GPU"


@pytest.mark.parametrize(("runtime", "route"), launches(STATIC[1:]))
def test_a_static_runtime_gives_the_drivers_call(runtime, route):
    message = failing(runtime.routes(), route)
    call = "cuLibraryGetKernel" if runtime.number >= 13 else "cuLibraryGetModule"
    assert (message.severity, message["kernel"]) == ("error", KERNEL)
    assert message["call"] == f"{call} returned 209 (CUDA_ERROR_NO_BINARY_FOR_GPU)"
    assert message["also"] == "3 kernels in 1 loaded library have no image for this GPU"


@pytest.mark.parametrize(("runtime", "route"), launches([STATIC_11]))
def test_static_11_8_is_detected_in_the_drivers_log(runtime, route):
    message = failing(runtime.routes(), route)
    assert message.severity == "warning"
    assert message["call"].startswith("a load inside the driver failed, as its log shows; such code gives 209")
    assert "wanted<float>" in message["kernel"]
    assert message["kernel"].startswith("unknown") == (route not in ("chevrons", "capture"))


@pytest.mark.parametrize("runtime", SHARED + STATIC, ids=str)
def test_a_symbol_copy(runtime):
    message = failing(runtime.routes(), "symbol")
    assert message.severity == ("warning" if runtime == STATIC_11 else "error")
    if runtime.linkage == "shared" or runtime.number >= 13:
        assert message["kernel"] == "none; the call was about the variable table"
    else:
        assert message["kernel"].startswith("unknown")


@pytest.mark.parametrize("route", ["attributes", "occupancy"])
@pytest.mark.parametrize("runtime", [*SHARED[:2], SHARED_12, SHARED_13], ids=str)
def test_a_query_is_only_a_warning(runtime, route):
    message = failing(runtime.routes(), route)
    assert (message.severity, message["kernel"]) == ("warning", KERNEL)


@pytest.mark.parametrize("route", ["chevrons", "symbol"])
@pytest.mark.parametrize("runtime", [SHARED[1], SHARED_12, SHARED_13, STATIC_12, STATIC_13], ids=str)
def test_per_thread_streams(runtime, route):
    message = failing(runtime.routes("--default-stream=per-thread"), route)
    assert message.severity == "error"
    if route == "chevrons":
        assert message["kernel"] == KERNEL
    elif runtime.linkage == "shared":
        assert message["call"].startswith("cudaMemcpyToSymbol_ptds ")


@pytest.mark.parametrize("route", ["chevrons", "symbol"])
@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_12, STATIC_13], ids=str)
def test_separate_compilation(runtime, route):
    source = PROGRAMS / "runtime_routes.cu"
    program = nvcc("routes", "-rdc=true", source, images="sm_75", toolkit=runtime.version, runtime=runtime.linkage)
    message = failing(program, route)
    assert message.severity == "error"
    assert message["kernel"].endswith(KERNEL if route == "chevrons" else "variable table")
    assert run_on_gpu([program, route], "7.5").stderr == ""


@pytest.mark.parametrize("runtime", SHARED + STATIC, ids=str)
def test_only_the_second_of_two_gpus_fails(runtime):
    outcome = run_unchanged([runtime.routes(), "chevrons", "0", "1"], "7.5,8.6")
    assert "GPU 0: returned 0" in outcome.stdout
    assert outcome.message["needs"].startswith("sm_86 (GPU 1, ")
    assert "wanted" in outcome.message["kernel"]


@pytest.mark.parametrize("runtime", STATIC[1:5], ids=str)
def test_a_stripped_program_still_has_its_kernel_named(runtime):
    program = runtime.link("routes", runtime.compile(PROGRAMS / "runtime_routes.cu", images="sm_75"), "-s")
    assert run_on_gpu([program, "chevrons"], "8.6").message["kernel"] == KERNEL


@pytest.mark.parametrize("driver", [535, 575, 590])
def test_older_drivers(driver):
    for runtime in SHARED[2], STATIC[1]:
        message = run_unchanged([runtime.routes(), "chevrons"], "8.6", driver).message
        assert (message.severity, message["kernel"]) == ("error", KERNEL)


@pytest.mark.parametrize("runtime", SHARED + STATIC, ids=str)
def test_silent_where_the_code_fits_or_is_not_used(runtime):
    for route, gpu in ("chevrons", "7.5"), ("capture", "7.5"), ("unused", "8.6"):
        outcome = run_on_gpu([runtime.routes(), route], gpu)
        assert (outcome.status, outcome.stderr) == (0, "")
