"""`kimgshim simulate --each`: one run on each GPU, and one table."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.build import nvcc
from support.paths import KIMGSHIM, driver_directory
from support.run import clean_environment, run
from support.runtimes import SHARED_12, STATIC_11, Runtime
from support.small_disk import UNUSABLE_DISKS, with_tmpfs
from support.terminal import on_terminal, too_wide

REMINDER = "Kernels compute nothing here"
ENDED = "XZ"
SOURCE = Path(__file__).with_name("unchecked.cu")


@pytest.fixture(scope="module")
def unchecked():
    return nvcc("unchecked", SOURCE, images="sm_75,sm_80")


@pytest.fixture
def each(simulate, tmp_path):
    """Runs with --each, and checks that no temporary file is left."""

    def each(gpus, *arguments, env=None, **options):
        (tmp_path / "tmp").mkdir(exist_ok=True)
        options = {
            "local": 595,
            "cwd": tmp_path,
            **({} if "input" in options else {"stdin": subprocess.DEVNULL}),
            **options,
        }
        outcome = simulate(
            "--each", "--gpu", gpus, *arguments, env={"TMPDIR": tmp_path / "tmp", **(env or {})}, **options
        )
        assert not list((tmp_path / "tmp").iterdir())
        return outcome

    return each


def rows(stdout):
    """The table's lines, as lists of cells."""
    (table,) = re.findall(r"(?ms)^GPU +Driver +Status +Result\n(.*?)\n\n", stdout)
    return [re.split(r"  +", line.strip()) for line in table.splitlines()]


def test_an_unchecked_launch_fails_the_gpus_that_it_fails_on(each, unchecked):
    outcome = each("V100,T4,A100,rtx 5090", unchecked)
    assert outcome.status == 1
    assert rows(outcome.stdout) == [
        ["V100 (sm_70)", "575.57.08", "0", "error: unchecked: gpu-too-old"],
        ["T4 (sm_75)", "595.45.04", "0", "passed"],
        ["A100 (sm_80)", "595.45.04", "0", "passed"],
        ["RTX 5090 (sm_120)", "595.45.04", "0", "error: unchecked: gpu-too-new"],
    ]
    assert "Passed on 2 of 4 GPUs.\n" in outcome.stdout
    assert "did not notice" in outcome.stdout
    assert REMINDER not in outcome.stdout
    assert [message.headline.split()[4] for message in outcome.messages] == ["sm_70", "sm_120"]


def test_more_gpus_than_one_machine_holds(each, unchecked):
    outcome = each("T4," * 9, "--driver", "590", unchecked)
    assert (outcome.status, rows(outcome.stdout)) == (0, [["T4 (sm_75)", "590.48.01", "0", "passed"]] * 9)
    assert outcome.stdout.endswith("\n\nPassed on 9 of 9 GPUs.\n")


@pytest.mark.parametrize(("script", "status"), [("exit 3", "3"), ("exit 127", "127"), ("kill -ABRT $$", "signal 6")])
def test_a_failure_with_no_finding_is_shown_as_just_that(each, script, status):
    outcome = each("T4,A100", "sh", "-c", script)
    assert outcome.status == 1
    assert [row[2:] for row in rows(outcome.stdout)] == [[status, "failed with no finding"]] * 2
    assert REMINDER in outcome.stdout


def test_a_run_that_only_looked_at_the_gpu_says_so(each, probe):
    outcome = each("T4", probe)
    assert (outcome.status, rows(outcome.stdout)[0][3]) == (0, "passed, but never used the GPU")


def test_a_warning_is_shown_and_does_not_fail(each):
    query = nvcc("query", SOURCE, "-DONLY_ASK", images="sm_75", runtime="shared")
    outcome = each("H100", query)
    assert (outcome.status, rows(outcome.stdout)[1]) == (0, ["warning: query: gpu-too-new"])


