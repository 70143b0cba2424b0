"""The run-time compilers that `check` lists, their releases, and their verdicts."""

import json
from pathlib import Path

import pytest

from support.archives import installed
from support.both_ways import checked_both_ways
from support.build import toolkit_directory, toolkit_root
from support.check import check, checked_packages, write_files
from support.images import cubin, library

RELEASE = b"Cuda compilation tools, release %d.%d,\0Cuda compilation tools, release 11.8, V11.8.89\0"


def compilers(content: bytes | Path, name: str) -> list[tuple[str, str]]:
    result = checked_both_ways(content, "--gpu=9.0", status=0, name=name)
    assert result["passed_over"] == []
    return [(compiler["name"], compiler["cuda"]) for compiler in result["compilers"]]


def with_data(*pieces):
    return library(*pieces, section=".rodata")


@pytest.mark.parametrize(
    ("toolkit", "path", "name"),
    [
        ("12.0", "bin/ptxas", "ptxas"),
        ("12.9", "targets/x86_64-linux/lib/libnvrtc.so.12", "NVRTC"),
        ("13.5", "lib/libnvJitLink.so.13", "nvJitLink"),
    ],
)
def test_nvidias_compilers_give_their_release(toolkit, path, name):
    assert compilers(toolkit_root(toolkit) / path, Path(path).name) == [(name, toolkit)]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("libnvrtc-1a2b3c4d.so.11.2", "NVRTC"),
        ("libnvrtc.alt.so.11", "NVRTC"),
        ("libnvrtc.so.12.1.105", "NVRTC"),
        ("libnvJitLink.so", "nvJitLink"),
        ("ptxas-blackwell", "ptxas"),
    ],
)
def test_the_release_comes_from_the_bytes_whatever_the_name_says(file, name):
    assert compilers(with_data(RELEASE), file) == [(name, "11.8")]


@pytest.mark.parametrize("file", ["libnvrtc-builtins.so.11.8.89", "libnvrtc_tools.so", "nvcc", "ptxas_options.o"])
def test_other_files_with_that_text_are_no_compilers(file):
    assert compilers(with_data(RELEASE), file) == []


def test_the_release_of_an_embedded_cubin_is_not_the_compilers():
    assert compilers(with_data(cubin(120, []), RELEASE), "ptxas") == [("ptxas", "11.8")]


def test_a_stub_is_no_compiler():
    assert compilers(toolkit_directory("12.9") / "lib/stubs/libnvrtc.so", "libnvrtc.so") == []


def test_without_a_release_only_a_full_version_in_the_name_counts():
    assert compilers(with_data(b"none"), "libnvrtc.so.12.1.105") == [("NVRTC", "12.1")]
    result = checked_both_ways(with_data(b"none"), "--gpu=9.0", status=0, name="libnvrtc.so.11.2")
    assert (result["compilers"], len(result["passed_over"])) == ([], 1)


def release(version):
    return with_data(f"Cuda compilation tools, release {version}, V{version}.1\0".encode())


@pytest.mark.parametrize(
    ("file", "version", "options", "cause"),
    [
        ("libnvrtc.so.12", "12.8", ["--gpu=12.1"], "compiler-too-old"),
        ("libnvrtc.so.12", "12.9", ["--gpu=12.1"], None),
        ("libnvrtc.so.12", "12.9", ["--gpu=11.0"], "compiler-too-old"),
        ("ptxas", "12.9", ["--gpu=13.0"], "compiler-too-old"),
        ("ptxas", "13.0", ["--gpu=V100"], "compiler-too-new"),
        ("libnvrtc.so.12", "12.9", ["--gpu=8.0", "--driver=570"], "ptx-too-new"),
        ("libnvJitLink.so.12", "12.9", ["--gpu=8.0", "--driver=570"], "ptx-too-new"),
        ("libnvrtc.so.12", "12.6", ["--gpu=8.0", "--driver=555"], None),
        ("ptxas", "12.9", ["--gpu=8.0", "--driver=570"], None),
        ("ptxas", "13.0", ["--gpu=8.0", "--driver=575"], "driver-too-old"),
        ("libnvrtc.so.14", "14.0", ["--gpu=8.0"], None),
    ],
)
def test_a_compiler_that_cannot_serve_limits_its_package(file, version, options, cause):
    write_files(Path("site-packages"), installed({f"demo/{file}": release(version)}))
    (verdict,) = checked_packages(*options, "site-packages", status=0)["demo"].values()
    assert (verdict["status"], verdict["cause"]) == ("limited" if cause else "ok", cause)
    if cause:
        assert version in verdict["why"]
        assert f"{file}: {verdict['why']}\n" in check(*options, "site-packages").stdout


