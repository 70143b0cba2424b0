"""The manual page and the bash completion agree with --help."""

import re

import pytest

from support.paths import BUILD, KIMGSHIM, ROOT
from support.release import output_of
from support.run import run

COMMANDS = re.findall(r"^  ([a-z]+) ", output_of(KIMGSHIM, "--help").split("Commands:")[1], re.MULTILINE)


def options_described(text):
    """The long options that open a line, as in a list of options."""
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)(?: \S+)?(?:  |$)", text, re.MULTILINE))


def options_in_help(command):
    return options_described(output_of(KIMGSHIM, command, "--help")) | {"--help"}


@pytest.fixture(scope="module")
def manual():
    rendered = run(["man", "--warnings=w", "--local-file", BUILD / "kimgshim.1"], {"MANWIDTH": "200", "LC_ALL": "C"})
    assert (rendered.status, rendered.stderr) == (0, "")
    return rendered.stdout


def manual_sections(manual):
    parts = re.split(r"^   ([a-z]+)\n", manual.split("\nCOMMANDS\n")[1].split("\nENVIRONMENT\n")[0], flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_manual_has_every_command_and_the_version(manual):
    assert list(manual_sections(manual)) == COMMANDS
    assert output_of(KIMGSHIM, "--version") in manual


@pytest.mark.parametrize("command", COMMANDS)
def test_manual_has_a_commands_options_and_no_others(manual, command):
    tags = re.findall(r"^ {7}(--[a-z-]+)", manual_sections(manual)[command], re.MULTILINE)
    assert {*tags, "--help"} == options_in_help(command)


def test_manual_has_every_variable_that_the_shim_reads(manual):
    in_shim = set(re.findall(rb"(KIMGSHIM_[A-Z_]*[A-Z])\0", (BUILD / "libkimgshim.so").read_bytes()))
    assert {name.decode() for name in in_shim} == set(re.findall(r"^ +(KIMGSHIM_\w+)=", manual, re.MULTILINE))


def completions(line, cwd=None):
    """What bash offers at the end of `line`."""
    script = """
        . /usr/share/bash-completion/bash_completion
        . "$1"
        COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
        _kimgshim
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    words = re.findall(r"=|[^ =]+|(?<= )$", line)
    return set(
        run(
            ["bash", "-c", script, "bash", ROOT / "scripts/packaging/kimgshim.bash", line, *words], cwd=cwd
        ).stdout.split()
    )


def test_completion_has_every_command():
    assert completions("kimgshim ") == {*COMMANDS, "help", "--help", "--version"}
    assert completions("kimgshim help ") == set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_has_a_commands_options_and_no_others(command):
    assert completions(f"kimgshim {command} --") == options_in_help(command)


def test_completion_offers_only_gpus_that_check_knows(tmp_path):
    gpus = completions("kimgshim check --gpu ")
    assert "sm_86" in gpus
    checked = run([KIMGSHIM, "check", "--gpu", ",".join(gpus), ROOT / "tests/packaging"])
    assert checked.status == 0, checked.stderr


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kimgshim run --on-error ", {"continue", "exit", "abort"}),
        ("kimgshim run --on-error=e", {"exit"}),
        ("kimgshim run --report ", {"findings"}),
        ("kimgshim simulate --like ", {"findings", "saved.json"}),
        ("kimgshim check --json m", {"model.whl"}),
        ("kimgshim check --driver ", set()),
        ("kimgshim run sha256su", {"sha256sum"}),
        ("kimgshim run --report=findings -- sha256su", {"sha256sum"}),
        ("kimgshim simulate --gpu 8.6 sha256su", {"sha256sum"}),
        ("kimgshim run -- sha256sum --stri", {"--strict"}),
    ],
)
def test_completion_of_values_and_of_the_wrapped_command(line, expected, tmp_path):
    (tmp_path / "findings").mkdir()
    (tmp_path / "saved.json").touch()
    (tmp_path / "model.whl").touch()
    assert completions(line, tmp_path) == expected
