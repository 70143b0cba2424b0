"""No order of the loader's locks, the program's and ours deadlocks, and our lock is a leaf."""

import shutil
import signal

import pytest

from support.actions import PROGRAMS, RESULTS, action_program, assert_acted, launcher, preload, run_actions
from support.build import cc
from support.driver_api import driver_routes, plain_image
from support.paths import BUILD
from support.run import run, run_on_gpu
from support.runtimes import SHARED_12, SHARED_13, STATIC_11, STATIC_12, kernel_library

CHECKED = preload("checked")


def lock_orders(how, place, action):
    return [
        action_program("lock_orders"),
        how,
        place,
        action,
        cc("lib.so", "-shared", "-fPIC", PROGRAMS / "constructor.c"),
    ]


# dlsym itself waits for a constructor, so that order deadlocks without the shim too.
ORDERS = [
    (how, place, action)
    for how in ("beside", "inside")
    for place in ("walk", "constructor", "fork")
    for action in RESULTS
    if (how, place, action) != ("beside", "constructor", "find_pointer")
]


@pytest.mark.parametrize(("how", "place", "action"), ORDERS)
def test_an_action_while_a_lock_is_held(how, place, action):
    assert_acted(run_actions(lock_orders(how, place, action)), action)


def test_a_fork_handler_that_runs_in_the_child_before_ours():
    outcome = run_actions(lock_orders("inside", "child", "close_nothing"))
    assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize(("seed", "variant"), [(1, ""), (2, ""), (3, "checked")])
def test_a_seeded_mixture_across_threads(seed, variant, tmp_path):
    # The actions keep SHARED_12 loaded. The other two runtimes are unloaded with their thread's libraries.
    runtimes = [SHARED_12, SHARED_12, SHARED_13, STATIC_12]
    threads, failing = [], []
    for number, runtime in enumerate(runtimes):
        originals = (kernel_library(runtime, "sm_86"), kernel_library(runtime, "sm_75"), launcher())
        copies = [shutil.copy(library, tmp_path / f"{number}-{library.name}") for library in originals]
        threads += ["resident" if runtime is SHARED_12 else "own", *copies]
        failing.append(str(copies[1]))
    # This library is mapped and then removed again, since the program lacks the function that it imports.
    unloadable = cc("lib.so", "-shared", "-fPIC", PROGRAMS / "constructor.c")
    command = [action_program("mixed"), str(seed), "500", unloadable, *threads]
    outcome = run_actions(command, **preload(variant), KIMGSHIM_REPORT=tmp_path / "reports")
    assert (outcome.status, outcome.stdout) == (0, "2000 steps\n"), outcome.stderr
    named = [message["library"].split()[0] for message in outcome.messages]
    assert sorted(name for name in named if name.startswith(str(tmp_path))) == failing
    assert len(named) == len(runtimes) + 2


@pytest.mark.parametrize("action", ["fresh_lookup", "bad_load"])
def test_a_collector_that_stops_every_thread(action):
    assert run_actions([action_program("stop_the_world"), "1000", action, "unload_nothing"]).status == 0


def test_the_shims_own_heap():
    assert run([BUILD / "tests/host_safety/heap_user"]).stdout == "whole\n"


def test_the_checking_build_can_fail():
    outcome = run(["true"], CHECKED | {"BREAK_THE_RULE": "1"})
    assert (outcome.status, outcome.stderr) == (-signal.SIGABRT, "called under the lock: access\n")


@pytest.mark.parametrize("variant", ["checked", "old_loader"])
@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_11, STATIC_12], ids=str)
def test_a_runtimes_failure_under_a_variant(runtime, loading, variant, tmp_path):
    env = preload(variant) | {"CUDA_MODULE_LOADING": loading, "KIMGSHIM_REPORT": tmp_path, "PRINT_TEXT": "1"}
    outcome = run_on_gpu([runtime.routes(), "chevrons", "0", "1"], "7.5,8.6", env=env)
    assert outcome.status in (1, 2), outcome.stderr
    assert "machine code for sm_75" in outcome.messages[-1]["has"]


@pytest.mark.parametrize("variant", ["checked", "old_loader"])
@pytest.mark.parametrize(
    "loader", ["cuModuleLoad", "cuLibraryLoadData", "cuLibraryLoadFromFile", "cuLinkAddData", "cuLinkAddFile"]
)
def test_a_drivers_failure_under_a_variant(loader, variant):
    command = [*driver_routes("proc"), loader, plain_image("sm_75", "-rdc=true")]
    outcome = run_on_gpu(command, "8.6", env=preload(variant))
    assert (outcome.status, outcome.message["has"]) == (1, "machine code for sm_75; no PTX")
