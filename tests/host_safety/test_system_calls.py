"""A healthy run makes no system call for the shim but one, and a sandbox that forbids one harms nothing."""

import subprocess
from functools import cache

import pytest

from support.actions import RESULTS, action_program, assert_acted, run_actions
from support.driver_api import driver_routes, plain_image
from support.run import gpu_environment, run
from support.runtimes import SHARED_12, SHARED_13, STATIC_11, STATIC_12, STATIC_13
from support.system_calls import count_calls

# The shim asks once, when it first meets the driver.
ASKING_THE_GPUS_NAME = {"device_request": 1}


def added_calls(command, trace):
    """The system calls of the main thread with the shim, less those without it."""
    counts = []
    for shim in False, True:
        settings = [f"--env={name}={value}" for name, value in gpu_environment("7.5", shim=shim).items()]
        outcome = run(["strace", "-yo", trace, *settings, *command])
        assert (outcome.status, outcome.stderr) == (0, "")
        counts.append(count_calls(trace.read_text()))
    return counts[1] - counts[0]


@pytest.fixture
def added_after_start_up(tmp_path):
    """Start-up is what the shim adds to a program that does nothing: the loader opens and maps it."""
    start_up = added_calls(["true"], tmp_path / "trace")
    assert start_up["openat"] == 1
    return lambda command: added_calls(command, tmp_path / "trace") - start_up


@pytest.mark.parametrize(
    ("runtime", "route"),
    [(runtime, "chevrons") for runtime in (SHARED_12, SHARED_13, STATIC_12, STATIC_13)]
    + [
        (runtime, route)
        for runtime in (SHARED_13, STATIC_12)
        for route in (
            "launch",
            "extended",
            "cooperative",
            "graph-node",
            "generic-node",
            "capture",
            "symbol",
            "attributes",
            "occupancy",
        )
    ],
    ids=str,
)
def test_a_route_through_a_runtime(runtime, route, added_after_start_up):
    assert added_after_start_up([runtime.routes(), route]) == ASKING_THE_GPUS_NAME


def test_a_runtime_that_hides_its_loads_costs_only_the_search_for_a_stub(added_after_start_up, tmp_path):
    command = [STATIC_11.routes(), "chevrons"]
    assert added_after_start_up(["--env=KIMGSHIM_STUBS=0", *command]) == ASKING_THE_GPUS_NAME
    assert added_after_start_up(command)["openat"] == (tmp_path / "trace").read_text().count('"/proc/self/mem"') == 1


LOADERS = [
    "cuModuleLoad",
    "cuModuleLoadData",
    "cuModuleLoadDataEx",
    "cuModuleLoadFatBinary",
    "cuLibraryLoadData",
    "cuLibraryLoadFromFile",
    "cuLinkAddData",
    "cuLinkAddFile",
]


@pytest.mark.parametrize(
    ("how", "loader", "kind"),
    [("link", loader, "fatbin") for loader in LOADERS]
    + [(how, "cuModuleLoadData", "fatbin") for how in ("dlsym", "proc", "proc-v1")]
    + [("link", loader, kind) for loader in ("cuModuleLoadData", "cuLibraryLoadData") for kind in ("cubin", "ptx")],
)
def test_a_route_through_the_driver(how, loader, kind, added_after_start_up):
    image = plain_image("compute_75" if kind == "ptx" else "sm_75", *["-rdc=true"] * ("Link" in loader), kind=kind)
    assert added_after_start_up([*driver_routes(how), loader, image]) == ASKING_THE_GPUS_NAME


def calls_of_action(action, count, tmp_path, shim=True, **env):
    """The system calls that follow start-up."""
    trace = tmp_path / "trace"
    outcome = run_actions(["strace", "-yo", trace, action_program("sandbox"), action, str(count)], shim, **env)
    assert outcome.stdout == f"returned {(RESULTS | {'bad_launch_after_unload': 209, 'generated_call': 0})[action]}\n"
    return count_calls(trace.read_text().partition("\ngetppid(")[2])


@pytest.mark.parametrize(
    "action", ["first_launch", "optional_lookup", "bad_launch", "bad_launch_after_unload", "generated_call"]
)
def test_only_the_first_of_many_calls_adds_any(action, tmp_path):
    once, often = (
        calls_of_action(action, count, tmp_path) - calls_of_action(action, count, tmp_path, shim=False)
        for count in (1, 500)
    )
    # The first call's reads vary a little with addresses. One call in each repetition would add 499.
    assert (often - once).total() < 100


def test_an_optional_name_in_a_lone_image_adds_none(tmp_path):
    cubin = plain_image("sm_86", kind="cubin")
    plain, with_shim = (
        calls_of_action("optional_lookup", 1, tmp_path, shim, GOOD_IMAGE=cubin) for shim in (False, True)
    )
    assert with_shim == plain


@cache
def number_of(call):
    source = f"#include <sys/syscall.h>\nSYS_{call}"
    return subprocess.run(["cpp", "-P"], input=source, text=True, capture_output=True, check=True).stdout.split()[-1]


def sandboxed(action, response, *calls, **env):
    return run_actions([action_program("sandbox"), action, "2", response, *map(number_of, calls)], **env)


@pytest.mark.parametrize("action", RESULTS)
def test_a_sandbox_that_kills_at_unusual_calls(action):
    assert_acted(
        sandboxed(action, "kill", "pipe", "pipe2", "process_vm_readv", "clone", "clone3", "memfd_create"), action
    )


@pytest.mark.parametrize("action", ["first_launch", "bad_launch"])
def test_each_call_that_the_shim_makes_is_refused_in_turn(action, tmp_path):
    env = {"KIMGSHIM_REPORT": tmp_path / "reports"}
    plain = calls_of_action(action, 1, tmp_path, shim=False)
    calls = set(calls_of_action(action, 1, tmp_path, **env) - plain) - {"write"}
    assert "pread64" in calls
    for call in calls:
        outcome = sandboxed(action, "refuse", call, **env)
        assert (call, outcome.status, outcome.stdout) == (call, 0, f"returned {RESULTS[action]}\n")
        if RESULTS[action]:
            assert "machine code for sm_75" in outcome.stderr, call


def test_a_call_is_forwarded_when_memory_cannot_be_read():
    assert_acted(sandboxed("first_launch", "refuse", "openat", "pipe2"), "first_launch")
