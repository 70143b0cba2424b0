"""Messages fit a terminal, stay on one line in a pipe, and end with the fix if the program fails."""

import re
import shutil
import signal
import sys

import pytest
from causes.libraries import host, install_torch, install_wheel, launching, place

from support.build import nvcc
from support.paths import KIMGSHIM
from support.run import REMINDER, gpu_environment, run, run_on_gpu
from support.terminal import WIDTH, on_terminal, too_wide

COMMAND = "torch==2.7.1+cu128 --index-url https://download.pytorch.org/whl/cu128"
SUBCOMMANDS = ["run", "check", "fix", "find", "report", "simulate", "path"]


@pytest.fixture
def torch(tmp_path):
    return install_torch(tmp_path, "2.7.1+cu126", launching("sm_80,sm_90"))


def words_of(text):
    return re.sub(r"kimgshim\[\d+\]", "", text).split()


def python_ending(library, ending):
    return [sys.executable, "-c", f"import ctypes, os, sys; ctypes.CDLL({str(library)!r}).run(); {ending}"]


@pytest.mark.parametrize("checks", [False, True])
def test_a_terminal_gets_the_words_of_a_pipe_within_its_width(torch, checks):
    command = [KIMGSHIM, "check", "--gpu=12.0,7.5", torch.parents[2]] if checks else python_ending(torch, "exit(1)")
    env = {} if checks else gpu_environment("12.0")
    screen, piped = on_terminal(command, env), run(command, env, raw=True)
    assert too_wide(screen) == []
    assert words_of(screen) == words_of(piped.stderr + piped.stdout)
    assert too_wide(piped.stderr + piped.stdout) != []
    for text in (screen, piped.stderr + piped.stdout):
        assert re.search(rf"(?m):\n {{13}}\S+python3.12 -m pip install {re.escape(COMMAND)}$", text)


@pytest.mark.parametrize("width", range(44, 100, 8))
def test_a_setting_is_never_broken(width, tmp_path):
    library = place(launching("sm_61"), tmp_path / "my files/libops.so")
    screen = on_terminal([host(), library], gpu_environment("7.5", 575), width)
    assert "-gencode arch=compute_61,code=sm_61 -gencode arch=compute_75,code=sm_75" in screen
    assert str(library) in screen


@pytest.mark.parametrize(
    ("ending", "status"), [("{}['key']", 1), ("sys.exit(3)", 3), ("os._exit(4)", 4), ("os.abort()", -signal.SIGABRT)]
)
def test_a_failing_program_ends_with_the_fix(torch, ending, status):
    outcome = run_on_gpu(python_ending(torch, f"os.write(2, b'own words\\n'); {ending}"), "12.0")
    (note,) = REMINDER.findall(outcome.stderr.partition("own words")[2])
    assert (outcome.status, outcome.stderr.endswith(note)) == (status, True)
    assert note.splitlines()[1:] == [f"  fix:     {outcome.message['fix']}"]


@pytest.mark.parametrize(
    ("ending", "env"),
    [
        ("pass", {}),
        ("os._exit(0)", {}),
        ("os.wait() if os.fork() else sys.exit(1)", {}),
        ("os.wait() if os.fork() else os._exit(1)", {}),
        ("sys.exit(1)", {"KIMGSHIM_ON_ERROR": "exit"}),
        ("sys.exit(1)", {"KIMGSHIM_LOG": "/dev/stderr"}),
    ],
)
def test_there_is_no_note_without_a_failure_or_where_nothing_hides_the_message(torch, ending, env):
    outcome = run_on_gpu(python_ending(torch, ending), "12.0", env=env)
    assert (outcome.message.severity, REMINDER.findall(outcome.stderr)) == ("error", [])


def test_a_long_kernel_name_is_cut_to_its_operation(tmp_path):
    source = tmp_path / "long.cu"
    source.write_text("""#include <array>
        namespace at { namespace native {
        template <class T> struct FillFunctor {};
        template <int N, class F, class A> __global__ void vectorized_elementwise_kernel(int, F, A) {}
        } }
        extern "C" int run() {
            using namespace at::native;
            vectorized_elementwise_kernel<4><<<1, 1>>>(1, FillFunctor<float>(), std::array<char *, 2>());
            return cudaGetLastError();
        }""")
    message = run_on_gpu([host(), nvcc("liblong.so", source, images="sm_75", runtime="shared")], "8.6").message
    assert message.headline.endswith(", kernel vectorized_elementwise_kernel")
    assert message["kernel"] == "vectorized_elementwise_kernel<..., FillFunctor<float>, ...>"


@pytest.mark.parametrize("words", [[], *([name] for name in SUBCOMMANDS)])
def test_help_fits_and_can_be_asked_for_either_way(words):
    outcome = run([KIMGSHIM, "help", *words])
    assert outcome == run([KIMGSHIM, *words, "--help"])
    assert (outcome.status, "Usage: kimgshim " in outcome.stdout) == (0, True)
    assert max(map(len, outcome.stdout.splitlines())) <= WIDTH


def test_help_for_an_unknown_command_names_the_known_ones():
    screen = on_terminal([KIMGSHIM, "help", "chek"])
    assert (too_wide(screen), "'chek' is not one of run, check" in screen) == ([], True)


def test_copies_of_a_package_are_named_once(torch, tmp_path):
    copies = [shutil.copytree(torch.parents[2], tmp_path / name) for name in "ab"]
    assert "): fails in torch\n" in run([KIMGSHIM, "check", "--gpu=RTX 5090", *copies]).stdout


def test_one_fix_for_two_packages_is_given_once(tmp_path):
    for name in ("one", "two"):
        install_wheel(tmp_path, name, "1.0", launching("sm_80,sm_90"), f"{name}.so")
    first, second = re.findall(r"fix: +(.*)", run([KIMGSHIM, "check", "--gpu=12.0", tmp_path]).stdout)
    assert (first.startswith("get one plan"), second) == (True, "as above")