@pytest.mark.parametrize(
    ("runtime", "flags"), [(STATIC_11, []), (STATIC_11, ["-DBY_ADDRESS"]), (Runtime("12.4", "static"), ["-DMANAGED"])]
)
def test_a_launch_that_shows_only_as_a_failed_load_fails(each, runtime, flags):
    outcome = each("T4,H100", runtime.build("old", SOURCE, *flags, images="sm_75"))
    assert (outcome.status, [row[3] for row in rows(outcome.stdout)]) == (1, ["passed", "error: old: gpu-too-new"])
    assert ": warning: " in outcome.stderr


def test_a_stale_object_under_a_static_runtime_11_fails(each):
    current = STATIC_11.compile(SOURCE, "-Dmain=unused", "-Dfill=current", images="sm_90")
    outcome = each("H100", STATIC_11.link("old", STATIC_11.compile(SOURCE, images="sm_75"), current))
    assert (outcome.status, rows(outcome.stdout)[0][3]) == (1, "error: old: gpu-too-new")


def test_a_shared_runtimes_load_at_start_up_does_not_fail(each):
    outcome = each("H100", SHARED_12.build("idle", SOURCE, "-DMANAGED", "-DONLY_START", images="sm_75"))
    assert (outcome.status, rows(outcome.stdout)[1]) == (0, ["warning: idle: gpu-too-new"])


def test_a_pass_under_a_driver_without_a_log_says_what_it_can_miss(each, unchecked):
    assert "A driver before 575 hides" in each("T4", unchecked, local=535).stdout
    assert "A driver before 575 hides" not in each("T4", unchecked, local=575).stdout


def test_a_warning_in_a_run_without_a_context_fails(each):
    query = nvcc("query", SOURCE, "-DONLY_ASK", images="sm_75", runtime="shared")
    outcome = each("H100", "env", "--unset=SIMGPU_USE_FILE", query)  # the context is then not recorded
    assert outcome.status == 1
    assert [row[-1] for row in rows(outcome.stdout)] == [
        "failed, and never used the GPU",
        "warning: query: gpu-too-new",
    ]
    assert "Passed on 0 of 1 GPU.\n" in outcome.stdout


def test_the_errors_of_all_processes_are_listed_once(each, unchecked, probe, module):
    outcome = each("H100", "sh", "-c", f"{unchecked}; {unchecked}; {probe} {module('sm_120')}")
    assert sorted(row[-1] for row in rows(outcome.stdout)) == [
        "error: kernel.fatbin: gpu-too-old",
        "error: unchecked: gpu-too-new",
    ]


@pytest.mark.parametrize(
    "script",
    ["{} 2>/dev/null", "KIMGSHIM_LOG=log {}", "KIMGSHIM_REPORT=elsewhere {} 2>/dev/null", "{} >out 2>&1; rm -r saved"],
)
def test_an_error_is_shown_and_counted_wherever_the_command_sends_it(each, unchecked, script):
    outcome = each("H100", "--report", "saved", "sh", "-c", script.format(unchecked))
    assert (outcome.status, rows(outcome.stdout)[0][3]) == (1, "error: unchecked: gpu-too-new")
    assert "sm_90" in outcome.message["fix"]


def test_an_error_that_could_not_be_saved_still_fails(each, unchecked):
    outcome = each("H100", "env", "KIMGSHIM_REPORT_COPY=/dev/null/full", unchecked)
    assert (outcome.status, rows(outcome.stdout)[0][3]) == (1, "an error whose report is missing; see its output")


def test_a_librarys_name_stays_text(each, unchecked, tmp_path):
    odd = tmp_path / "a\x1b[31m\nb"
    odd.write_bytes(unchecked.read_bytes())
    odd.chmod(0o755)
    assert rows(each("H100", odd).stdout)[0][3] == r"error: a\x1b[31m\x0ab: gpu-too-new"


