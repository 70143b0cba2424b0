"""What a reader of a guide has: the released tarball, an index, and an environment with the wrong release in it."""

import re

import pytest
from causes.libraries import launching

from support.index import Environment, Index
from support.paths import ROOT

PROGRAM = """import ctypes, os, sys, sysconfig
status = ctypes.CDLL(sysconfig.get_path("platlib") + "/my_ops/libops.so").run()
if os.environ.get("LIVES_ON"):
    print(status, flush=True)
    sys.stdin.read()
sys.exit(status != 0)
"""


@pytest.fixture
def commands():
    """Gives a guide's blocks of commands, in order."""
    return lambda name, kind="sh": re.findall(rf"(?s)```{kind}\n(.*?)```", (ROOT / "docs/guides" / name).read_text())


@pytest.fixture
def index():
    """Release 2.0 has dropped the T4."""
    with Index() as index:
        for version, images in [("1.0", "sm_75,sm_80,sm_90,sm_120"), ("2.0", "sm_80,sm_90,sm_120")]:
            index.publish("my_ops", version, files={"my_ops/libops.so": launching(images).read_bytes()})
        yield index


@pytest.fixture
def environment(index, tmp_path):
    environment = Environment(tmp_path, "uv", index.url)
    environment.install("my-ops")
    for name in ("train.py", "serve.py", "repro.py"):
        (tmp_path / name).write_text(PROGRAM)
    environment.more["PATH"] = f"{tmp_path}/env/bin:{environment.variables['PATH']}"
    return environment
