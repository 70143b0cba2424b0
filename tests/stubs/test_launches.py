"""The shim names a stub at its first launch, with every runtime and by every route, and is silent otherwise."""

import json
import re
import sys

import pytest

from support.build import nvcc
from support.paths import KIMGSHIM, driver_directory
from support.reports import merge, only_report
from support.run import gpu_environment, run, run_on_gpu, run_unchanged
from support.runtimes import SHARED_12, SHARED_13, STATIC, STATIC_11, STATIC_12, STATIC_13, Runtime
from support.stubs import PROGRAMS, stub_image, stub_program
from support.system_calls import count_calls

SHARED_11 = Runtime("11.8", "shared")
MAIN_RUNTIMES = [SHARED_11, SHARED_12, SHARED_13, STATIC_11, STATIC_12, STATIC_13]
HEALTHY = ["always_empty", "always_prints", "frees", "checks", "may_trap", "waits", "delegates"]
TRAPPED = "719: unspecified launch failure"


def launch(*steps, runtime=SHARED_12, gpu="7.5", route="chevrons", images="sm_75,sm_80", flags=(), driver=595, **env):
    return run_on_gpu([stub_program(runtime, *flags, images=images), route, *steps], gpu, driver, env=env)


def named(outcome):
    return [(message.severity, message["kernel"]) for message in outcome.messages]


@pytest.mark.parametrize("runtime", [*STATIC, SHARED_11, SHARED_12, SHARED_13], ids=str)
@pytest.mark.parametrize("images", ["sm_75,sm_80", "compute_75,compute_80"])
def test_each_stub_is_named_once(runtime, images):
    outcome = launch(*HEALTHY, "empty", "prints", "empty", "asserts", "traps", runtime=runtime, images=images)
    assert named(outcome) == [("warning", "empty"), ("warning", "prints"), ("error", "asserts"), ("error", "traps")]
    chosen, other = images.split(",")
    message = outcome.messages[0]
    assert message.headline == "only a stub for sm_75 in stubs, kernel empty, which does nothing"
    assert message["library"].startswith(str(stub_program(runtime, images=images)))
    assert f"picks the {chosen} image" in message["why"]
    assert message["why"].endswith(f"a real body in {other}")
    assert message["fix"].endswith("use a GPU of 8.0 to 8.9" if other == "sm_80" else "use a GPU of 8.0 or newer")


@pytest.mark.parametrize("runtime", MAIN_RUNTIMES, ids=str)
@pytest.mark.parametrize("route", ["chevrons", "extended", "cooperative", "capture", "graph-node"])
def test_the_error_that_follows_names_the_kernel(runtime, route):
    outcome = launch("traps", runtime=runtime, route=route)
    assert (outcome.status, named(outcome)) == (0, [("error", "traps")])
    assert outcome.stdout == TRAPPED + " [sm_75, stubs, traps]" * (runtime.linkage == "shared") + "\n"


@pytest.mark.parametrize("runtime", MAIN_RUNTIMES, ids=str)
@pytest.mark.parametrize("gpu", ["7.5", "8.0,7.5"])
@pytest.mark.parametrize("setting", ["CUDA_LAUNCH_BLOCKING=1", "CUDA_MODULE_LOADING=EAGER"])
def test_under_cudas_settings(runtime, gpu, setting):
    outcome = launch(str(gpu.count(",")), "traps", runtime=runtime, gpu=gpu, **dict([setting.split("=")]))
    assert named(outcome) == [("error", "traps")]
    assert outcome.stdout.startswith(TRAPPED)


@pytest.mark.parametrize(("runtime", "driver"), [(SHARED_11, 550), (Runtime("12.0", "static"), 535)], ids=str)
def test_under_an_old_driver(runtime, driver):
    assert named(launch("empty", runtime=runtime, driver=driver, images="sm_75,sm_80")) == [("warning", "empty")]


@pytest.mark.parametrize("runtime", MAIN_RUNTIMES, ids=str)
def test_no_false_alarm(runtime):
    everything = ["empty", "prints", "traps", "asserts"]
    for route, gpu, kernels in (
        ("chevrons", "8.0", everything),
        ("query", "7.5", everything),
        ("refused", "7.5", everything),
    ):
        outcome = run_unchanged([stub_program(runtime), route, *HEALTHY, *kernels], gpu)
        assert (outcome.stderr, set(outcome.stdout.splitlines())) == ("", {"0: no error"})


