"""The results, and the Markdown that shows them without names from this machine."""

from __future__ import annotations

import contextlib
import enum
import getpass
import os
import re
import socket
from dataclasses import dataclass

LONGEST_CELL = 600


class Result(enum.Enum):
    OK = "ok"
    MISMATCH = "**MISMATCH**"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Row:
    name: str
    result: Result
    detail: str


def without_private_names(text: str) -> str:
    """Cuts each path down to its last part, and hides the names of the user and the host."""
    home = os.path.expanduser("~")
    if home != "/":
        text = re.sub(rf"(?<![\w/]){re.escape(home)}(?![\w-])", "~", text)
    text = re.sub(r"(?<![\w.])~?(?:/[^/\s'\"]+)+/", ".../", text)
    host = socket.gethostname()
    names = {host: "HOST", host.split(".")[0]: "HOST"}
    with contextlib.suppress(KeyError, OSError):
        names[getpass.getuser()] = "USER"
    for name, replacement in names.items():
        if name:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", replacement, text)
    return text


def cell(text: str) -> str:
    text = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    text = re.sub(r"\||<(?=[A-Za-z/!?])", r"\\\g<0>", text)  # these would end the cell, or start an HTML tag
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}..."


def count_results(rows: list[Row]) -> str:
    ok, mismatched, skipped = (sum(row.result is result for row in rows) for result in Result)
    return f"{ok} as expected, {mismatched} mismatched, {skipped} skipped"


def markdown(facts: dict[str, str], simulated: bool, sections: dict[str, list[Row]]) -> str:
    lines = ["### kimgshim hardware check", ""]
    if simulated:
        lines += ["**The GPU is simulated. These results say nothing about real hardware.**", ""]
    lines += [f"- {label}: {cell(fact)}" for label, fact in facts.items()]
    lines += ["", "| Section | Check | Result | Detail |", "|---|---|---|---|"]
    for section, rows in sections.items():
        for row in rows:
            detail = row.detail if row.result is Result.OK else without_private_names(row.detail)
            lines.append(f"| {section} | {cell(row.name)} | {row.result.value} | {cell(detail)} |")
    return "\n".join(lines)
