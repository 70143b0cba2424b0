"""The KIMGSHIM_ variables, the error text, and how a message is written."""

import os
import pty
import re
import signal
import subprocess

import pytest

from support.driver_api import driver_routes, plain_image
from support.paths import SHIM
from support.run import REMINDER, clean_environment, gpu_environment, parse_messages, run, run_on_gpu
from support.runtimes import PROGRAMS, SHARED_12, STATIC_12

CUDA_TEXT = "no kernel image is available for execution on the device"


def launch(gpu="8.6", route="chevrons", cwd=None, **env):
    return run_on_gpu([SHARED_12.routes(), route], gpu, env=env, cwd=cwd)


def text_of(outcome):
    return outcome.stdout.split("text: ")[1].rstrip("\n")


class TestLog:
    def test_takes_the_messages_and_appends(self, tmp_path):
        for _ in range(2):
            assert launch(cwd=tmp_path, KIMGSHIM_LOG="log").stderr == ""
        assert [message.severity for message in parse_messages((tmp_path / "log").read_text())] == ["error"] * 2

    def test_that_cannot_be_written_falls_back_to_stderr(self, tmp_path):
        note, message = launch(KIMGSHIM_LOG=tmp_path / "absent/log").messages
        assert note.headline.endswith("absent/log: No such file or directory; using stderr")
        assert message.severity == "error"


def test_a_healthy_run_writes_no_file(tmp_path):
    outcome = launch("7.5", KIMGSHIM_LOG=tmp_path / "log", KIMGSHIM_REPORT=tmp_path / "reports")
    assert (outcome.status, outcome.stderr, list(tmp_path.iterdir())) == (0, "", [])


@pytest.mark.parametrize(("action", "status"), [("continue", 1), ("exit", 209), ("abort", -signal.SIGABRT)])
def test_on_error(action, status):
    outcome = launch(KIMGSHIM_ON_ERROR=action)
    assert (outcome.status, outcome.message.severity) == (status, "error")
    assert ("returned 209" in outcome.stdout) == (action == "continue")


def test_a_warning_does_not_end_the_process():
    outcome = launch(route="attributes", KIMGSHIM_ON_ERROR="exit")
    assert (outcome.status, outcome.message.severity) == (1, "warning")


class TestErrorText:
    def test_of_the_runtime(self):
        assert text_of(launch(PRINT_TEXT="1")) == f"{CUDA_TEXT} [sm_86, routes, wanted<float>]"

    @pytest.mark.parametrize("how", ["link", "dlsym", "proc"])
    def test_of_the_driver(self, how):
        command = [*driver_routes(how), "cuLibraryLoadFromFile", plain_image("sm_75")]
        outcome = run_on_gpu(command, "8.6", env={"PRINT_TEXT": "1"})
        assert text_of(outcome) == f"{CUDA_TEXT} [sm_86, plain.fatbin, plain]"

    def test_can_be_left_alone(self):
        outcome = launch(PRINT_TEXT="1", KIMGSHIM_ERROR_TEXT="0")
        assert (text_of(outcome), outcome.message.severity) == (CUDA_TEXT, "error")

    def test_of_success_is_unchanged(self):
        assert text_of(launch("7.5", PRINT_TEXT="1")) == "no error"

    def test_is_safe_as_a_format_and_in_a_buffer(self, tmp_path):
        program = tmp_path / ("%n%s\x1b[2J" + "x" * 200)
        program.write_bytes(SHARED_12.routes().read_bytes())
        program.chmod(0o755)
        outcome = run_on_gpu([program, "chevrons"], "8.6", env={"PRINT_TEXT": "1"})
        assert re.fullmatch(rf"{CUDA_TEXT} \[sm_86, [ -$&-~]+\]", text_of(outcome))
        assert len(text_of(outcome)) <= 127
        assert "\x1b" not in outcome.stderr


def test_verbose_prints_what_was_seen():
    assert launch("7.5", KIMGSHIM_VERBOSE="1").message.headline == (
        "GPUs seen: 1; kernels registered with a shared runtime: 3; driver loads: 1; driver's log: heard; "
        "findings spoken: 0; failures held: 0"
    )


@pytest.mark.parametrize(
    ("variable", "good"),
    [
        ("KIMGSHIM_ON_ERROR", "continue, exit or abort"),
        ("KIMGSHIM_ERROR_TEXT", "0 or 1"),
        ("KIMGSHIM_VERBOSE", "0 or 1"),
    ],
)
def test_a_bad_value_gets_one_warning(variable, good):
    outcome = launch(**{variable: "y\x1bes"})
    warning, message = outcome.messages
    assert warning.headline.startswith(f"{variable}=y\\x1bes is not valid; use {good}")
    assert (outcome.status, message.severity) == (1, "error")


def test_a_message_is_one_write_at_the_failing_call():
    # In packet mode, each read of a pipe gives one write.
    reading, writing = os.pipe2(os.O_DIRECT)
    command = ["stdbuf", "-oL", SHARED_12.routes(), "chevrons"]
    subprocess.run(command, env=clean_environment() | gpu_environment("8.6"), stdout=writing, stderr=writing)
    os.close(writing)
    writes = [packet.decode() for packet in iter(lambda: os.read(reading, 4096), b"")]
    os.close(reading)
    assert "fix" in parse_messages(writes[0])[0].fields
    assert writes[1:3] == ["GPU 0: returned 209, pending 209, errno 33\n"] * 2
    assert [bool(REMINDER.fullmatch(write)) for write in writes[3:]] == [True]


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(env, coloured):
    ours, theirs = pty.openpty()
    environment = gpu_environment("8.6") | {"TERM": "xterm"} | env
    subprocess.run([SHARED_12.routes(), "chevrons"], env=environment, stdout=subprocess.DEVNULL, stderr=theirs)
    shown = os.read(ours, 8192)
    os.close(ours)
    os.close(theirs)
    assert b"no kernel image" in shown
    assert (b"\x1b[" in shown) == coloured


def test_the_path_is_clean_and_absolute(tmp_path):
    library = STATIC_12.build("libroutes.so", PROGRAMS / "runtime_routes.cu", images="sm_75")
    (tmp_path / "link").symlink_to(library.parent)
    program = STATIC_12.link("routes", f"-L{library.parent}", "-lroutes")
    search = gpu_environment("8.6")["LD_LIBRARY_PATH"] + ":./link/../" + library.parent.name
    outcome = run_on_gpu([program, "chevrons"], "8.6", env={"LD_LIBRARY_PATH": search}, cwd=tmp_path)
    assert outcome.message["library"].startswith(f"{library} ")


def test_nothing_is_printed_for_a_program_without_cuda():
    outcome = run(["sh", "-c", "echo out; exit 3"], {"LD_PRELOAD": SHIM})
    assert (outcome.status, outcome.stdout, outcome.stderr) == (3, "out\n", "")
