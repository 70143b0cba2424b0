"""CPython's own tests of the loader, processes, threads and the system give the same results under the shim."""

from xml.etree import ElementTree

import pytest

from support.paths import SHIM
from support.run import run


def results(module, path, env):
    run(["/usr/bin/python3", "-m", "test", f"--junit-xml={path}", module], env, timeout=1200, cwd=path.parent)
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): [child.tag for child in case if not child.tag.startswith("system")] for case in cases}


@pytest.mark.parametrize("module", ["test_ctypes", "test_subprocess", "test_threading", "test_os"])
def test_the_same_results(module, tmp_path):
    plain = results(module, tmp_path / "plain.xml", {})
    assert list(plain.values()).count([]) > 100
    assert results(module, tmp_path / "shim.xml", {"LD_PRELOAD": SHIM}) == plain
