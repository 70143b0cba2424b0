"""Shows the shim's messages in the cell that caused them."""

from __future__ import annotations

import ctypes
import os
import re
import subprocess
import sys
import textwrap
import traceback
from typing import Any

from kimgshim._shim import Installation

# The values of enum cell_result in the shim.
SUCCEEDED, FAILED, FAILED_ON_GPU = range(3)

# How frameworks and NVIDIA's libraries word a failure that missing code can cause.
ABOUT_GPU_CODE = re.compile(
    r"no kernel image|NO_BINARY_FOR_GPU|\bPTX|ptxas|nvrtc|nvjitlink|nvvm|\bsm_\d|compute capability|find an engine"
    r"|invalid device (function|symbol)|kernel image is invalid|symbol not found"
    r"|driver on your system is too old|driver version is insufficient"
    r"|\bcu(blas|dnn|fft|sparse|solver|rand)\w*?[ _:]*(status|error|fail|internal|exec|frontend)",
    re.IGNORECASE,
)
REFUSED_ARCHITECTURE = re.compile(r"invalid value for --gpu-architecture|is not defined for option 'gpu-name'")
MISTAKES_IN_PYTHON = (SyntaxError, NameError, AttributeError, ImportError, LookupError, TypeError)

# The columns of a message, as in the shim's layout.h.
WIDTH, HEADLINE_INDENT, FIELD_INDENT, COMMAND_INDENT = 80, 4, 11, 13


def running_shell() -> Any:
    """IPython's shell, or None. IPython is not imported for this."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def own_stderr() -> int:
    """The descriptor of the kernel's own log, or -1. ipykernel may have redirected descriptor 2 to the cell."""
    try:
        return sys.stderr.fileno()
    except (AttributeError, OSError, ValueError):
        return -1


def shown_exception() -> BaseException | None:
    return getattr(sys, "last_value", None)


def text_of(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error))


def gpu_failure(error: BaseException | None) -> str:
    """The text of the exception, or of one behind it, that missing GPU code can explain; otherwise ""."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if not isinstance(error, MISTAKES_IN_PYTHON) and ABOUT_GPU_CODE.search(text_of(error)):
            return text_of(error)
        error = error.__cause__ or error.__context__
    return ""


def with_cell_names(messages: str, shell: Any) -> str:
    """IPython gives each cell the name of a temporary file."""

    def renamed(line: re.Match[str]) -> str:
        name = shell.compile.format_code_name(line[2]) if hasattr(shell.compile, "format_code_name") else None
        return f"{line[1]}{' '.join(name)}, line {line[3]}" if name else line[0]

    return re.sub(r"(?m)^(  python: +)(.*):(\d+)", renamed, messages)


def belong_together(first: str, second: str) -> bool:
    """Whether both words are options, settings or paths, which the reader would copy at once."""
    both_typed = all(re.search(r'^-|[=/"]', word) for word in (first, second))
    return both_typed and first[-1] not in ",;:)" and second[0] != "("


def wrapped(messages: str) -> str:
    """A notebook breaks a long line within a word, or not at all. Commands and settings are kept whole."""

    def wrap(line: str) -> str:
        if line.startswith(" " * COMMAND_INDENT):
            return line
        joined = re.sub(
            r"(\S+) (?=(\S+))", lambda pair: pair[1] + ("\0" if belong_together(*pair.groups()) else " "), line
        )
        indent = " " * (FIELD_INDENT if line.startswith(" ") else HEADLINE_INDENT)
        rest = textwrap.fill(
            joined[len(indent) :],
            WIDTH,
            initial_indent=joined[: len(indent)],
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return rest.replace("\0", " ") if len(line) > WIDTH else line

    return "\n".join(map(wrap, messages.split("\n")))


class CellWatcher:
    def __init__(self, installation: Installation) -> None:
        self.command, self.shim = installation
        self.shell: Any = None
        self.log = -1
        self.shown_before: list[BaseException | None] = []  # for each running cell; %%capture runs one inside another
        self.messages_by_error: dict[str, str] = {}
        if self.shim is not None:
            self.shim.kimgshim_end_cell.restype = ctypes.c_char_p

    def register(self, shell: Any) -> None:
        if self.shell is None:
            self.shell, self.log = shell, own_stderr()
            shell.events.register("pre_run_cell", self.begin_cell)
            shell.events.register("post_run_cell", self.end_cell)
            self.begin_cell()

    def unregister(self, shell: Any) -> None:
        if self.shell is shell:
            self.end_cell(None)
            shell.events.unregister("pre_run_cell", self.begin_cell)
            shell.events.unregister("post_run_cell", self.end_cell)
            self.shell = None

    def begin_cell(self, info: object = None) -> None:
        self.shown_before.append(shown_exception())
        if self.shim is not None:
            self.shim.kimgshim_begin_cell(self.log)

    def new_messages(self, result: int) -> str:
        if self.shim is None:
            return ""
        return with_cell_names(self.shim.kimgshim_end_cell(result).decode(errors="replace"), self.shell)

    def check(self, failure: str) -> str:
        """What `kimgshim check` says of the loaded libraries, if that explains the failure."""
        # A compiler that cannot serve the GPU only makes its package `limited`.
        strict = ["--strict"] if REFUSED_ARCHITECTURE.search(failure) else []
        command = [str(self.command), "check", *strict, "--pid", str(os.getpid())]
        checked = subprocess.run(command, capture_output=True, text=True, errors="replace")
        heading = "kimgshim: the libraries that this process has loaded, checked against its GPUs:"
        return f"{heading}\n{checked.stdout}" if checked.returncode == 1 else ""

    def show(self, messages: str) -> None:
        """In a terminal, the shim has printed its messages where the user is looking."""
        if hasattr(self.shell, "kernel"):
            print(wrapped(messages), end="", file=sys.stderr, flush=True)

    def explain(self, error: BaseException) -> None:
        # A library may remember its failure, and give it again without a call that the shim can see.
        earlier = self.messages_by_error.get(text_of(error), "")
        failure = gpu_failure(error)
        messages = self.new_messages(FAILED_ON_GPU if failure and not earlier else FAILED)
        if messages:
            self.messages_by_error[text_of(error)] = messages
            self.show(messages)
        elif earlier or failure:
            print(wrapped(earlier or self.check(failure)), end="", file=sys.stderr, flush=True)

    def end_cell(self, result: Any) -> None:
        before = self.shown_before.pop() if self.shown_before else shown_exception()
        error = result.error_in_exec if result is not None else None
        # %run and %%capture show an exception without failing the cell.
        if error is None and shown_exception() is not before:
            error = shown_exception()
        if error is None:
            self.show(self.new_messages(SUCCEEDED))
        else:
            self.explain(error)
