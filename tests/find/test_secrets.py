"""`find` and `check` print no secret of a requirements file or an index, and leave none on disk. All are made up."""

import json
import os
import signal
import socket
import subprocess
import threading
from urllib.parse import quote

import pytest

from support.paths import KIMGSHIM
from support.run import clean_environment

WORDS = "plain-words"  # only its variable shows that it is secret
NOISE = "q7Rw2Zx9Lm4Tb8Kd"
WHEEL = "ops-1.0-py3-none-manylinux2014_x86_64.whl"


@pytest.fixture
def host(index):
    index.publish("ops", "1.0", "sm_90", files={"ops/data.bin": os.urandom(2_000_000)})
    return f"127.0.0.1:{index.server_port}"


def use_file(environment, lines, **variables):
    (environment.home / "requirements.txt").write_text(lines)
    environment.url, environment.more = "", variables


def find(environment, *options):
    return environment.kimgshim("find", "ops", "--gpu", "H100", "--indexes-of", "requirements.txt", *options)


def check(environment, *options):
    return environment.kimgshim("check", "--gpu", "H100", "-r", "requirements.txt", *options)


def files_holding(environment, secret):
    paths = [*environment.scratch.rglob("*"), *(environment.home / "cache").rglob("*")]
    return [path for path in paths if path.is_file() and secret.encode() in path.read_bytes()]


def test_the_install_command_keeps_the_variables_and_works(each, index, host):
    index.token = f"/{WORDS}/cu1"
    url = f"http://ci:${{PASSWORD}}@{host}/${{TOKEN}}/cu${{V}}/simple"
    use_file(each, f"-i {url}\n", TOKEN=WORDS, PASSWORD="hunter2", V="1")
    command = json.loads(find(each, "--json").stdout)["install"]
    assert command.endswith(f' "--index-url={url}" ops==1.0')
    assert f"install: {command}\n" in find(each).stdout
    assert files_holding(each, WORDS) == []
    assert each.shell(command).status == 0
    assert (each.site / "ops-1.0.dist-info").is_dir()


def test_a_command_with_a_hidden_part_says_so(uv, index, host):
    index.token = f"/{NOISE}"
    use_file(uv, f"-i http://ci:hunter2@{host}/{NOISE}/simple\n")
    *_, warning, install = find(uv).stdout.splitlines()
    assert warning == "  warning: each *** in the command is a hidden part of a URL, which you must fill in"
    assert install.endswith(f" '--index-url=http://***@{host}/***/simple' ops==1.0")


@pytest.mark.parametrize(
    "lines",
    [
        "ops @ http://ci:${{TOKEN}}@{host}/${{TOKEN}}/gone/{wheel}?sig=${{TOKEN}}",
        "ops @ http://{closed}/${{TOKEN}}/{wheel}",
        "-i http://{closed}/${{TOKEN}}/simple\nops",
        "--no-such-option=${{TOKEN}}\nops",
        "-r ${{TOKEN}}.txt",
    ],
)
def test_an_error_names_the_variable(each, host, lines):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lines = lines.format(host=host, closed=f"127.0.0.1:{closed.getsockname()[1]}", wheel=WHEEL)
        use_file(each, lines, TOKEN=f"{WORDS}^é")
        outcome = check(each)
    assert outcome.status == 2
    assert WORDS not in outcome.stdout + outcome.stderr
    assert quote("^é") not in outcome.stderr
    assert "${TOKEN}" in outcome.stderr or "--no-such-option" in lines


@pytest.mark.parametrize(
    "line", ["-i http://ci:${{TOKEN}}@{host}/simple\nops", "ops @ http://ci:${{TOKEN}}@{host}/{wheel}"]
)
def test_a_password_with_a_slash_is_not_quoted(each, host, line):
    use_file(each, line.format(host=host, wheel=WHEEL), TOKEN=f"{WORDS}/w==")
    outcome = check(each)
    assert outcome.status == 2
    assert WORDS not in outcome.stdout + outcome.stderr


def test_the_options_of_a_line_that_is_passed_over_are_left_out(uv, host):
    use_file(
        uv, f"-i http://{host}/simple\nops\n-e git+https://example.invalid/ops.git --config-settings=token=hunter2"
    )
    assert "passed over: -e git+https://example.invalid/ops.git: " in check(uv).stdout


def test_a_line_that_is_passed_over_names_the_variable(uv, host):
    line = "own @ git+https://example.invalid/${TOKEN}/ops.git"
    use_file(uv, f"-i http://{host}/simple\nops\n{line}", TOKEN=WORDS)
    assert f"passed over: {line}: " in check(uv).stdout
    assert [entry["path"] for entry in json.loads(check(uv, "--json").stdout)["passed_over"]] == [line]


def test_an_installers_error_hides_a_token_from_its_own_settings(each):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        each.url = f"http://ci:hunter2@127.0.0.1:{closed.getsockname()[1]}/{NOISE}/simple"
        outcome = each.kimgshim("find", "ops", "--gpu", "H100", "--json")
    for text in (outcome.stderr, json.loads(outcome.stdout)["error"]):
        assert "/***/simple/ops/" in text
        assert NOISE not in text
        assert "hunter2" not in text


def test_a_signed_url_is_downloaded_without_showing_its_query(each, host):
    use_file(each, f"ops @ http://{host}/files/{WHEEL}?sig=a/{NOISE}")
    outcome = check(each)
    assert outcome.status == 0
    assert "downloading ops" in outcome.stderr
    assert NOISE not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("command", [["find"], ["check"], ["check", "-r"], ["check", "--python"], ["report"]])
def test_an_argument_that_is_a_url_is_hidden_in_the_error(uv, command):
    gpu = [] if command == ["report"] else ["--gpu", "H100"]
    outcome = uv.kimgshim(*command, f"https://ci:hunter2@example.invalid/{NOISE}/{WHEEL}", *gpu)
    assert outcome.status == 2
    assert f"https://***@example.invalid/***/{WHEEL}" in outcome.stderr
    assert NOISE not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("command", [["find", "ops", "--indexes-of"], ["check", "-r"]])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_sigkill_leaves_no_secret_on_disk(each, index, host, command, kill):
    index.token = f"/{WORDS}"
    use_file(each, f"-i http://ci:${{PASSWORD}}@{host}/${{TOKEN}}/simple\nops\n", TOKEN=WORDS, PASSWORD=NOISE)
    each.more["PIP_LOG"] = each.home / "cache/pip.log"
    downloading = threading.Event()
    index.during_download, index.seconds_per_download = downloading.set, 60
    variables = clean_environment() | {key: str(value) for key, value in each.variables.items()}
    options = {"env": variables, "cwd": each.home, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([KIMGSHIM, *command, "requirements.txt", "--gpu", "H100"], **options) as process:
        assert downloading.wait(60)
        # Only uv's own cache holds a secret meanwhile, and only one in a URL's path.
        held = files_holding(each, NOISE) + files_holding(each, WORDS)
        kill(process.pid, signal.SIGKILL)
        process.communicate(timeout=60)
    assert [path for path in held if each.installer == "pip" or "/work/cache/" not in str(path)] == []
    assert (list(each.scratch.iterdir()), files_holding(each, WORDS), files_holding(each, NOISE)) == ([], [], [])
