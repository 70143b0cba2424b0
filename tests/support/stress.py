"""Command lines for the scenarios of tests/host_safety/programs/stress.c."""

from support.build import Argument
from support.driver_api import driver_program, plain_image
from support.paths import TESTS
from support.runtimes import SHARED_12, Runtime, kernel_library


def stress_command(name: str, count: int, *flags: Argument, runtime: Runtime = SHARED_12) -> list[Argument]:
    """The command that runs one scenario, with device code built only for sm_75."""
    program = driver_program("stress", TESTS / "host_safety/programs/stress.c", *flags)
    return [program, name, str(count), plain_image("sm_75"), kernel_library(runtime, "sm_75")]
