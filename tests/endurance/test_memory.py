"""The shim's memory does not grow, and the host keeps running when the shim's allocations fail."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.actions import preload
from support.run import run_on_gpu
from support.runtimes import SHARED_12, STATIC_12
from support.stress import stress_command

WITH_FAILING_ALLOCATOR = preload("failing_allocator")


def count_allocations(command, gpu, **env):
    """How many allocations the shim made, how many bytes were still in use at exit, and the program's output."""
    outcome = run_on_gpu(command, gpu, env=WITH_FAILING_ALLOCATOR | {"TALLY": "1"} | env, timeout=900)
    made, in_use = re.search(r"allocations (\d+), in use (\d+)", outcome.stderr).groups()
    return int(made), int(in_use), outcome.stdout.splitlines()


@pytest.mark.parametrize(("gpu", "count", "result"), [("8.6", 10_000, 209), ("7.5", 500, 0)])
def test_cycles_of_load_fail_and_unload(gpu, count, result):
    _, in_use_early, early = count_allocations(stress_command("cycles", 10), gpu)
    _, in_use_late, late = count_allocations(stress_command("cycles", count), gpu)
    assert late == [f"{3 * count} returned {result}", early[1]]
    # The allocator may round a block up differently; a leak would be at least a byte each cycle.
    assert in_use_late - in_use_early < count


@pytest.mark.parametrize(("gpu", "result"), [("7.5", 0), ("8.6", 209)])
def test_a_million_launches_allocate_nothing(gpu, result):
    few, many = (count_allocations(stress_command("launches", count), gpu) for count in (10, 1_000_000))
    assert many[2][0] == f"1000000 returned {result}"
    assert many[0] == few[0]


@pytest.mark.parametrize(
    ("variable", "name", "runtime", "saves"),
    [
        ("REFUSE", "launches", SHARED_12, True),
        ("REFUSE", "cycles", STATIC_12, False),
        ("REFUSE_ALL_FROM", "cycles", SHARED_12, False),
    ],
    ids=str,
)
def test_each_allocation_fails_in_turn(variable, name, runtime, saves, tmp_path):
    def saving(directory):
        return {"KIMGSHIM_REPORT": tmp_path / directory} if saves else {}

    command = stress_command(name, 1, runtime=runtime)
    made, _, expected = count_allocations(command, "8.6", **saving("whole"))
    truth = {(message["has"], message["needs"]) for message in run_on_gpu(command, "8.6").messages}

    def refuse(number):
        outcome = run_on_gpu(command, "8.6", env=WITH_FAILING_ALLOCATOR | {variable: str(number)} | saving(str(number)))
        assert (number, outcome.status, outcome.stdout.splitlines()) == (number, 0, expected)
        printed = [message for message in outcome.messages if message.severity != "note"]
        assert {(message["has"].split(" (typical")[0], message["needs"]) for message in printed} <= truth, number
        assert all(json.loads(path.read_text())["findings"] for path in tmp_path.glob(f"{number}/*"))

    assert made > 100
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(refuse, range(1, made + 1)))
