"""The folders under shim/ depend only downwards."""

import re

from support.paths import ROOT

LAYERS = ["base", "image", "verdict", "report", "cuda", "watch", "hooks"]


def test_every_folder_is_a_layer():
    assert sorted(path.name for path in (ROOT / "shim").iterdir() if path.is_dir()) == sorted(LAYERS)


def test_no_file_includes_a_higher_layer():
    includes = [
        (path, used)
        for path in (ROOT / "shim").glob("*/*")
        for used in re.findall(r'#include "([^/"]+)/', path.read_text())
    ]
    assert len(includes) > 100
    assert [(path, used) for path, used in includes if used not in LAYERS[: LAYERS.index(path.parent.name) + 1]] == []