@pytest.mark.parametrize("runtime", [SHARED_13, STATIC_12], ids=str)
@pytest.mark.parametrize("route", ["pending", "capture"])
def test_the_pending_error_and_a_capture_are_unchanged(runtime, route):
    outcome = run_unchanged([stub_program(runtime), route, "empty", "always_empty"], "7.5")
    assert (outcome.status, named(outcome)) == (0, [("warning", "empty")])
    assert ("pending 101" in outcome.stdout) == (route == "pending")


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_13], ids=str)
def test_reading_a_healthy_kernels_code_opens_nothing(runtime, tmp_path):
    counts = []
    for stubs in "01":
        settings = [f"--env={name}={value}" for name, value in gpu_environment("7.5").items()]
        command = [stub_program(runtime), "chevrons", *HEALTHY]
        assert run(["strace", "-yo", tmp_path / "trace", *settings, *command], {"KIMGSHIM_STUBS": stubs}).status == 0
        counts.append(count_calls((tmp_path / "trace").read_text()))
    assert counts[1] == counts[0]


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13], ids=str)
def test_a_kernel_that_is_a_stub_on_only_one_of_two_gpus(runtime):
    for steps in ["0", "empty", "1", "empty"], ["1", "always_empty", "0", "empty", "empty", "1", "empty"]:
        message = launch(*steps, runtime=runtime, gpu="8.0,7.5").message
        assert message["needs"].startswith("sm_75 (GPU 1")
        assert re.search(r"use GPU 0 \(.*\), where this kernel has a body", message["fix"])
    assert launch("1", "always_empty", "0", "empty", "empty", runtime=runtime, gpu="8.0,7.5").stderr == ""


@pytest.mark.parametrize("runtime", [SHARED_11, SHARED_12, SHARED_13], ids=str)
def test_the_error_text_keeps_the_first_trap(runtime):
    outcome = launch("always_empty", "always_traps", "traps", runtime=runtime)
    assert outcome.stdout.splitlines() == ["0: no error", *[f"{TRAPPED} [sm_75, stubs, always_traps]"] * 2]
    assert named(outcome) == [("warning", "always_traps")]


@pytest.mark.parametrize("runtime", [SHARED_11, SHARED_12, STATIC_13], ids=str)
def test_handles_are_used_again_after_a_reset(runtime):
    assert named(launch(*HEALTHY, "reset", "empty", "reset", *HEALTHY, runtime=runtime)) == [("warning", "empty")]


@pytest.mark.parametrize("toolkit", ["12.9", "13.2"])
@pytest.mark.parametrize("images", ["sm_75,sm_80", "compute_75,compute_80"])
def test_separate_compilation(toolkit, images):
    program = nvcc("stubs", "-rdc=true", PROGRAMS / "stubs.cu", images=images, toolkit=toolkit)
    assert named(run_on_gpu([program, "chevrons", *HEALTHY, "prints"], "7.5")) == [("warning", "prints")]


@pytest.mark.parametrize(
    ("condition", "images", "gpu", "kernel", "cure"),
    [
        ("__CUDA_ARCH__>=800", "compute_75,sm_80", "9.0", "empty", "sm_90"),
        ("__CUDA_ARCH__>=610", "sm_52,compute_52", "8.6", "traps", "sm_86"),
        ("defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_90", "9.0", "traps", "sm_90a"),
        ("defined(__CUDA_ARCH_FAMILY_SPECIFIC__)", "sm_100,sm_100a", "10.3", "empty", "sm_103a"),
    ],
)
def test_the_advised_rebuild_cures_it(condition, images, gpu, kernel, cure):
    flags = [f"-DHAS_BODY={condition}"]
    step = launch(kernel, gpu=gpu, images=images, flags=flags).message["fix"].splitlines()[0]
    assert re.findall(r"code=(\w+)", step) == [cure]
    cured = launch(kernel, gpu=gpu, images=cure, flags=flags)
    assert (cured.stdout, cured.stderr) == ("0: no error\n", "")


