"""Runs `kimgshim check` on one file on disk and as a stream, which must agree."""

import gzip
from pathlib import Path
from typing import Any

from support import archives
from support.check import checked_json


def without_places(result: dict[str, Any]) -> dict[str, Any]:
    """Leaves out what depends on where a file is: its path, its package and the advice."""
    for file in result["files"]:
        for verdict in file["verdicts"].values():
            del verdict["why"], verdict["fix"]
    for item in (*result["files"], *result["compilers"], *result["passed_over"]):
        for key in ("path", "package", "version"):
            item.pop(key, None)
    return {key: result[key] for key in ("files", "compilers", "passed_over")}


def checked_both_ways(content: bytes | Path, *options: str, status: int, name: str = "program") -> dict[str, Any]:
    """The JSON's `files`, `compilers` and `passed_over`. The copies go into the current directory."""
    data = content.read_bytes() if isinstance(content, Path) else content
    Path(name).write_bytes(data)
    Path("streamed.tar.gz").write_bytes(gzip.compress(archives.tar({name: data}), 0))
    results = [without_places(checked_json(*options, path, status=status)) for path in (name, "streamed.tar.gz")]
    assert results[0] == results[1]
    return results[0]


def file_both_ways(content: bytes | Path, *options: str, status: int) -> Any:
    (file,) = checked_both_ways(content, *options, status=status)["files"]
    return file


def missing_kernels(file: Any, arch: str) -> list[str]:
    """Needs --kernels."""
    return sorted(kernel["mangled"] for kernel in file["verdicts"][arch]["kernels"])
