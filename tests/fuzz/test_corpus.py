"""Every fuzz target builds, and gets through its corpus under the sanitizers."""

import re
from pathlib import Path

from fuzz.corpus import CORPUS

from support.paths import BUILD, ROOT
from support.run import run


def test_each_target_replays_its_corpus():
    targets = {path.stem.removeprefix("fuzz_") for path in Path(__file__).parent.glob("fuzz_*.c")}
    assert set(CORPUS) == targets
    outcome = run([ROOT / "scripts/fuzz", "--seconds", "0"], env={"KIMGSHIM_BUILD_DIR": BUILD}, timeout=1200)
    assert outcome.status == 0, outcome.stderr
    executions = dict(re.findall(r"(\w+): (\d+) executions", outcome.stdout))
    assert all(int(executions[target]) >= len(CORPUS[target]) for target in targets)
