"""Runs programs on the simulated GPU, and parses the shim's messages."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.paths import BUILD, SHIM, SIMGPU, TESTS, driver_directory


@dataclass
class Message:
    """One message of the shim's. message["library"] is that label's text, continuation lines included."""

    severity: str
    headline: str
    fields: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, label: str) -> str:
        return self.fields[label]


REMINDER = re.compile(r"(?m)^kimgshim\[\d+\]: note: the GPU error in .*\n(?:  fix: .*\n)(?: {11}.*\n)*")
CONTAINER_REMARK = "make the change in the container's image too, or it is lost with the container"


def unfolded(text: str) -> str:
    """Puts each command back behind its step, as the JSON has it. The tests may or may not run in a container, so the
    remark about that is removed, also from JSON."""
    text = re.sub(rf'(?m)^  (?:note:|warning:)? +{CONTAINER_REMARK}\n|(?:,\s*)?"{CONTAINER_REMARK}"', "", text)
    return re.sub(r":\n {13}(?=\S)", ": ", text)


def parse_messages(text: str) -> list[Message]:
    """The messages, without the note that repeats a fix at the end."""
    messages: list[Message] = []
    label = None
    for line in REMINDER.sub("", unfolded(text)).splitlines():
        if start := re.search(r"kimgshim\[\d+\]: (error|warning|note): (.*)", line):
            messages.append(Message(start[1], start[2]))
            label = ""
        elif label is not None and (labelled := re.match(r"  ([a-z]+): +(.*)", line)):
            label = labelled[1]
            messages[-1].fields[label] = labelled[2]
        elif label and line.startswith("    "):
            messages[-1].fields[label] += "\n" + line.strip()
        else:
            label = None
    return messages


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def messages(self) -> list[Message]:
        return parse_messages(self.stderr)

    @property
    def message(self) -> Message:
        """The only message. Fails unless there is exactly one."""
        assert len(self.messages) == 1, self.stderr
        return self.messages[0]


def clean_environment() -> dict[str, str]:
    """This process's environment, without the variables that change how CUDA or the shim behaves."""
    unwanted = ("CUDA", "KIMGSHIM_", "LD_", "SIMGPU", "TORCH_", "CONDA_PREFIX", "VIRTUAL_ENV")
    kept = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
    return kept | {"PATH": f"{TESTS}/support/bin:{kept['PATH']}"}


def gpu_environment(gpu: str, driver: int = 595, shim: bool = True) -> dict[str, str]:
    """The variables that put a program on simulated GPUs, such as "8.6" or "7.5,12.0"."""
    return {
        "SIMGPU": gpu,
        "LD_PRELOAD": f"{SHIM}:{SIMGPU}" if shim else str(SIMGPU),
        "LD_LIBRARY_PATH": str(driver_directory(driver)),
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "CUDA_CACHE_DISABLE": "1",
        "CUDA_MPS_PIPE_DIRECTORY": str(BUILD / "no-mps"),
    }


def run(
    command: Sequence[str | Path],
    env: Mapping[str, str | Path] | None = None,
    timeout: float = 300,
    raw: bool = False,
    **options: Any,
) -> Outcome:
    """Runs a command in the clean environment plus `env`. Its output is unfolded, unless `raw` is set. Other options go
    to subprocess.run."""
    environment = clean_environment() | {key: str(value) for key, value in (env or {}).items()}
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, errors="surrogateescape", timeout=timeout, **options
    )
    return Outcome(done.returncode, *(text if raw else unfolded(text) for text in (done.stdout, done.stderr)))


def run_on_gpu(
    command: Sequence[str | Path],
    gpu: str,
    driver: int = 595,
    shim: bool = True,
    env: Mapping[str, str | Path] | None = None,
    **options: Any,
) -> Outcome:
    return run(command, {**gpu_environment(gpu, driver, shim), **(env or {})}, **options)


def run_unchanged(
    command: Sequence[str | Path], gpu: str, driver: int = 595, env: Mapping[str, str | Path] | None = None
) -> Outcome:
    """Runs with the shim, and checks that status and stdout are what they are without it."""
    plain, with_shim = (run_on_gpu(command, gpu, driver, shim, env) for shim in (False, True))
    assert (with_shim.status, with_shim.stdout) == (plain.status, plain.stdout), with_shim.stderr
    return with_shim
