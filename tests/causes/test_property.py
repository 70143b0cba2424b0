"""Random mixes of images get the same result from the rules as from NVIDIA's driver, including the chosen image.

KIMGSHIM_TEST_SEED and KIMGSHIM_TEST_MIXES give other mixes, and more of them.
"""

import os
import random

import pytest
from causes.libraries import fatbin

from support.paths import BUILD
from support.run import run_on_gpu

SEED = int(os.environ.get("KIMGSHIM_TEST_SEED", "209"))
MIXES = int(os.environ.get("KIMGSHIM_TEST_MIXES", "40"))

SHARED = "75 80 86 87 89 90 90a 100 100a 100f 103 103a 103f 120 120a 120f 121 121a"
TARGETS = {"12.9": f"50 52 60 61 70 72 101 101a {SHARED}".split(), "13.2": f"88 110 110a 110f {SHARED}".split()}
TARGETS["12.0"] = ["50", "52", "60", "61", "70", "72", "75", "80", "86", "87", "89", "90"]

# Quirks of single drivers, for Jetson targets that CUDA 13 dropped or renamed. The rules do not model them.
DRIVER_QUIRKS = {590: ["compute_72", "compute_101a", "sm_101a"], 595: ["compute_101a", "sm_101a"]}


def random_mix(generator, gpu, driver):
    """Up to five images from one toolkit, mostly for architectures near this GPU's, which exercise the most rules."""
    toolkit = generator.choice(["12.0", "12.9", "12.9", "13.2"])
    targets = TARGETS[toolkit]
    weights = [1 / (3 + abs(int(target.rstrip("af")) - float(gpu) * 10)) for target in targets]
    chosen = generator.choices(targets, weights, k=generator.randint(1, 5))
    images = dict.fromkeys(f"{generator.choice(['sm', 'compute'])}_{target}" for target in chosen)
    return [image for image in images if image not in DRIVER_QUIRKS.get(driver, [])] or ["sm_75"], toolkit


def judge_and_load(files, gpu, driver, env):
    """One list of words for each file. An old driver may crash on a new format, which counts as error 200."""
    lines = []
    while len(lines) < len(files):
        outcome = run_on_gpu([BUILD / "tests/causes/judge_and_load", *files[len(lines) :]], gpu, driver, False, env)
        assert outcome.status <= 0, outcome.stderr
        assert outcome.stdout
        lines += (outcome.stdout + ("200 -" if outcome.status else "")).splitlines()
    return [line.split() for line in lines]


MACHINES = [
    *[(535, gpu, "") for gpu in ("8.7", "8.9")],
    *[(575, gpu, "") for gpu in ("6.1", "8.7", "8.9", "10.3", "11.0", "12.1")],
    *[(590, gpu, "") for gpu in ("8.7", "11.0", "12.0")],
    *[(595, gpu, "") for gpu in ("7.5", "8.7", "8.9", "9.0", "10.3", "11.0", "12.1")],
    (575, "10.3", "CUDA_FORCE_PTX_JIT=1"),
    (595, "8.6", "CUDA_FORCE_JIT=1"),
    (595, "8.6", "CUDA_FORCE_JIT=1 CUDA_FORCE_PTX_JIT=0"),
    (575, "10.3", "CUDA_DISABLE_PTX_JIT=1"),
    (595, "12.0", "CUDA_DISABLE_JIT=1"),
    (595, "9.0", "CUDA_DISABLE_JIT=1 CUDA_FORCE_PTX_JIT=1"),
]


@pytest.mark.parametrize(("driver", "gpu", "variables"), MACHINES)
def test_the_rules_agree_with_the_driver(driver, gpu, variables, tmp_path):
    generator = random.Random(f"{SEED} {driver} {gpu} {variables}")
    mixes = [random_mix(generator, gpu, driver) for _ in range(MIXES)]
    files = [tmp_path / f"{number}.fatbin" for number in range(MIXES)]
    for file, (images, toolkit) in zip(files, mixes, strict=True):
        file.write_bytes(fatbin(images, toolkit))

    results = judge_and_load(files, gpu, driver, dict(variable.split("=") for variable in variables.split()))
    disagreements = [
        f"{','.join(images)}@{toolkit}: the rules say {words[:3]}, the driver {words[3:]}"
        for (images, toolkit), words in zip(mixes, results, strict=True)
        if words[1:3] != words[3:]
    ]
    assert not disagreements, "\n".join(disagreements)
    assert len({words[0] for words in results}) > 1, "the mixes all had one outcome"