def test_each_runs_output_follows_its_own_heading(each):
    outcome = each("T4,H100", "sh", "-c", 'printf "out $SIMGPU"; echo "err $SIMGPU" >&2')
    first, second = "== [1/2] T4 (sm_75), driver 595.45.04\n", "== [2/2] H100 (sm_90), driver 595.45.04\n"
    assert outcome.stdout.startswith(f"{first}out 7.5:T4\n\n{second}out 9.0:H100\n\nGPU ")
    assert outcome.stderr == f"{first}err 7.5:T4\n{second}err 9.0:H100\n"


def test_each_run_gets_the_whole_input(each):
    outcome = each("T4,H100", "wc", "-c", input="x" * 300_000)
    assert outcome.stdout.count("\n300000\n") == 2


def test_an_input_that_never_ends_does_not_hold_it_up(each):
    reading, writing = os.pipe()
    assert each("T4,H100", "true", stdin=reading).status == 0
    os.close(reading)
    os.close(writing)


def test_reports_and_output_are_saved_for_each_gpu(each, unchecked, tmp_path):
    each("T4,RTX 5090,RTX 5090", "--report", "saved", "sh", "-c", f"cd / && echo $SIMGPU && {unchecked}")
    saved = tmp_path / "saved"
    assert {entry.name: len(list(entry.glob("*.json"))) for entry in saved.iterdir()} == {
        "T4": 0,
        "RTX-5090": 1,
        "RTX-5090-2": 1,
    }
    assert (saved / "T4/output.log").read_text() == "7.5:T4\n"
    assert "no kernel image for sm_120" in (saved / "RTX-5090/output.log").read_text()
    assert "sm_120" in run([KIMGSHIM, "report", saved]).stdout


def test_an_earlier_runs_reports_are_kept_but_not_counted(each, unchecked, tmp_path):
    assert each("H100", "--report", "saved", unchecked).status == 1
    assert each("H100", "--report", "saved", "true").status == 0
    assert len(list(tmp_path.glob("saved/H100/*.json"))) == 1


def wait_for_state(pid, states):
    """Waits until the process is in one of the kernel's states, in which X stands for gone."""
    for _ in range(6000):
        try:
            state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        except OSError:
            state = "X"
        if state in states:
            return
        time.sleep(0.01)
    pytest.fail(f"process {pid} stays in state {state}")


def test_a_process_that_a_run_leaves_behind_is_ended(each):
    outcome = each("T4", "sh", "-c", "sleep 600 & echo $!")
    assert outcome.status == 0
    wait_for_state(outcome.stdout.splitlines()[1], ENDED)


@pytest.fixture
def start(user, tmp_path):
    """Starts a shell script on three GPUs, and returns the process with a pipe from its stdout."""

    def default_signals():
        for number in (signal.SIGINT, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)

    def start(script):
        (tmp_path / "tmp").mkdir()
        env = {"TMPDIR": str(tmp_path / "tmp"), "LD_LIBRARY_PATH": str(driver_directory(595))}
        return subprocess.Popen(
            [KIMGSHIM, "simulate", "--each", "--gpu", "T4,A100,H100", "sh", "-c", script],
            env=clean_environment() | user | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=default_signals,
        )

    yield start
    assert not list((tmp_path / "tmp").iterdir())


def started_pid(process):
    return next(line for line in process.stdout if line.startswith("started")).split()[1]


@pytest.mark.parametrize(
    ("number", "trap"),
    [(signal.SIGINT, "echo cleaned; exit 1"), (signal.SIGTERM, "echo cleaned; exit 1"), (signal.SIGINT, "")],
)
def test_a_signal_stops_the_command_and_the_remaining_runs(start, number, trap):
    process = start(f'[ $SIMGPU = 7.5:T4 ] && exit; trap "{trap}" INT TERM; sleep 600 & echo started $!; wait')
    pid = started_pid(process)
    process.send_signal(number)
    rest = process.stdout.read()
    assert process.wait() == -number
    assert rest.startswith("cleaned\n") == bool(trap)
    assert [row[2:] for row in rows(rest)][1:] == [["-", "interrupted"], ["-", "not run"]]
    wait_for_state(pid, ENDED)


