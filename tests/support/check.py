"""Runs `kimgshim check`, and parses its output."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from support.paths import KIMGSHIM, part
from support.run import Outcome, run


def check(*arguments: str | Path, **options: Any) -> Outcome:
    return run([KIMGSHIM, "check", *arguments], **options)


def checked_json(*arguments: str | Path, status: int, **options: Any) -> Any:
    """The JSON of a run that must end with `status`."""
    outcome = check("--json", *arguments, **options)
    assert outcome.status == status, outcome.stderr + outcome.stdout[:10000]
    return json.loads(outcome.stdout)


def checked_files(*arguments: str | Path, status: int, **options: Any) -> dict[str, Any]:
    """The JSON's files by their paths, from a run that must end with `status`."""
    files = checked_json(*arguments, status=status, **options)["files"]
    by_path = {file["path"]: file for file in files}
    assert len(by_path) == len(files), "a file is listed twice"
    return by_path


def checked_packages(*arguments: str | Path, status: int, **options: Any) -> dict[str, Any]:
    """The verdicts of the JSON's packages by their names, from a run that must end with `status`."""
    packages = checked_json(*arguments, status=status, **options)["packages"]
    return {package["name"]: package["verdicts"] for package in packages}


def without_place(steps: str) -> str:
    """Removes the words that say where steps must be followed, since an image and a directory differ in that."""
    image = r"the (container's image|image \S+?)"
    place = rf"(on a machine that runs this environment|(in the definition of|with kimgshim inside) {image}), "
    return re.sub(rf"{place}|\nmake the change in the definition of {image}(?=\n|$)", "", steps).replace(
        str(KIMGSHIM), "kimgshim"
    )


def statuses(packages: Mapping[str, Any], arch: str) -> dict[str, str]:
    return {name: by_gpu[arch]["status"] for name, by_gpu in packages.items()}


def verdicts(files: Mapping[str, Any], arch: str) -> dict[str, str]:
    return {path: file["verdicts"][arch]["verdict"] for path, file in files.items()}


def file_named(files: Mapping[str, Any], start: str) -> Any:
    """The one file whose name starts with `start`."""
    (file,) = (file for path, file in files.items() if Path(path).name.startswith(start))
    return file


def write_files(directory: Path, files: Mapping[str, bytes]) -> Path:
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


def measured(command: list[str | Path]) -> tuple[Outcome, int]:
    """Returns the outcome and the peak resident bytes. GNU time starts the command, so Python's are not counted."""
    outcome = run(["/usr/bin/time", "--quiet", "--format=\\n%M", *command])
    outcome.stderr, _, kilobytes = outcome.stderr.rstrip("\n").rpartition("\n")
    return outcome, int(kilobytes) * 1024


def cuobjdump(*arguments: str | Path) -> str:
    return run([part("cuda-12.9") / "bin/cuobjdump", *arguments]).stdout


def cuobjdump_images(path: Path) -> set[str]:
    """The images that NVIDIA's tool lists, under our names for them."""
    images = set()
    for line in cuobjdump("-all", "-lelf", "-lptx", path).splitlines():
        if line.startswith(("ELF file", "PTX file")):
            *_, target, kind = line.split(".")
            # Below sm_90 there are no `a` targets; cuobjdump misreads a bit of some old cubins as one.
            target = re.sub(r"^(sm_[1-8]\d)a$", r"\1", target)
            images.add(target if kind == "cubin" else target.replace("sm_", "compute_"))
    return images


def architectures_of_pytorch(environment: Path) -> list[str]:
    """The architectures that PyTorch itself reports machine code for."""
    script = "import torch; print(torch._C._cuda_getArchFlags())"
    flags = run([environment / "bin/python", "-c", script]).stdout.split()
    return [flag.rstrip("af") for flag in flags if flag.startswith("sm_")]
