"""A diagnosis uses little of the program's stack, and does not follow it past its end."""

import json

import pytest

from support.actions import action_program, assert_acted, run_actions
from support.build import nvcc

# Its demangling recurses 200 levels deep.
DEEP_NAME = "_Z4deepI" + "1AI" * 200 + "i" + "E" * 200 + "Evv"


@pytest.mark.parametrize("action", ["optional_lookup", "bad_load", "bad_launch"])
@pytest.mark.parametrize("ending", ["dead", "zero", "function", "data", "call"])
def test_a_coroutine_whose_stack_ends_in_anything(ending, action, tmp_path):
    program = action_program("stacks")
    assert_acted(run_actions([program, ending, action], KIMGSHIM_REPORT=tmp_path), action)
    for report in tmp_path.iterdir():
        (finding,) = json.loads(report.read_text())["findings"]
        assert [frame["library"] for frame in finding["stack"]].count(str(program)) == 1 + (ending == "call")


@pytest.mark.parametrize("action", ["first_launch", "optional_lookup", "bad_load", "bad_launch"])
def test_the_programs_stack_is_barely_used(action, tmp_path):
    source = tmp_path / "deep.cu"
    source.write_text(f'extern "C" __global__ void {DEEP_NAME}() {{}}\n')
    env = {"BAD_IMAGE": nvcc("deep.fatbin", "-fatbin", source, images="sm_75")} if action == "bad_load" else {}
    command = [action_program("stacks"), "zero", action]
    plain, with_shim = (run_actions(command, shim, KIMGSHIM_REPORT=tmp_path, **env) for shim in (False, True))
    assert_acted(with_shim, action)
    assert ("kernel deep<" in with_shim.stderr) == bool(env)
    used = [int(outcome.stdout.split()[-2]) for outcome in (plain, with_shim)]
    assert used[1] - used[0] < 8192
