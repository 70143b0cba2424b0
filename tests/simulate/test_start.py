"""The simulated GPU comes up beside other preloads and under untested drivers, or `simulate` says why not."""

import resource

import pytest

from support.build import cc
from support.paths import TESTS

TCMALLOC = "libtcmalloc_minimal.so.4"
STARTED = "CUDA 13.2\n8.6 NVIDIA GeForce RTX 3090: 0\n"


@pytest.fixture
def takes_ioctl():
    return cc("libtakes_ioctl.so", "-shared", "-fPIC", TESTS / "simgpu/takes_calls.c")


@pytest.mark.parametrize("library", [TCMALLOC, "libjemalloc.so.2", None])
def test_a_preload_that_keeps_calls_to_itself_does_no_harm(simulate, probe, module, takes_ioctl, library):
    outcome = simulate("--gpu", "8.6", probe, module("sm_86"), local=595, env={"LD_PRELOAD": library or takes_ioctl})
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (0, STARTED, 1), outcome.stderr


@pytest.mark.parametrize("call", ["mmap", "ioctl"])
def test_one_that_the_command_puts_first_is_named(simulate, probe, takes_ioctl, call):
    library = TCMALLOC if call == "mmap" else takes_ioctl
    outcome = simulate("--gpu", "8.6", "sh", "-c", f"LD_PRELOAD={library}:$LD_PRELOAD {probe}", local=595)
    assert outcome.stdout.startswith("cuInit: ")
    assert outcome.stderr.count(f"{library} defines {call} and does not pass it on") == 1


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "LD_LIBRARY_PATH", "SIMGPU"])
@pytest.mark.parametrize("script", ["env -u {} printenv", "unset {}; exec printenv"])
def test_a_command_that_drops_a_variable_is_told(simulate, variable, script):
    outcome = simulate("--gpu", "8.6", "bash", "-c", script.format(variable), local=595)
    assert outcome.status == 0
    assert outcome.stderr.count(f"printenv may not find the simulated GPU, because {variable} no longer has") == 1


@pytest.mark.parametrize(("value", "lines"), [("/opt/lib", 2), ("/opt/lib:$LD_LIBRARY_PATH", 1)])
def test_a_library_path_may_be_added_to_but_not_replaced(simulate, value, lines):
    outcome = simulate("--gpu", "8.6", "sh", "-c", f"LD_LIBRARY_PATH={value} env env true", local=595)
    assert outcome.stderr.count("\n") == lines


def test_a_helper_with_a_new_environment_gets_no_warning(simulate):
    assert simulate("--gpu", "8.6", "env", "-i", "true", local=595).stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("limit", "size", "reason"),
    [(resource.RLIMIT_FSIZE, 1 << 20, "ulimit -f"), (resource.RLIMIT_AS, 1 << 30, "ulimit -v")],
)
def test_a_limit_that_prevents_it_is_named(simulate, limit, size, reason):
    outcome = simulate("--gpu", "8.6", "echo", local=595, preexec_fn=lambda: resource.setrlimit(limit, (size, size)))
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (125, "", 1)
    assert "the simulated GPU did not come up under driver 595.45.04: " in outcome.stderr
    assert reason in outcome.stderr


@pytest.mark.parametrize("options", [[], ["--driver", "550"], ["--driver", "12.4"], ["--each"]])
def test_an_untested_driver_on_the_library_path_is_tried(simulate, probe, module, tmp_path, options):
    outcome = simulate("--gpu", "A100", *options, probe, module("sm_75"), local=550)
    assert "CUDA 12.4\n8.0 A100: 209\n" in outcome.stdout
    assert "on the library path is untested on the simulated GPU" in outcome.stderr
    assert "sm_80" in outcome.message.headline
    assert not (tmp_path / "calls").exists()


def test_a_tested_driver_replaces_one_that_does_not_know_the_gpu(simulate, probe):
    outcome = simulate("--gpu", "B200", probe, local=550)
    assert outcome.stdout == "CUDA 13.2\n10.0 B200\n"
    assert "on the library path does not bring up B200 (sm_100): cuInit returned 100" in outcome.stderr


def test_another_driver_can_still_be_asked_for(simulate, probe):
    outcome = simulate("--gpu", "A100", "--driver", "575", probe, local=550)
    assert outcome.stdout.startswith("CUDA 12.9\n")
    assert "warning" not in outcome.stderr
