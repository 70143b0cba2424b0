"""simgpu's lock cannot deadlock against a program's fork handlers, or against the loader."""

import subprocess
from pathlib import Path

import pytest

from support.driver_api import driver_program
from support.paths import SIMGPU
from support.run import run_on_gpu


@pytest.mark.parametrize("case", ["mutex", "child-handler", "cuda-in-child", "thread-start"])
def test_a_healthy_program_finishes(case):
    program = driver_program("lock_order", Path(__file__).parent / "lock_order.c", "-rdynamic")
    outcome = run_on_gpu([program, case], "8.6", shim=False, timeout=90)
    assert (outcome.status, outcome.stderr) == (0, "")


def test_no_call_enters_the_loader():
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", SIMGPU]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "BIND_NOW" in listing
    assert "__tls_get_addr" not in listing
