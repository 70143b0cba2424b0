"""Each source directory includes only the directories before it, and a subcommand includes only what it builds on."""

import re
from collections import Counter

from support.paths import ROOT

CORE = ["base", "catalog", "image", "loaded", "verdict", "model", "package", "host", "advice", "output"]
PRELOAD = ["runtime", "route", "stack", "track", "findings", "ending", "diagnose", "hooks"]
SHARED = ["common", "gpus", "process"]
CHECK_STAGES = ["scan", "input", "judge", "output"]
BUILDS_ON = {
    "download": [],
    "check": ["download"],
    "find": ["download", "check"],
    "fix": ["download", "check", "find"],
    "report": [],
    "simulate": [],
}

CORE_PATHS = [ROOT / "shim/core" / name for name in CORE]
LIBRARY = CORE_PATHS + [ROOT / "shim/preload" / name for name in PRELOAD]
COMMAND = ROOT / "tools/kimgshim"
SHARED_BY_SUBCOMMANDS = CORE_PATHS + [COMMAND / name for name in SHARED]
STAGES = [COMMAND / "check" / name for name in CHECK_STAGES]
MODELS = ROOT / "tools/simgpu/models.h"
INCLUDE_PATH = [ROOT / "shim/core", ROOT / "shim/preload", ROOT / "tools"]
SOURCES = [path for top in (ROOT / "shim", COMMAND) for path in sorted(top.rglob("*.[chS]"))]


def names_in(directory):
    return sorted(path.name for path in directory.iterdir() if path.name != "CMakeLists.txt")


def may_include(path):
    """The directories and files that this source file may include."""
    for layers in LIBRARY, SHARED_BY_SUBCOMMANDS + STAGES:
        if path.parent in layers:
            return [*layers[: layers.index(path.parent) + 1], MODELS]
    top = path.relative_to(COMMAND).parts[0]
    own = [COMMAND / name for name in [top, *BUILDS_ON.get(top, [])]]
    return [*SHARED_BY_SUBCOMMANDS, *own, MODELS]


def included_by(path):
    for name in re.findall(r'#\s*include "(.*)"', path.read_text()):
        (header,) = {(root / name).resolve() for root in [path.parent, *INCLUDE_PATH] if (root / name).exists()}
        yield header


def test_every_directory_is_a_layer():
    assert names_in(ROOT / "shim") == ["core", "preload"]
    assert names_in(ROOT / "shim/core") == sorted(CORE)
    assert names_in(ROOT / "shim/preload") == sorted(PRELOAD)
    assert names_in(COMMAND) == sorted([*SHARED, *BUILDS_ON, "main.c", "path.c", "run.c"])
    assert sorted(path for path in (COMMAND / "check").iterdir() if path.is_dir()) == sorted(STAGES)


def test_no_file_includes_a_higher_layer():
    includes = [(path, header) for path in SOURCES for header in included_by(path)]
    assert len(includes) > 100
    assert [(path, header) for path, header in includes if not any(map(header.is_relative_to, may_include(path)))] == []


def test_each_struct_or_enum_tag_means_one_thing():
    tags = Counter(tag for path in SOURCES for tag in re.findall(r"\b(?:struct|enum) (\w+) {", path.read_text()))
    assert len(tags) > 100
    assert [tag for tag, count in tags.items() if count > 1] == []