@pytest.mark.parametrize(
    ("condition", "images", "gpu"),
    [
        ("__CUDA_ARCH__>=800", "sm_75,sm_80", "7.5"),
        ("defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_90a,sm_100", "10.0"),
        ("__CUDA_ARCH__>=900", "sm_80,sm_89,sm_90", "8.6"),
        ("0", "sm_90a", "9.0"),
    ],
)
def test_no_rebuild_is_advised_where_the_images_speak_against_it(condition, images, gpu):
    fix = launch("traps", gpu=gpu, images=images, flags=[f"-DHAS_BODY={condition}"]).message["fix"]
    assert fix.startswith("have the program avoid the kernel")
    assert "rebuild" not in fix


@pytest.mark.parametrize(
    ("condition", "images", "gpus"),
    [
        ("__CUDA_ARCH__==800", "sm_75,compute_80,sm_90", "8.0 to 8.9"),
        ("__CUDA_ARCH__>=800", "compute_75,sm_86", "8.6 to 8.9"),
        ("defined(__CUDA_ARCH_FEAT_SM90_ALL)", "compute_75,sm_90a", "9.0"),
    ],
)
def test_only_gpus_that_get_the_body_are_advised(condition, images, gpus):
    fix = launch("empty", images=images, flags=[f"-DHAS_BODY={condition}"]).message["fix"]
    assert fix.endswith(f"use a GPU of {gpus}")


def test_a_stub_that_the_user_has_forced():
    message = launch("traps", gpu="8.0", images="compute_75,sm_80", CUDA_FORCE_PTX_JIT="1").message
    assert message["fix"] == "let the driver choose: unset CUDA_FORCE_PTX_JIT"


def test_a_large_compressed_image_is_searched_for_a_stub_that_calls_only_on_request():
    program = stub_program(STATIC_13, "-DPADDING=(3<<20)", "-Xfatbin=-compress-all")
    command = [program, "chevrons", "empty", "prints"]
    assert named(run_on_gpu(command, "7.5")) == [("warning", "empty")]
    both = [("warning", "empty"), ("warning", "prints")]
    assert named(run_on_gpu(command, "7.5", env={"KIMGSHIM_STUBS": "1"})) == both
    assert named(run_on_gpu([KIMGSHIM, "run", *command], "7.5", shim=False)) == both
    assert named(run_on_gpu([KIMGSHIM, "run", *command], "7.5", shim=False, env={"KIMGSHIM_STUBS": "0"})) == []


def test_the_variables():
    assert launch("empty", "traps", KIMGSHIM_STUBS="0").stderr == ""
    assert launch("traps", KIMGSHIM_ERROR_TEXT="0").stdout == f"{TRAPPED}\n"
    stopped = launch("empty", "traps", KIMGSHIM_ON_ERROR="exit")
    assert (stopped.status, stopped.stdout) == (209, "0: no error\n")


def test_a_saved_report_gives_the_same_message(tmp_path):
    message = launch("traps", KIMGSHIM_REPORT=tmp_path).message
    (finding,) = only_report(tmp_path)["findings"]
    assert (finding["cause"], finding["passed_over"][0]["why"]) == ("stub-kernel", "chosen, but has only a stub")
    assert [(image["name"], image["body"]) for image in finding["module"]["images"]] == [
        ("sm_75", "traps"),
        ("sm_80", "real"),
    ]
    assert all(line in merge(tmp_path) for label in ("call", "why", "fix") for line in message[label].splitlines())


DRIVER_API = """
import ctypes, sys
from ctypes import byref, c_void_p
cu, context, handle, kernel = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p(), c_void_p()
assert not (cu.cuInit(0) or cu.cuDevicePrimaryCtxRetain(byref(context), 0) or cu.cuCtxSetCurrent(context))
how, name = sys.argv[1:3]
for path in sys.argv[3:]:
    image = ctypes.create_string_buffer(open(path, "rb").read())
    if how == "module":
        assert not cu.cuModuleLoadData(byref(handle), image)
    else:
        options, values = (ctypes.c_int * 1)(1), (c_void_p * 1)(1)
        assert not cu.cuLibraryLoadData(byref(handle), image, None, None, 0, options, values, how == "preserved")
    if how != "preserved":
        ctypes.memset(image, 0, len(image))
    look_up = cu.cuModuleGetFunction if how == "module" else cu.cuLibraryGetKernel
    assert not look_up(byref(kernel), handle, name.encode())
    assert not cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, (c_void_p * 1)(ctypes.addressof(context)), None)
    text = ctypes.c_char_p()
    cu.cuGetErrorString(cu.cuCtxSynchronize(), byref(text))
    print(text.value.decode())
    (cu.cuModuleUnload if how == "module" else cu.cuLibraryUnload)(handle)
"""


