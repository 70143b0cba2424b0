"""Runs the programs that are built on tests/host_safety/programs/actions.h."""

from collections.abc import Sequence
from pathlib import Path

from support.build import Argument, cc
from support.driver_api import driver_program, plain_image
from support.paths import BUILD, SHIM, SIMGPU, TESTS
from support.run import Outcome, run_on_gpu
from support.runtimes import SHARED_12, kernel_library

PROGRAMS = TESTS / "host_safety/programs"
LIBRARY = ("-shared", "-fPIC", "-Wl,-z,lazy")

# What each action returns on the 8.6 GPU. Those that return 209 get a message.
RESULTS = {
    "good_load": 0,
    "good_launch": 0,
    "first_launch": 0,
    "find_pointer": 0,
    "optional_lookup": 500,
    "bad_load": 209,
    "bad_launch": 209,
}


def preload(variant: str = "") -> dict[str, str]:
    """LD_PRELOAD for a variant of tests/host_safety/CMakeLists.txt, or for the shim itself."""
    shim = BUILD / "tests/host_safety" / variant / SHIM.name if variant else SHIM
    return {"LD_PRELOAD": f"{shim}:{SIMGPU}"}


def launcher(*flags: Argument) -> Path:
    return driver_program("launcher.so", PROGRAMS / "launcher.c", *LIBRARY, *flags)


def action_program(name: str) -> Path:
    return cc(name, PROGRAMS / f"{name}.c", "-rdynamic", "-pthread", "-ldl")


def run_actions(command: Sequence[Argument], shim: bool = True, **env: str | Path) -> Outcome:
    paths = {
        "ACTIONS": driver_program("actions.so", PROGRAMS / "actions.c", *LIBRARY),
        "GOOD_IMAGE": plain_image("sm_75,sm_86"),
        "BAD_IMAGE": plain_image("sm_75"),
        "GOOD_LIBRARY": kernel_library(SHARED_12, "sm_86"),
        "BAD_LIBRARY": kernel_library(SHARED_12, "sm_75"),
        "LAUNCHER": launcher(),
    }
    return run_on_gpu(command, "8.6", shim=shim, env={**paths, **env})


def assert_acted(outcome: Outcome, action: str) -> None:
    """The action gave its result, and a message if it failed."""
    assert (outcome.status, outcome.stdout.splitlines()[:1]) == (0, [f"returned {RESULTS[action]}"]), outcome.stderr
    assert [message.severity for message in outcome.messages] == ["error"] * (RESULTS[action] == 209)