def test_a_reader_that_has_stalled_cannot_prevent_a_stop(start):
    process = start("echo started $$; exec yes")
    pid = started_pid(process)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    wait_for_state(pid, ENDED)


def test_a_reader_that_has_gone_stops_it(start):
    process = start("echo started $$; exec yes")
    started_pid(process)
    process.stdout.close()
    assert process.wait(60) == -signal.SIGPIPE


def test_ctrl_z_suspends_the_command_too(start):
    process = start("echo started $$; exec sleep 600")
    pid = started_pid(process)
    process.send_signal(signal.SIGTSTP)
    wait_for_state(pid, "T")
    wait_for_state(process.pid, "T")
    process.send_signal(signal.SIGCONT)
    wait_for_state(pid, "S")
    process.terminate()
    process.communicate()


def test_a_table_that_cannot_be_written_is_a_failure_of_ours(user):
    outcome = run(["sh", "-c", '"$@" >/dev/full', "sh", KIMGSHIM, "simulate", "--each", "--gpu", "T4", "true"], user)
    assert (outcome.status, outcome.stderr.count("cannot write to standard output")) == (125, 1)


def on_small_disk(user, directory, mount, *arguments):
    env = {**user, "TMPDIR": directory, "LD_LIBRARY_PATH": driver_directory(595)}
    return run([*with_tmpfs(directory, *mount), KIMGSHIM, "simulate", "--gpu", "T4,A100", *arguments], env, input="")


@pytest.mark.parametrize(("options", "taken", "cause"), UNUSABLE_DISKS)
def test_only_each_needs_room_in_the_temporary_folder(user, tmp_path, options, taken, cause):
    (tmp_path / "tmp").mkdir()
    assert on_small_disk(user, tmp_path / "tmp", (options, taken), "true").status == 0
    outcome = on_small_disk(user, tmp_path / "tmp", (options, taken), "--each", "true")
    assert (outcome.status, outcome.stdout) == (125, "")
    assert outcome.stderr.endswith(f"{tmp_path}/tmp: {cause}; TMPDIR names another place\n")


def test_a_run_that_fills_the_temporary_folder_does_not_pass(user, tmp_path):
    (tmp_path / "tmp").mkdir()
    fill = ["sh", "-c", 'cat /dev/zero >"$TMPDIR/large" 2>/dev/null; true']
    outcome = on_small_disk(user, tmp_path / "tmp", ("size=4m",), "--each", *fill)
    assert (outcome.status, [row[3] for row in rows(outcome.stdout)]) == (125, ["interrupted", "not run"])
    assert "No space left on device; TMPDIR names another place" in outcome.stderr


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/", 126)])
def test_a_command_that_cannot_be_executed_is_tried_once(each, command, status):
    outcome = each("T4,A100", command)
    assert (outcome.status, outcome.stderr.count("cannot run")) == (status, 1)


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["T4,K10"], "the simulator cannot play sm_30 (K10)"),
        (["T4,3.5"], "needs driver 470"),
        (["T4," * 33], "at most 32 GPUs"),
        (["T4", "--no-shim"], "cannot be used with --no-shim"),
        (["T4", "--like", "report.json"], "cannot be used with --like"),
        (["T4", "--report", "/dev/null/x"], "cannot save reports in /dev/null/x/T4"),
    ],
)
def test_bad_options_end_it_before_the_first_run(each, arguments, expected_error):
    outcome = each(*arguments, "echo")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (125, "", 1)
    assert expected_error in outcome.stderr


def test_the_shims_messages_are_wrapped_for_a_terminal_and_other_output_is_not(unchecked):
    own = "word " * 30 + "end"
    command = [KIMGSHIM, "simulate", "--each", "--gpu=12.0", "--", "sh", "-c", f"{unchecked}; echo {own} >&2"]
    screen = on_terminal(command, {"LD_LIBRARY_PATH": driver_directory(595)})
    assert ("  why:     " in screen, too_wide(screen)) == (True, [own])
