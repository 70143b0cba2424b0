"""Packages whose releases pin each other, and ways to run `kimgshim fix` on them."""

import json
from typing import Any

from support.index import Environment, Index

OLD, BOTH, NEW = "sm_60,sm_70", "sm_70,sm_90", "sm_80,sm_90"
BROKEN = "attn-2.0 blas13-1.0 core-2.0 plain-1.0 vision-2.0"
MENDED = "attn-1.0 blas12-1.0 core-1.0 plain-1.0 vision-1.0"


def publish_stack(index: Index) -> None:
    """On a V100, the newest release of each that runs is no working set: attn 1.0 needs an older core."""
    index.publish("blas12", "1.0", BOTH)
    index.publish("blas13", "1.0", NEW)
    for version in ("1.0", "2.0"):
        index.publish("plain", version)
    for version, images in (("1.0", BOTH), ("1.1", BOTH), ("2.0", NEW)):
        index.publish("core", version, images, requires=["blas13" if images == NEW else "blas12"])
        index.publish("vision", version, images, requires=[f"core=={version}"])
        index.publish("attn", version, BOTH if version == "1.0" else NEW, requires=[f"core=={version}"])


def fix(environment: Environment, *arguments: str, gpu: str = "V100", status: int = 0) -> Any:
    outcome = environment.kimgshim("fix", "--json", "--gpu", gpu, *arguments)
    assert outcome.status == status, outcome.stdout + outcome.stderr
    assert list(environment.scratch.glob("kimgshim*")) == []
    return json.loads(outcome.stdout)


def changes(plan: Any) -> dict[str, str | None]:
    return {change["name"]: change["to"] for change in plan["changes"]}


def paste(environment: Environment, commands: list[str]) -> None:
    for command in commands:
        outcome = environment.shell(command)
        assert outcome.status == 0, command + outcome.stderr
