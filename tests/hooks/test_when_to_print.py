"""Failures that a healthy program can meet too: loads at start-up, and queries."""

import pytest

from support.run import run_on_gpu, run_unchanged
from support.runtimes import PROGRAMS, SHARED, SHARED_12, SHARED_13, STATIC, STATIC_11, STATIC_12, STATIC_13

EAGER = {"CUDA_MODULE_LOADING": "EAGER"}
KERNEL = "wanted<float>(float*)"


def partly_fitting(runtime, *flags):
    routes = runtime.compile(PROGRAMS / "runtime_routes.cu", *flags, images="sm_75")
    return runtime.link("routes", routes, runtime.compile(PROGRAMS / "fitting.cu", images="sm_86"))


def severities(outcome):
    return [message.severity for message in outcome.messages]


@pytest.mark.parametrize("runtime", [*SHARED[1:], STATIC[3], STATIC_12, STATIC[5]], ids=str)
def test_a_launch_after_eager_loading_is_an_error(runtime):
    outcome = run_unchanged([runtime.routes(), "chevrons"], "8.6", env=EAGER)
    assert severities(outcome) in (["error"], ["warning", "error"])
    assert outcome.messages[-1]["kernel"] == KERNEL


@pytest.mark.parametrize("runtime", [*STATIC[:3], STATIC_13], ids=str)
def test_some_static_runtimes_show_only_the_eager_load(runtime):
    message = run_unchanged([runtime.routes(), "chevrons"], "8.6", env=EAGER).message
    assert message.severity == "warning"
    assert message.headline.startswith("no kernel image for sm_86 in routes")


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_11, STATIC_12, STATIC_13], ids=str)
@pytest.mark.parametrize(("flags", "env"), [((), EAGER), (("-DMANAGED",), {})], ids=["eager", "managed"])
class TestALoadThatNothingNeeds:
    def test_is_a_warning_if_the_library_cannot_run_at_all(self, runtime, flags, env):
        outcome = run_unchanged([runtime.routes(*flags), "unused"], "8.6", env=env | {"KIMGSHIM_ON_ERROR": "exit"})
        assert (outcome.status, severities(outcome)) == (0, ["warning"])

    def test_is_deferred_otherwise(self, runtime, flags, env):
        outcome = run_on_gpu([partly_fitting(runtime, *flags), "unused"], "8.6", env=env)
        assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("runtime", [SHARED_12, SHARED_13, STATIC_12], ids=str)
def test_a_launch_from_a_module_with_a_managed_variable(runtime):
    message = run_unchanged([partly_fitting(runtime, "-DMANAGED"), "chevrons"], "8.6").message
    assert (message.severity, message["kernel"]) == ("error", KERNEL)
    assert message["also"].startswith("3 kernels in 1 loaded library")


class TestADeferredQuery:
    def query(self, **env):
        return run_on_gpu([partly_fitting(SHARED_12), "attributes"], "8.6", env=env)

    def test_is_emitted_when_its_text_is_asked_for(self):
        message = self.query(PRINT_TEXT="1").message
        assert (message.severity, message["kernel"]) == ("error", KERNEL)

    def test_is_emitted_on_request(self):
        warning, note = self.query(KIMGSHIM_VERBOSE="1").messages
        assert warning["kernel"] == KERNEL
        assert "findings spoken: 1" in note.headline


def test_once_for_each_architecture():
    outcome = run_on_gpu([SHARED_12.routes(), "chevrons", "0", "1", "2"], "8.6,8.6,9.0")
    assert [message["needs"][:12] for message in outcome.messages] == ["sm_86 (GPU 0", "sm_90 (GPU 2"]


class TestADriverWithoutALog:
    def test_names_suspects_at_a_failing_exit(self):
        message = run_unchanged([STATIC_11.routes(), "chevrons"], "8.6", 535).message
        assert message.severity == "warning"
        assert message["library"].startswith(str(STATIC_11.routes()))
        assert message["call"].startswith("none was seen to fail")

    def test_is_silent_at_a_good_exit(self):
        assert run_on_gpu([STATIC_11.routes(), "unused"], "8.6", 535).stderr == ""
