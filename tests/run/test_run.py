"""`kimgshim run` replaces itself with the command, and changes only what loading the shim needs."""

import os
import shutil
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.build import cc
from support.install import copy_install
from support.paths import KIMGSHIM, SHIM
from support.run import Outcome, clean_environment, run

HELLO = Path(__file__).with_name("hello.c")


def environment_of(*options, **arguments):
    outcome = run([KIMGSHIM, "run", *options, "env", "-0"], **arguments)
    assert (outcome.status, outcome.stderr) == (0, "")
    return dict(entry.split("=", 1) for entry in outcome.stdout.split("\0") if entry)


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def test_the_shim_is_loaded_and_nothing_is_printed():
    assert run([KIMGSHIM, "run", cc("hello", HELLO)]) == Outcome(0, "with the shim\n", "")


def test_pid_streams_and_status_are_the_commands():
    command = [KIMGSHIM, "run", "--", "sh", "-c", "echo $$; cat; echo aside >&2; exit 42"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), text=True, **pipes) as process:
        assert process.communicate("typed") == (f"{process.pid}\ntyped", "aside\n")
    assert process.returncode == 42


def test_a_signal_reaches_the_command():
    command = [KIMGSHIM, "run", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(command, env=clean_environment(), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    "command", [["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]], ids=["signals", "descriptors"]
)
def test_what_is_inherited_is_left_alone(command):
    assert run([KIMGSHIM, "run", *command]) == run(command)


def test_three_variables_change_and_no_others():
    changed = environment_of().items() ^ clean_environment().items()
    assert dict(changed) == {"LD_PRELOAD": str(SHIM), "ASAN_OPTIONS": "verify_asan_link_order=0", "KIMGSHIM_STUBS": "1"}


def test_our_options_end_at_the_command():
    words = ["--report", "x", "--", "-h", "", "a b"]
    assert run([KIMGSHIM, "run", "printf", "[%s]", *words]).stdout == "".join(f"[{word}]" for word in words)


def test_a_flag_wins_over_its_variable():
    variables = {"KIMGSHIM_REPORT": "/a", "KIMGSHIM_ON_ERROR": "abort"}
    assert environment_of(env=variables).items() >= variables.items()
    seen = environment_of("--report=/b", "--on-error", "exit", env=variables)
    assert (seen["KIMGSHIM_REPORT"], seen["KIMGSHIM_ON_ERROR"]) == ("/b", "exit")


def test_paths_are_made_absolute_and_nothing_is_created(tmp_path):
    seen = environment_of("--report", "out/findings", env={"KIMGSHIM_LOG": "shim.log"}, cwd=tmp_path)
    assert (seen["KIMGSHIM_REPORT"], seen["KIMGSHIM_LOG"]) == (f"{tmp_path}/out/findings", f"{tmp_path}/shim.log")
    assert not list(tmp_path.iterdir())


def test_a_relative_path_in_a_deleted_directory_is_refused(tmp_path):
    outcome = run(["sh", "-c", 'mkdir gone; cd gone; rmdir ../gone; "$0" run --report r true', KIMGSHIM], cwd=tmp_path)
    assert outcome.status == 125
    assert "cannot make 'r' (KIMGSHIM_REPORT) absolute" in outcome.stderr


def test_a_child_in_another_directory_still_has_the_shim():
    command = ["./kimgshim", "run", "sh", "-c", 'cd / && "$0"', cc("hello", HELLO)]
    assert run(command, cwd=KIMGSHIM.parent) == Outcome(0, "with the shim\n", "")


def test_the_shim_is_added_again_after_a_launcher_overwrites_the_preloads():
    launcher = [KIMGSHIM, "run", "env", "LD_PRELOAD=libm.so.6"]
    assert run([*launcher, cc("hello", HELLO)]).stdout == "without the shim\n"
    assert run([*launcher, KIMGSHIM, "run", "printenv", "LD_PRELOAD"]).stdout == f"{SHIM}:libm.so.6\n"


@pytest.mark.parametrize(
    "existing", ["libm.so.6:libdl.so.2", " libm.so.6  libdl.so.2:", f"libm.so.6:{SHIM}:libdl.so.2"]
)
def test_existing_preloads_are_kept_and_the_shim_is_listed_once(existing):
    assert environment_of(env={"LD_PRELOAD": existing})["LD_PRELOAD"] == f"{SHIM}:libm.so.6:libdl.so.2"


def test_running_it_twice_is_running_it_once():
    assert environment_of(KIMGSHIM, "run") == environment_of()


def test_an_asan_program_with_its_own_options_starts_even_as_a_grandchild(tmp_path):
    (tmp_path / "options.c").write_text('const char *__asan_default_options(void) { return ""; }')
    program = cc("hello-asan", "-fsanitize=address", HELLO, tmp_path / "options.c")
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    assert "does not come first" in run([program], env={"LD_PRELOAD": SHIM, **options}).stderr
    assert run([KIMGSHIM, "run", "sh", "-c", '"$0"; true', program], env=options) == Outcome(0, "with the shim\n", "")


@pytest.mark.parametrize(
    ("given", "seen"),
    [("halt_on_error=0", "verify_asan_link_order=0:halt_on_error=0"), ("verify_asan_link_order=1",) * 2],
)
def test_the_users_asan_options_are_kept(given, seen):
    assert environment_of(env={"ASAN_OPTIONS": given})["ASAN_OPTIONS"] == seen


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_a_static_program_is_run_with_a_warning(linking):
    program = cc("hello-static", linking, HELLO)
    outcome = run([KIMGSHIM, "run", program.name], env={"PATH": f"/nowhere:{program.parent}"})
    warning = f"{program} is statically linked, so the shim is loaded only into the programs that it starts"
    step = f"judge its own device code, which needs no shim:\n      {KIMGSHIM} check {program}"
    assert outcome == Outcome(0, "without the shim\n", f"kimgshim: warning: {warning}\nkimgshim: {step}\n")


def test_a_scripts_static_interpreter_is_named(tmp_path):
    interpreter = cc("hello-static", "-static", HELLO)
    inner = script(tmp_path / "inner", f"#! {interpreter} -x\n")
    outer = script(tmp_path / "outer", f"#!{inner}\n")
    assert f"{interpreter}, which runs {outer}, is statically linked" in run([KIMGSHIM, "run", outer]).stderr


def test_the_loader_is_not_mistaken_for_a_static_program():
    command = [KIMGSHIM, "run", "/lib64/ld-linux-x86-64.so.2", cc("hello", HELLO)]
    assert run(command) == Outcome(0, "with the shim\n", "")


def test_a_32_bit_program_gets_a_warning(tmp_path):
    source = tmp_path / "exit.s"
    source.write_text(".globl _start\n_start: mov $1, %eax\nmov $0, %ebx\nint $0x80\n")
    subprocess.run(["gcc", "-m32", "-nostdlib", "-static", source, "-o", tmp_path / "old"], check=True)
    assert "old is a 32-bit program" in run([KIMGSHIM, "run", tmp_path / "old"]).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
@pytest.mark.parametrize(("kind", "mode"), [("setuid", 0o4755), ("setgid", 0o2755)])
def test_a_program_that_changes_user_gets_a_warning_exactly_when_it_ignores_the_shim(tmp_path, kind, mode):
    program = shutil.copy(cc("hello", HELLO), tmp_path)
    os.chmod(program, mode)
    assert run([KIMGSHIM, "run", program]) == Outcome(0, "with the shim\n", "")

    os.chown(program, 12345, 12345)
    os.chmod(program, mode)
    assert run(["setpriv", "--no-new-privs", KIMGSHIM, "run", program]) == Outcome(0, "with the shim\n", "")
    outcome = run([KIMGSHIM, "run", program])
    if outcome == Outcome(0, "with the shim\n", ""):
        pytest.skip(f"this system does not honour {kind} here")
    warning = f"{program} is {kind}, so it ignores LD_PRELOAD, and so may the programs that it starts"
    first, _, rerun, _, check = outcome.stderr.splitlines()
    assert (outcome.status, outcome.stdout, first) == (0, "without the shim\n", f"kimgshim: warning: {warning}")
    assert run(["sh", "-c", rerun]) == Outcome(0, "with the shim\n", "")
    assert run(["sh", "-c", check]).stdout == "no device code in 1 file\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file capabilities")
def test_a_program_with_file_capabilities_gets_a_warning():
    # Other users cannot enter pytest's own directories.
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        program = shutil.copy(cc("hello", HELLO), directory)
        command = ["setpriv", "--reuid=12345", copy_install(Path(directory)), "run", program]
        assert run(command) == Outcome(0, "with the shim\n", "")

        version_2, net_bind_service = 0x02000000, 1 << 10
        try:
            os.setxattr(program, "security.capability", struct.pack("<5I", version_2, net_bind_service, 0, 0, 0))
        except OSError as error:
            pytest.skip(f"a file cannot have capabilities here: {error}")
        outcome = run(command)
    if outcome == Outcome(0, "with the shim\n", ""):
        pytest.skip("this system does not honour file capabilities here")
    assert outcome.stdout == "without the shim\n"
    assert f"warning: {program} has file capabilities, so it ignores LD_PRELOAD" in outcome.stderr


def test_a_command_that_cannot_start_ends_as_under_env(tmp_path):
    (tmp_path / "plain").write_text("true\n")
    os.mkfifo(tmp_path / "fifo", 0o755)
    script(tmp_path / "windows", "#!/bin/sh\r\n")
    script(tmp_path / "loop", f"#!{tmp_path}/loop\n")
    foreign = cc("hello-foreign", "-Wl,--dynamic-linker=/nowhere/ld.so", HELLO)
    for command, status, reason in [
        ("no-such-program", 127, "No such file or directory"),
        ("", 127, "No such file or directory"),
        ("./plain", 126, "Permission denied"),
        ("./fifo", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
        ("./loop", 126, "Too many levels of symbolic links"),
        ("./windows", 127, r"its interpreter '/bin/sh\x0d' does not exist"),
        (foreign, 127, f"the loader that {foreign} was linked for does not exist"),
    ]:
        outcome = run([KIMGSHIM, "run", command], cwd=tmp_path)
        assert outcome == Outcome(status, "", f"kimgshim: cannot run '{command}': {reason}\n")
        assert run(["env", command], cwd=tmp_path).status == status


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ([], "no command given, as in 'kimgshim run -- python train.py'"),
        (["--"], "no command given, as in 'kimgshim run -- python train.py'"),
        (["--report"], "--report needs a value"),
        (["--report=", "true"], "--report needs a folder, as in '--report /tmp/findings'"),
        (["--on-error", "stop", "true"], "--on-error takes continue, exit or abort, not 'stop'"),
        (["--gpu", "86", "true"], "unknown option --gpu"),
    ],
)
def test_bad_usage(arguments, expected_error):
    assert run([KIMGSHIM, "run", *arguments]) == Outcome(
        125, "", f"kimgshim: {expected_error}; see 'kimgshim run --help'\n"
    )


@pytest.mark.parametrize("command", ["run", "simulate", "path"])
def test_help_opens_with_an_example_and_lists_the_statuses(command):
    outcome = run([KIMGSHIM, command, "--help"])
    assert (outcome.status, outcome.stderr) == (0, "")
    assert outcome.stdout.startswith("Example")
    assert "Exit status" in outcome.stdout