@pytest.mark.parametrize("how", ["module", "library", "preserved"])
@pytest.mark.parametrize(
    ("images", "kind", "severity"),
    [("sm_75,sm_80", "fatbin", "error"), ("sm_75", "cubin", "warning"), ("compute_75", "ptx", "warning")],
)
def test_an_image_that_the_program_overwrites_after_loading_it(how, images, kind, severity):
    outcome = run_on_gpu([sys.executable, "-c", DRIVER_API, how, "traps", stub_image(images, kind=kind)], "7.5")
    assert named(outcome) == [(severity, "traps")]
    assert outcome.stdout == "unspecified launch failure [sm_75, run-time code, traps]\n"


def test_an_image_from_memory_on_a_machine_with_two_kinds_of_gpu():
    for gpus, expected in ("7.5,8.0", [("warning", "empty")]), ("8.0,7.5", []):
        assert (
            named(run_on_gpu([sys.executable, "-c", DRIVER_API, "module", "empty", stub_image("sm_75,sm_80")], gpus))
            == expected
        )


@pytest.mark.parametrize("how", ["module", "library"])
def test_a_handle_that_is_used_again_for_a_stub(how):
    healthy = [stub_image("sm_75,sm_80", "-DHAS_BODY=1")] * 20
    outcome = run_on_gpu([sys.executable, "-c", DRIVER_API, how, "empty", *healthy, stub_image("sm_75,sm_80")], "7.5")
    assert named(outcome) == [("warning", "empty")]


@pytest.mark.parametrize(
    ("gpu", "driver"),
    [("7.0", 470), ("7.0", 575), ("8.6", 535), ("9.0", 550), ("12.0", 575), ("10.0", 590)]
    + [(gpu, 595) for gpu in ("7.5", "8.0", "8.6", "8.7", "8.9", "9.0", "10.0", "10.3", "11.0", "12.0", "12.1")],
)
def test_the_simulated_gpu_traps_with_a_lasting_error(gpu, driver):
    program = stub_program(STATIC_11, "-DHAS_BODY=0", images="sm_70" if gpu == "7.0" else "compute_70")
    steps = [*HEALTHY, "traps", "always_empty"]
    outcome = run_on_gpu([program, "chevrons", *steps], gpu, driver, shim=False)
    assert outcome.stdout.splitlines() == ["0: no error"] * len(HEALTHY) + [TRAPPED, TRAPPED]


@pytest.mark.parametrize("kernel", ["empty", "traps", "asserts"])
def test_simulate_each_fails_only_on_the_gpu_with_the_stub(kernel):
    command = [KIMGSHIM, "simulate", "--each", "--gpu", "T4,A100", stub_program(STATIC_12), "chevrons", kernel]
    outcome = run(command, {"LD_LIBRARY_PATH": driver_directory(595)})
    assert outcome.status == 1
    assert re.search(r"\nT4 .* error: stubs: stub-kernel\nA100 .* passed\n", outcome.stdout)


def test_check_lists_the_stubs_that_have_a_body_elsewhere():
    program = stub_program(STATIC_12)
    outcome = run([KIMGSHIM, "check", "--kernels", "--json", "--strict", "--gpu", "7.5,8.6", program])
    verdicts = json.loads(outcome.stdout)["files"][0]["verdicts"]
    assert (outcome.status, verdicts["sm_86"]["stubs"]) == (0, [])
    assert verdicts["sm_75"]["stubs"] == [
        {"name": name, "mangled": name, "body": name, "image": "sm_75", "real_in": ["sm_80"]}
        for name in ("asserts", "empty", "prints", "traps")
    ]
    text = run([KIMGSHIM, "check", "--kernels", "--gpu", "7.5", program])
    assert text.status == 0
    assert "note: on sm_75, stubs has only a stub for 4 kernels, which does not fail the check" in text.stdout
    assert " traps: only traps in sm_75; real in sm_80\n" in text.stdout
    assert "stub for" not in run([KIMGSHIM, "check", "--gpu", "7.5", program]).stdout
