"""The Python module, in a real IPython kernel that was started without the preload."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from causes.libraries import launching

from support.compilers import compiler_file, compiling
from support.frameworks import COMPARE, MULTIPLY
from support.paths import KIMGSHIM, ROOT, SHIM, part
from support.run import parse_messages, run_on_gpu
from support.terminal import too_wide

ORIN = ("8.7", 575)


@pytest.fixture
def installed(tmp_path):
    """The variables for a layout like that of `pip install --target`."""
    target = tmp_path / "with space"
    for source, directory in ((KIMGSHIM, "bin"), (SHIM, "libexec/kimgshim")):
        (target / directory).mkdir(parents=True)
        shutil.copy(source, target / directory)
    shutil.copytree(ROOT / "tools/python/kimgshim", target / "kimgshim")
    return {"PYTHONPATH": target, "HOME": tmp_path, "PYTHONWARNINGS": "ignore"}


def notebook(env, gpu, driver, *cells, shim=False):
    command = [part("torch-2.10") / "bin/python", Path(__file__).with_name("run_cells.py"), *cells]
    outcome = run_on_gpu(command, gpu, driver, shim=shim, env=env, cwd=env["HOME"])
    assert outcome.status == 0, outcome.stderr
    results = json.loads(outcome.stdout)
    assert [line for cell in results for line in too_wide(cell["stderr"])] == []
    return [cell | {"messages": parse_messages(unwrapped(cell["stderr"]))} for cell in results]


def unwrapped(text):
    return re.sub(r"\n( {4}| {11})(?=\S)", " ", text)


def failing_launch(images="sm_75"):
    return f"import ctypes\nif ctypes.CDLL({str(launching(images))!r}).run(): raise RuntimeError('no kernel image')"


def test_pytorch_and_cublas(installed):
    cells = [
        "import kimgshim",
        MULTIPLY,
        MULTIPLY,
        f"pass\n{COMPARE}",
        f"pass\npass\n{COMPARE}",
        "misspelt",
        "print(1)",
    ]
    start, product, product_again, compare, compare_again, mistake, healthy = notebook(installed, *ORIN, *cells)
    assert (start["stderr"], mistake["stderr"], healthy["stderr"]) == ("", "", "")

    assert "CUBLAS_STATUS_" in product["error"]
    for cell in product, product_again:
        assert "libcublas" in cell["messages"][0].headline
        assert "JetPack" in cell["messages"][0]["fix"]

    for cell, place in (compare, "Cell In[4], line 2"), (compare_again, "Cell In[5], line 3"):
        (message,) = cell["messages"]
        assert message.headline.startswith(
            "no kernel image for sm_87 in libtorch_cuda.so, kernel vectorized_elementwise"
        )
        assert (message.severity, message["python"]) == ("error", place)
        assert "JetPack" in message["fix"]
        assert "[sm_87, libtorch_cuda.so, " in cell["error"]


def test_a_healthy_notebook_is_silent_and_can_still_choose_its_gpu(installed):
    choose = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '1'"
    cells = notebook(installed, "8.7,8.6", 575, "%load_ext kimgshim", choose, f"{COMPARE}; {MULTIPLY}", "1 / 0")
    assert [(cell["stderr"], cell["error"]) for cell in cells] == [("", "")] * 3 + [("", "division by zero")]


def test_too_late(installed):
    cells = [failing_launch(), "import kimgshim", "import kimgshim", "%load_ext kimgshim", failing_launch()]
    _, late, again, extension, failing, failing_again, mistake = notebook(
        installed, "8.6", 595, *cells, failing_launch(), "misspelt"
    )
    assert late["stderr"].startswith("kimgshim: note: imported too late")
    assert (again["stderr"], extension["stderr"], mistake["stderr"]) == ("", "", "")
    assert "libops.so" in failing["stderr"]
    assert "-gencode arch=compute_86,code=sm_86" in failing["stderr"]
    assert failing_again["stderr"] == failing["stderr"]


def run_script(command):
    """A cell that runs the script in the kernel, and raises what it printed."""
    return f"""import contextlib, io, runpy, sys
sys.argv = {list(map(str, command[1:]))!r}
with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
    runpy.run_path(sys.argv[0])
raise RuntimeError(printed.getvalue())"""


def test_compilers(installed):
    _, ptxas, nvrtc = notebook(
        installed,
        "12.1",
        595,
        "import kimgshim",
        *(run_script(compiling(kind, "sm_121")) for kind in ("ptxas", "nvrtc")),
    )
    assert ptxas["messages"][0]["library"].startswith(str(compiler_file("ptxas")))
    assert "NVRTC 12.8 cannot target sm_121" in nvrtc["stderr"]
    assert "CUDA 12.9 or later" in nvrtc["stderr"]


@pytest.mark.parametrize("first", ["import kimgshim", "pass"], ids=["in time", "too late"])
def test_magics_that_show_the_exception_themselves(first, installed, tmp_path):
    (tmp_path / "script.py").write_text(failing_launch())
    cells = [
        first,
        failing_launch("sm_86"),
        "%load_ext kimgshim",
        "%run script.py",
        f"%%capture\n{failing_launch()}",
        "1",
    ]
    *_, script, captured, healthy = notebook(installed, "8.6", 595, *cells)
    assert [cell["stderr"].count("error: no kernel image for sm_86") for cell in (script, captured, healthy)] == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("ending", ["pass", "import os; os.abort()"])
def test_in_a_terminal_the_message_is_printed_once_and_at_once(ending, installed):
    code = f"import kimgshim, ctypes; ctypes.CDLL({str(launching('sm_75'))!r}).run(); {ending}"
    outcome = run_on_gpu(
        [part("torch-2.10") / "bin/python", "-m", "IPython", "-c", code], "8.6", shim=False, env=installed
    )
    assert outcome.message.severity == "error"


def test_a_kernel_whose_stderr_is_shown_too(installed):
    cells = notebook(
        installed | {"SHOW_STDERR": "1"},
        "8.6",
        595,
        "import kimgshim",
        f"{failing_launch()}",
        "import time; time.sleep(0.5)",
    )
    assert [len(cell["messages"]) for cell in cells] == [0, 1, 0]


def test_a_kernel_that_has_the_preload_already(installed):
    cells = notebook(installed, "8.6", 595, failing_launch("sm_86"), "import kimgshim", failing_launch(), shim=True)
    assert [len(cell["messages"]) for cell in cells] == [0, 0, 1]
    assert cells[1]["stderr"] == ""


def test_a_script_and_its_children(installed):
    child = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {failing_launch()!r}])"
    outcome = run_on_gpu(
        [sys.executable, "-c", f"import kimgshim; {child}\n{failing_launch()}"], "8.6", shim=False, env=installed
    )
    assert [message.severity for message in outcome.messages] == ["error", "error"]


@pytest.mark.parametrize("release", ["3.7", "3.15"])
def test_the_oldest_and_newest_python_without_a_driver(release, installed):
    command = [part(f"python-{release}") / "bin/python", "-c", "import kimgshim; print(kimgshim.is_watching())"]
    outcome = run_on_gpu(command, "8.6", shim=False, env=installed | {"LD_LIBRARY_PATH": ""})
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "True\n", "")
