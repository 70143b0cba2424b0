"""Which GPUs and which driver the files are judged for."""

import json
from pathlib import Path

import pytest

from support.check import check, checked_files, verdicts
from support.images import fatbin, library, ptx
from support.run import gpu_environment


@pytest.fixture(autouse=True)
def _files(in_own_directory):
    Path("k.so").write_bytes(library(fatbin("sm_86")))
    Path("ptx.so").write_bytes(library(fatbin("sm_75,compute_75")))


def gpus(*arguments, **options):
    return json.loads(check("--json", *arguments, "k.so", **options).stdout)["gpus"]


@pytest.mark.parametrize("typed", ["sm_86", "SM_86", "86", "8.6", "RTX 3090", "rtx3090", "NVIDIA GeForce RTX 3090"])
def test_a_gpu_as_people_type_it(typed):
    assert [gpu["arch"] for gpu in gpus("--gpu", typed)] == ["sm_86"]


@pytest.mark.parametrize(
    "words", [["7.5,8.6;h100"], ["T4, 86 ; 9.0"], ["7.5", "8.6,sm_86", "9.0"], ["7.5;8.6;9.0+PTX"]]
)
def test_lists_and_repeats(words):
    assert [gpu["arch"] for gpu in gpus(*(f"--gpu={word}" for word in words))] == ["sm_75", "sm_86", "sm_90"]


@pytest.mark.parametrize(("typed", "offered"), [("RTX 3099", ["RTX 3090"]), ("6000", ["RTX 6000 Ada", "RTX PRO 6000"])])
def test_an_unknown_or_ambiguous_name_gets_the_nearest(typed, offered):
    outcome = check("--gpu", typed, "k.so")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert all(name in outcome.stderr for name in [typed, *offered])


@pytest.mark.parametrize(("typed", "version"), [("575", "575"), ("575.57.08", "575.57.08"), ("12.9", "575")])
def test_a_driver_as_people_type_it(typed, version):
    assert gpus("--gpu=8.6", "--driver", typed)[0]["driver"] == {"version": version, "cuda": "12.9"}


@pytest.mark.parametrize("words", [["--driver=new"], ["--gpu="], ["--gpu"], ["--gpus=86"], ["--driver="]])
def test_bad_usage_gets_one_line(words):
    outcome = check("k.so", *words)
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert outcome.stderr.endswith("see 'kimgshim check --help'\n")


def test_the_default_is_this_machines_gpus_and_driver():
    machine = gpu_environment("8.6,7.5,8.6", driver=575, shim=False)
    found = gpus(env=machine)
    assert [(gpu["arch"], gpu["driver"]["cuda"]) for gpu in found] == [("sm_86", "12.9"), ("sm_75", "12.9")]
    outcome = check("k.so", env=machine)
    assert outcome.status == 1
    assert ") with driver 575.57.08: fails in k.so\n" in outcome.stdout.split("sm_75 (")[-1]
    assert "assuming" not in outcome.stdout


def test_cudas_variables_count_only_for_this_machine():
    env = gpu_environment("8.6", shim=False) | {"CUDA_DISABLE_PTX_JIT": "1"}
    assert checked_files("ptx.so", status=1, env=env)["ptx.so"]["verdicts"]["sm_86"]["cause"] == "jit-disabled"
    assert verdicts(checked_files("--gpu=8.6", "ptx.so", status=0, env=env), "sm_86") == {"ptx.so": "jit"}


def test_without_any_gpu_the_files_are_listed():
    outcome = check("k.so", "ptx.so", env={"CUDA_VISIBLE_DEVICES": ""})
    lines = outcome.stdout.splitlines()
    assert outcome.status == 0
    assert lines[:2] == ["k.so: machine code for sm_86; no PTX", "ptx.so: machine code for sm_75; PTX for compute_75"]
    assert "--gpu" in lines[-2]
    assert lines[-1] == "2 files with device code, not judged"


def test_an_assumed_driver_is_stated_and_a_given_one_is_not():
    assert "note: assuming driver 580 (CUDA 13.0), the last for sm_61;" in check("--gpu=6.1", "k.so").stdout
    assert "the newest known for sm_86; --driver names another" in check("--gpu=8.6", "k.so").stdout
    assert "note:" not in check("--gpu=8.6", "--driver=575", "k.so").stdout


@pytest.mark.parametrize(("gpu", "file", "enough", "too_old"), [("8.6", "ptx.so", 575, 570), ("8.7", "k.so", 595, 590)])
def test_a_verdict_that_depends_on_the_driver_is_pointed_out(gpu, file, enough, too_old):
    outcome = check("--gpu", gpu, file)
    assert outcome.status == 0
    assert f"depends on the driver: {file} needs driver {enough} " in outcome.stdout
    assert [check("--gpu", gpu, f"--driver={driver}", file).status for driver in (enough, too_old)] == [0, 1]


@pytest.mark.parametrize(
    ("gpu", "driver", "fix"), [("V100", "595", "580 (CUDA 13.0) or earlier"), ("H100", "470", "or later")]
)
@pytest.mark.parametrize("listing", [[], ["--files"]])
def test_a_gpu_that_the_driver_does_not_support_fails(gpu, driver, fix, listing):
    Path("k.ptx").write_bytes(ptx("70", isa="6.0"))
    outcome = check("--gpu", gpu, "--driver", driver, *listing, "k.ptx")
    assert (outcome.status, outcome.stdout.count("error:")) == (1, 1)
    assert f"error: driver {driver} does not support sm_" in outcome.stdout
    assert fix in outcome.stdout
    assert check("--gpu", gpu, "--driver=580", "k.ptx").status == 0


@pytest.mark.parametrize(("isa", "cuda"), [("9.9", "13.9"), ("10.1", "14.1")])
def test_code_from_a_cuda_beyond_the_catalog_gets_a_driver_that_is_new_enough(isa, cuda):
    Path("k.ptx").write_bytes(ptx("75", isa=isa))
    assumed, named = check("--gpu=8.6", "k.ptx"), check("--gpu=8.6", "--driver=700", "k.ptx")
    assert (assumed.status, named.status) == (0, 0)
    assert f"assuming a driver for CUDA {cuda}" in assumed.stdout
    assert "assuming that driver 700, which is newer than any that kimgshim knows, is new enough" in named.stdout
    assert json.loads(check("--json", "--gpu=8.6", "k.ptx").stdout)["gpus"][0]["driver"]["cuda"] == cuda
    assert check("--gpu=8.6", "--driver=620", "k.ptx").status == 1


def test_no_newer_driver_is_assumed_for_a_gpu_that_drivers_have_dropped():
    Path("k.ptx").write_bytes(ptx("70", isa="9.2"))
    assert checked_files("--gpu=V100", "k.ptx", status=1)["k.ptx"]["verdicts"]["sm_70"]["cause"] == "ptx-too-new"
