"""Python one-liners in the downloaded environments."""

import os
from pathlib import Path

from support.build import toolkit_directory
from support.paths import BUILD, part
from support.run import Outcome, run_on_gpu

COMPARE = "import torch; torch.tensor([0, 1, 1]).to(0) != 0"
MULTIPLY = "import torch; x = torch.empty(64, 64, device=0); x @ x; torch.cuda.synchronize()"
CONVOLVE = (
    "import torch; x = torch.empty(1, 8, 32, 32, device=0); w = torch.empty(8, 8, 3, 3, device=0);"
    "torch.nn.functional.conv2d(x, w); torch.cuda.synchronize()"
)


def python_on_gpu(name: str, code: str, gpu: str, driver: int = 595, **env: str | Path) -> Outcome:
    directory = part(name)
    caches = {"CUPY_CACHE_IN_MEMORY": "1", "CUPY_CACHE_DIR": str(BUILD / "cupy"), "USE_PYTORCH_KERNEL_CACHE": "0"}
    command = [str(directory / "bin/python"), "-W", "ignore", "-c", code]
    return run_on_gpu(command, gpu, driver, env={"CONDA_PREFIX": directory, **caches, **env}, timeout=900)


def extension_tools() -> dict[str, str | Path]:
    """What a user's shell has for building an extension of PyTorch 2.10: a toolkit, ninja and a compiler."""
    return {
        "PATH": f"{os.environ['PATH']}:{part('torch-2.10')}/bin",
        "CUDA_HOME": part("cuda-12.9"),
        "CPATH": toolkit_directory("12.9") / "include",
        "LIBRARY_PATH": toolkit_directory("12.9") / "lib",
        "CC": "gcc",
        "CXX": "g++",
    }


def assert_silent(outcome: Outcome) -> None:
    assert (outcome.status, outcome.messages) == (0, []), outcome.stderr


def named_libraries(outcome: Outcome) -> list[str]:
    """The file name in each message."""
    return [Path(message["library"].split(" (")[0]).name for message in outcome.messages]