def test_one_of_a_packages_copies_of_a_compiler_is_enough():
    files = {"demo/ptxas": release("12.8"), "demo/ptxas-blackwell": release("13.0")}
    write_files(Path("site-packages"), installed(files))
    verdicts = checked_packages("--gpu=7.0,12.1,10.7", "site-packages", status=0)["demo"]
    assert [verdict["status"] for verdict in verdicts.values()] == ["ok", "ok", "limited"]


def verdicts_of(name, *options):
    outcome = check("--json", *options, "env")
    (package,) = (package for package in json.loads(outcome.stdout)["packages"] if package["name"] == name)
    causes = [verdict["cause"] if verdict["status"] == "fails" else None for verdict in package["verdicts"].values()]
    assert outcome.status == any(causes)
    return causes


def install(name, version="1.0", environment="env", **files):
    members = {f"{name.split('_')[0]}/{file}": release(cuda) for file, cuda in files.items()}
    write_files(Path(environment, "site-packages"), installed(members, name, version))


@pytest.mark.parametrize(
    ("nvrtc", "options", "causes"),
    [
        ("12.8", ["--gpu=9.0,10.3,12.1"], [None, "compiler-too-old", None]),
        ("12.6", ["--gpu=12.0"], ["compiler-too-old"]),
        ("12.9", ["--gpu=8.0", "--driver=535"], [None]),
        ("12.9", ["--gpu=8.0", "--driver=520"], ["driver-too-old"]),
    ],
)
def test_cupy_fails_if_its_nvrtc_cannot_make_machine_code_that_loads(nvrtc, options, causes):
    install("cupy_cuda12x")
    install("nvidia_nvrtc_cu12", **{"libnvrtc.so.12": nvrtc})
    install("nvidia_nvrtc", **{"libnvrtc.so.13": "13.0"})
    assert verdicts_of("cupy-cuda12x", *options) == causes


@pytest.mark.parametrize(
    ("version", "linker", "cause"),
    [("0.15.2", "12.9", "ptx-too-new"), ("0.30.4", "12.9", None), ("0.30.4", "12.4", "ptx-too-new")],
)
def test_numba_fails_if_nothing_reads_the_ptx_of_its_nvvm(version, linker, cause):
    install("numba", "0.61")
    install("numba_cuda", version)
    install("nvidia_nvcc", **{"libnvvm.so": "12.9", "libnvJitLink.so.12": linker})
    assert verdicts_of("numba-cuda", "--gpu=8.6", "--driver=550") == [cause]


def test_numba_fails_under_any_driver_if_its_nvjitlink_is_older_than_its_nvvm():
    install("numba_cuda", "0.20.0")
    install("nvidia_nvcc", **{"libnvvm.so": "12.9", "libnvJitLink.so.12": "12.4"})
    assert verdicts_of("numba-cuda", "--gpu=8.6") == ["ptx-too-new"]
    text = check("--gpu=8.6", "env").stdout
    assert "too new for nvJitLink 12.4\n  fix:     install the nvJitLink of CUDA 12.9\n" in text
    assert " 'nvidia_nvcc<12.5'\n" in text


