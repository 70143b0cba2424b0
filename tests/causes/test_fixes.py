"""Applying the printed fix unchanged removes the error. tests/frameworks tests the same for a PyTorch extension."""

import re
import shlex
import shutil

import pytest
from causes.libraries import HERE, assert_runs, failure, install_wheel, launching, place

from support.build import nvcc, toolkit_directory
from support.index import Environment, Index
from support.paths import KIMGSHIM, part
from support.run import run


def command_of(step):
    return step.split(": ", 1)[1]


@pytest.mark.parametrize(
    ("images", "toolkit", "gpu", "driver", "also_runs_on"),
    [
        ("sm_61", "12.9", "7.5", 575, ["6.1"]),
        ("sm_80,sm_90", "12.9", "8.7", 575, []),
        ("sm_80,sm_90a,sm_100a", "12.9", "10.3", 595, []),
        ("sm_80,compute_80", "13.2", "9.0", 590, []),
        ("sm_80,sm_90", "12.9", "12.0,7.5", 595, ["7.5"]),
    ],
)
def test_an_nvcc_build(images, toolkit, gpu, driver, also_runs_on, tmp_path):
    outcome, _ = failure(launching(images, toolkit=toolkit), gpu, driver, tmp_path)
    flags = shlex.split(re.search(r"with nvcc (.*) \(in CMake", outcome.message["fix"])[1])
    rebuilt = nvcc("libops.so", HERE / "ops.cu", *flags, toolkit=toolkit)
    for machine in [gpu, *also_runs_on]:
        assert_runs(rebuilt, machine, driver)


def test_a_cmake_project(tmp_path):
    source, build = tmp_path / "my project", tmp_path / "my project/build"
    source.mkdir()
    shutil.copy(HERE / "ops.cu", source)
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(ops CUDA)\nadd_library(ops SHARED ops.cu)\n"
    )
    env = {"LIBRARY_PATH": toolkit_directory("12.9") / "lib"}
    first = {"CUDACXX": part("cuda-12.9") / "bin/nvcc", "CUDAHOSTCXX": "g++", "CUDAARCHS": "75-real"}
    built = run(["sh", "-c", 'cmake -S "$0" -B "$1" && cmake --build "$1"', source, build], env | first)
    assert built.status == 0, built.stdout + built.stderr

    outcome, finding = failure(build / "libops.so", "12.0", 595, tmp_path)
    assert outcome.message["library"].endswith("(your own build)")
    fixed = run(["sh", "-c", command_of(finding["fix"][0])], env)
    assert fixed.status == 0, fixed.stdout + fixed.stderr
    assert_runs(build / "libops.so", "12.0", 595)
    assert_runs(build / "libops.so", "7.5", 595)


@pytest.mark.parametrize(
    ("images", "variables"),
    [("sm_80,sm_90", ["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"]), ("compute_80", ["CUDA_DISABLE_JIT"])],
)
def test_a_variable(images, variables, tmp_path):
    env = dict.fromkeys(variables, "1")
    _, finding = failure(launching(images), "8.6", 595, tmp_path, env)
    assert_runs(launching(images), "8.6", 595, env, ["sh", "-c", command_of(finding["fix"][0]) + '; exec "$@"', "sh"])


@pytest.mark.parametrize(
    ("images", "toolkit", "gpu", "driver"),
    [("sm_80,compute_80", "13.2", "9.0", 590), ("compute_80,compute_90a", "12.9", "12.0", 575)],
)
def test_a_newer_driver(images, toolkit, gpu, driver, tmp_path):
    library = launching(images, toolkit=toolkit)
    _, finding = failure(library, gpu, driver, tmp_path)
    assert_runs(library, gpu, int(re.search(r"driver to (\d+) or later", finding["fix"][0])[1]))


def test_a_published_wheel_through_fix(tmp_path):
    with Index() as index:
        for version, images in [("1.0", "sm_75,sm_90"), ("2.0", "sm_80,sm_90")]:
            index.publish("my_ops", version, files={"my_ops/libops.so": launching(images).read_bytes()})
        environment = Environment(tmp_path, "uv", index.url)
        assert environment.shell("uv pip install my-ops").status == 0
        library = environment.site / "my_ops/libops.so"
        _, finding = failure(library, "7.5", 595, tmp_path, {"PATH": part("uv") / "bin"})
        (step,) = finding["fix"]
        assert command_of(step).startswith(f"{KIMGSHIM} fix --gpu 7.5 --driver 13.2 --python ")
        assert environment.shell(f"{command_of(step)} --apply").status == 0
    assert_runs(library, "7.5", 595)


def test_a_sibling_build_in_the_next_directory(tmp_path):
    builds = {"cuda_v11": "sm_75", "cuda_v12": "sm_75,sm_90", "cuda_v13": "sm_75", "cuda_v14": "sm_90"}
    paths = {
        name: place(launching(images), tmp_path / f"lib/ollama/{name}/libops.so") for name, images in builds.items()
    }
    _, finding = failure(paths["cuda_v13"], "9.0", 595, tmp_path)
    assert finding["sibling"] == str(paths["cuda_v12"])
    assert finding["fix"] == [
        f"have the program load {paths['cuda_v12']}, which has code for this GPU, "
        "by starting it with OLLAMA_LLM_LIBRARY=cuda_v12"
    ]
    assert_runs(paths["cuda_v12"], "9.0", 595)


@pytest.mark.parametrize(("cuda", "step"), [("126", " BNB_CUDA_VERSION=126"), ("118", " fix --gpu 7.5 ")])
def test_a_sibling_build_in_the_same_directory_must_be_for_the_same_major_release(cuda, step, tmp_path):
    name = "bitsandbytes/libbitsandbytes_cuda128.so"
    library = install_wheel(tmp_path / "env", "bitsandbytes", "0.50", launching("sm_80,sm_90"), name)
    place(launching("sm_75"), library.with_name(f"libbitsandbytes_cuda{cuda}.so"))
    assert step in failure(library, "7.5", 595, tmp_path)[1]["fix"][0]