def test_no_other_ptxas_helps_a_triton_that_predates_the_gpus_generation():
    files = {"triton/backends/nvidia/bin/ptxas": release("12.4")}
    write_files(Path("env/site-packages"), installed(files, "triton", "3.1.0") | {"other/ptxas": release("12.9")})
    outcome = check("--gpu=12.0", "env", env={"TRITON_PTXAS_PATH": Path("env/site-packages/other/ptxas").resolve()})
    assert (outcome.status, "another ptxas will not help" in outcome.stdout) == (1, True)
    elsewhere = check("--gpu=8.6", "env", env={"TRITON_PTXAS_PATH": "/opt/ptxas"})
    assert "passed over: triton: it compiles its kernels with the ptxas in TRITON_PTXAS_PATH" in elsewhere.stdout


def test_numbas_own_target_uses_condas_nvvm_and_not_a_wheels():
    install("numba", "0.61")
    install("nvidia_nvcc", **{"libnvvm.so": "12.9"})
    assert check("--gpu=8.6", "--driver=550", "env").status == 0
    write_files(
        Path("env"), {"nvvm/lib64/libnvvm.so.4.0.0": (toolkit_root("12.9") / "nvvm/lib64/libnvvm.so.4").read_bytes()}
    )
    assert verdicts_of("numba", "--gpu=8.6", "--driver=550") == ["ptx-too-new"]
    assert verdicts_of("numba", "--gpu=11.0", "--driver=580") == [None]


@pytest.mark.parametrize(
    ("version", "causes"),
    [("3.8.0", [None, None, "driver-too-old"]), ("3.9.0", [None, "driver-too-old", "driver-too-old"])],
)
def test_triton_is_judged_by_the_ptxas_that_it_runs(version, causes):
    install("triton", version, **{"ptxas": "12.9", "ptxas-blackwell": "13.3"})
    install("other", ptxas="12.9")
    assert verdicts_of("triton", "--gpu=8.9,9.0,12.0", "--driver=575") == causes
    variable = {"TRITON_PTXAS_BLACKWELL_PATH": Path("env/site-packages/other/ptxas").resolve()}
    assert check("--gpu=8.9,9.0,12.0", "--driver=575", "env", env=variable).status == 0


def test_a_package_does_not_use_another_environments_compiler_but_may_use_a_toolkits():
    install("cupy_cuda12x")
    install("nvidia_nvrtc_cu12", environment="other", **{"libnvrtc.so.12": "12.9"})
    write_files(Path("toolkit"), {"libnvrtc.so.12": release("12.6"), "conda-meta/cuda-nvrtc-12.6-0.json": b"{}"})
    assert (
        "passed over: cupy-cuda12x: it compiles its kernels with NVRTC 12" in check("--gpu=12.0", "env", "other").stdout
    )
    outcome = check("--gpu=12.0", "env", "other", "toolkit")
    assert outcome.status == 1
    assert "error: no kernel image can be made for sm_120 in cupy-cuda12x 1.0\n  library: toolkit/" in outcome.stdout


@pytest.mark.parametrize(("version", "cause"), [("13.6.0", None), ("14.0.1", "compiler-too-new")])
def test_cupy_14_takes_the_nvrtc_of_cuda_13_if_that_wheel_is_there(version, cause):
    install("cupy_cuda12x", version)
    install("nvidia_cuda_nvrtc_cu12", **{"cuda_nvrtc/lib/libnvrtc.so.12": "12.9"})
    install("nvidia_cuda_nvrtc", **{"cu13/lib/libnvrtc.so.13": "13.0"})
    assert verdicts_of("cupy-cuda12x", "--gpu=7.0") == [cause]
    if cause:
        shown = check("--gpu=7.0", "env").stdout
        assert "give cupy-cuda12x the NVRTC of its own CUDA release" in shown
        assert " uninstall -y nvidia_cuda_nvrtc && " in shown
