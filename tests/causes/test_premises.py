"""A step names only tools that exist where it is printed, and says so if the files cannot be changed there."""

import json
import os
import shutil
from pathlib import Path

import pytest
from causes.libraries import assert_runs, failure, host, install_torch, install_wheel, launching, place

from support.archives import docker_image, zipped
from support.build import cc
from support.check import checked_packages, write_files
from support.index import Environment, Index
from support.paths import KIMGSHIM, SHIM, SIMGPU, part
from support.run import CONTAINER_REMARK, gpu_environment, run, run_on_gpu

SWAP = "install PyTorch's cu128 build, which covers capability 12.0: "


@pytest.fixture
def bare(tmp_path):
    """The variables of a user who has no tools but those in tmp_path/tools."""
    (tmp_path / "tools").mkdir()
    names = ["UV", "CONDA_EXE", "MAMBA_EXE", "PIXI_EXE", "CXX"]
    return {"PATH": tmp_path / "tools", "HOME": tmp_path / "home", **dict.fromkeys(names, "")}


def program(path):
    write_files(path.parent, {path.name: b"#!/bin/sh\n"})
    path.chmod(0o755)
    return path


def steps(library, env, gpu="12.0", wrapper=()):
    return run_on_gpu([*wrapper, host(), library], gpu, env=env).message["fix"].splitlines()


@pytest.fixture
def torch(tmp_path):
    return install_torch(tmp_path / "env", "2.7.1+cu126", launching("sm_80,sm_90"))


def test_without_uv_or_pip_the_step_brings_pip_and_works(bare, tmp_path):
    with Index() as index:
        for version, images in [("1.0", "sm_75,sm_90"), ("2.0", "sm_80,sm_90")]:
            index.publish("my_ops", version, files={"my_ops/libops.so": launching(images).read_bytes()})
        environment = Environment(tmp_path, "uv", index.url)
        environment.install("my-ops")
        library = environment.site / "my_ops/libops.so"
        (step,) = steps(library, bare, "7.5")
        assert step.startswith("add pip to the environment (uv is not on PATH), and then get one plan")
        environment.more = bare | {"PATH": "/usr/bin:/bin", "PIP_INDEX_URL": index.url}
        assert environment.shell(f"{step.split(': ', 1)[1]} --apply").status == 0
    assert_runs(library, "7.5", 595)


@pytest.mark.parametrize("where", ["tools/uv", "home/.local/bin/uv", "env/bin/uv", None])
def test_uv_is_named_where_it_is_or_pip_takes_its_place(torch, bare, tmp_path, where):
    next(torch.parents[2].glob("torch-*")).joinpath("INSTALLER").write_text("uv")
    uv = where and program(tmp_path / where)
    start = f"{tmp_path}/env/bin/python3.12 -m" if not uv else "uv" if where == "tools/uv" else uv
    assert steps(torch, bare)[0].startswith(f"{SWAP}{start} pip install ")


def conda_environment(prefix, package, file, library, client):
    record = f'{{"files": ["{file}"]}}'.encode()
    history = f"# cmd: {client} create\n".encode()
    records = {f"{package}-0.json": record, "cuda-version-11.8-0.json": b"{}", "history": history}
    write_files(prefix / "conda-meta", records)
    return place(library, prefix / file)


@pytest.mark.parametrize("where", ["private/micromamba", "tools/conda", None])
def test_a_conda_client_is_named_where_it_is(bare, tmp_path, where):
    client = tmp_path / "private/micromamba"
    library = conda_environment(tmp_path / "env", "ops-1.0", "lib/libops.so", launching("sm_80"), client)
    found = where and program(tmp_path / where)
    words, command = steps(library, bare)[0].split(": ")
    assert words.startswith("move the" if found else "install micromamba or put it on PATH, and then move the")
    assert command.startswith(f"{found if found == client else 'conda' if found else 'micromamba'} install -p ")


def test_condas_cuda_is_not_moved_from_under_a_package_of_pips(tmp_path):
    library = conda_environment(tmp_path, "ops-1.0", "lib/libops.so", launching("sm_80"), "micromamba")
    install_wheel(tmp_path, "cupy_cuda11x", "13.6.0", library, "cupy/core.so")
    assert steps(library, {})[0].startswith("replace pip's cupy_cuda11x, which needs the libraries of CUDA 11, and ")
    old = launching("sm_80", toolkit="12.0")
    library = conda_environment(tmp_path, "cudatoolkit-11.8", "lib/libcublas.so.11", old, "micromamba")
    assert steps(library, {}) == ["replace the packages that use cuBLAS with builds for CUDA 12.8 or later"]


def test_a_library_that_was_copied_alone_asks_for_the_command(bare, tmp_path):
    library = install_wheel(tmp_path / "env", "ops", "1.0", launching("sm_80"), "ops.so")
    alone = {"LD_PRELOAD": f"{place(SHIM, tmp_path / 'a/b/c/libkimgshim.so')}:{SIMGPU}"}
    assert steps(library, bare | alone)[0].startswith("install the kimgshim command, and then get one plan")


def hiding_toolkits():
    hidden = [word for path in ("/usr/local", "/opt") if os.path.isdir(path) for word in ("--tmpfs", path)]
    return [shutil.which("bwrap"), "--dev-bind", "/", "/", *hidden]


@pytest.mark.parametrize(
    ("toolkit", "compiler", "start"),
    [
        (None, True, "install the toolkit of CUDA 12.8 or later (no nvcc was found), and then rebuild libops.so for"),
        ("12.0", True, "install the toolkit of CUDA 12.8 or later (the nvcc here is from 12.0), and then rebuild"),
        ("12.9", False, "install a C++ compiler, and then rebuild"),
        ("12.9", True, "rebuild"),
    ],
)
def test_a_rebuild_needs_its_compilers(bare, tmp_path, toolkit, compiler, start):
    if toolkit:
        (tmp_path / "tools/nvcc").symlink_to(part(f"cuda-{toolkit}") / "bin/nvcc")
    if compiler:
        program(tmp_path / "tools/g++")
    assert steps(launching("sm_80,sm_90"), bare, wrapper=hiding_toolkits())[0].startswith(start)


def test_a_toolkit_that_is_not_in_use_is_put_first(bare, tmp_path):
    library = place(launching("sm_80,sm_90"), tmp_path / "src/ops.cpython-312.so")
    write_files(tmp_path, {"src/setup.py": b""})
    program(tmp_path / "tools/g++")
    (tmp_path / "tools/nvcc").symlink_to(part("cuda-12.0") / "bin/nvcc")
    command = steps(library, bare | {"CUDA_HOME": part("cuda-12.9")})[0].split(": ")[1]
    shown = run(["/bin/sh", "-c", f"{command.partition(' && cd ')[0]} && nvcc --version"], bare)
    assert "release 12.9" in shown.stdout


def read_only(directory):
    return ["bwrap", "--dev-bind", "/", "/", "--ro-bind", directory, directory]


def test_a_read_only_image_is_changed_in_its_definition(torch, tmp_path):
    if tmp_path.stat().st_dev != Path("/").stat().st_dev:
        pytest.skip("the temporary directory would count as a volume, since it is not on the root file system")
    image = {"APPTAINER_CONTAINER": "/images/a: b.sif"}
    (step,) = steps(torch, image, wrapper=read_only(tmp_path))
    assert step.startswith(rf"in the definition of the image /images/a:\x20b.sif (it is read-only here), {SWAP}")
    written = run([host(), torch], gpu_environment("12.0") | {"SINGULARITY_CONTAINER": "a.sif"}, raw=True).stderr
    assert written.endswith(CONTAINER_REMARK.replace("container's image", "image a.sif") + "\n")


def test_a_volume_is_not_taken_for_the_image(torch, tmp_path):
    script = 'cp -r "$0/env" /mnt && mount -o remount,ro /mnt && exec "$@"'
    volume = ["unshare", "--map-root-user", "--mount", "sh", "-c", f"mount -t tmpfs none /mnt && {script}", tmp_path]
    (step,) = steps(Path("/mnt") / torch.relative_to(tmp_path), {"APPTAINER_CONTAINER": "a.sif"}, wrapper=volume)
    assert step.startswith(f"where these files are not read-only, or in an environment of your own, {SWAP}")


def test_a_user_who_may_not_write_is_told_so(torch):
    torch.parent.chmod(0o555)
    (step,) = steps(torch, {}, wrapper=["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"])
    in_image = "in the definition of the container's image (this user may not change it)"
    assert step.split(f", {SWAP}")[0] in (
        in_image,
        "as a user who may change these files, or in an environment of your own",
    )


def test_the_systems_python_takes_the_printed_command(bare, tmp_path):
    python = Path("/usr/bin/python3").resolve()
    if not Path("/usr/lib", python.name, "EXTERNALLY-MANAGED").exists() or run([python, "-m", "pip"]).status:
        pytest.skip("this system's Python has no pip, or is not marked as externally managed")
    with Index() as index:
        for version, images in [("1.0", "sm_75,sm_90"), ("2.0", "sm_80,sm_90")]:
            index.publish("my_ops", version, files={"my_ops/libops.so": launching(images).read_bytes()})
        env = bare | {"PATH": "/usr/bin:/bin", "PIP_INDEX_URL": index.url, "XDG_CACHE_HOME": tmp_path / "cache"}
        assert run([python, "-m", "pip", "install", "--user", "--break-system-packages", "my-ops"], env).status == 0
        (library,) = tmp_path.glob("home/.local/lib/*/site-packages/my_ops/libops.so")
        plan = run(["sh", "-c", steps(library, env, "7.5")[0].split(": ")[1]], env).stdout
        assert "a virtual environment is safer" in plan
        assert run([*read_only("/usr"), "sh", "-c", plan.splitlines()[-1]], env).status == 0
    assert_runs(library, "7.5", 595)


def test_an_image_is_not_fixed_on_the_host(tmp_path):
    install_wheel(tmp_path / "root/opt/venv", "ops", "1.0", launching("sm_80"), "ops.so")
    files = {
        str(path.relative_to(tmp_path / "root")): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    }
    (tmp_path / "app.tar").write_bytes(docker_image([files]))
    plan, remark = checked_packages("--gpu=12.0", tmp_path / "app.tar", status=1)["ops"]["sm_120"]["fix"]
    assert plan.startswith("with kimgshim inside the image app.tar, get one plan")
    assert remark == "make the change in the definition of the image app.tar"


@pytest.mark.parametrize(
    ("folder", "tag", "project", "is_own"),
    [
        ("dist", "manylinux_2_28", "", True),
        ("wheelhouse", "manylinux_2_28", '[project]\nname = "My.Ops"', True),
        ("downloads", "linux", "", True),
        ("downloads", "manylinux1", "", False),
        ("wheelhouse", "manylinux_2_28", '[project]\nname = "my-ops-app"\ndependencies = ["my-ops"]', False),
    ],
)
def test_a_maintainer_rebuilds_a_wheel_and_others_search_for_one(tmp_path, folder, tag, project, is_own):
    # A publisher may rename a wheel, and leave a local build's tag inside.
    inner = "linux" if tag == "manylinux1" else tag
    files = {"ops.so": launching("sm_75,sm_80").read_bytes(), "my_ops-1.0.dist-info/RECORD": b"ops.so,,\n"}
    files["my_ops-1.0.dist-info/WHEEL"] = f"Tag: py3-none-{inner}_x86_64\n".encode()
    wheel = f"{folder}/my_ops-1.0-py3-none-{tag}_x86_64.whl"
    write_files(tmp_path, {wheel: zipped(files), "pyproject.toml": project.encode()})
    step = checked_packages("--gpu=9.0", tmp_path / wheel, status=1)["my_ops"]["sm_90"]["fix"][0]
    if is_own:
        assert step.startswith("rebuild my_ops for capabilities 7.5, 8.0 and 9.0 with ")
    else:
        assert step.endswith(f": {KIMGSHIM} find my-ops --gpu 9.0")


def test_an_extension_is_not_said_to_be_built_with_pytorchs_cuda(torch, tmp_path):
    c10 = cc("libc10.so", "-shared", "-xc", "/dev/null")
    linked = launching("sm_80,sm_90", "-Xlinker", f"--no-as-needed,-rpath,{c10.parent}", f"-L{c10.parent}", "-lc10")
    library = install_wheel(tmp_path / "env", "ops", "1.0", linked, "ops.so")
    _, finding = failure(library, "12.0", 595, tmp_path / "reports")
    assert (finding["library"]["cuda"], "built with" in finding["why"]) == ("12.6", False)


def built_from(tmp_path, library, sources, wheel="Tag: py3-none-linux_x86_64\n", others=()):
    """Installs the library in a real virtual environment, as if pip had built it from tmp_path/src."""
    site = Environment(tmp_path, "pip", "").site
    origin = json.dumps({"url": f"file://{tmp_path}/src", "dir_info": {}})
    records = {"RECORD": "ops.so,,\n", "INSTALLER": "pip", "WHEEL": wheel, "direct_url.json": origin}
    write_files(site, {f"ops-1.0.dist-info/{name}": text.encode() for name, text in records.items()})
    write_files(site, {f"{name}.dist-info/RECORD": b"" for name in others})
    write_files(tmp_path / "src", {name: text.encode() for name, text in sources.items()})
    return place(library, site / "ops.so")


REQUIRES = """[build-system]
requires = [  # "commented"
    "Setuptools>=64", 'py.Bind[all]', "torch>=99",
    "tomli; python_version < '3'",
]
dependencies = ["other"]"""


@pytest.mark.parametrize(
    ("sources", "installed", "lacking"),
    [
        ({"setup.py": ""}, [], "setuptools"),
        ({"setup.py": ""}, ["setuptools-65.5.0"], "wheel"),
        ({"setup.py": ""}, ["setuptools-80.0"], None),
        ({"pyproject.toml": REQUIRES}, ["setuptools-80.0"], "py_bind"),
        ({"pyproject.toml": REQUIRES}, ["setuptools-80.0", "Py_Bind-1"], None),
        ({"pyproject.toml": REQUIRES}, ["setuptools-63.1", "py_bind-1", "wheel-1"], "'setuptools>=64'"),
    ],
)
@pytest.mark.parametrize("with_torch", [False, True])
def test_a_rebuild_gets_its_build_tools(tmp_path, sources, installed, lacking, with_torch):
    c10 = cc("libc10.so", "-shared", "-xc", "/dev/null")
    flags = ["-Xlinker", f"--no-as-needed,-rpath,{c10.parent}", f"-L{c10.parent}", "-lc10"] if with_torch else []
    step = steps(built_from(tmp_path, launching("sm_80,sm_90", *flags), sources, others=installed), {})[0]
    assert ("--no-build-isolation" in step) == (with_torch or not lacking)
    assert ("install the build's requirements" in step) == bool(with_torch and lacking)
    assert (f" -m pip install {lacking} && " in step) == bool(with_torch and lacking)


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("pyproject.toml", 'CMAKE_ARGS="-DCMAKE_CUDA_ARCHITECTURES=80;90;120" '),
        ("CMakeLists.txt", 'NVCC_APPEND_FLAGS="-gencode arch=compute_80,code=sm_80 '),
    ],
)
def test_scikit_build_gets_a_setting_that_its_files_do_not_overrule(tmp_path, file, setting):
    sources = {file: "CMAKE_CUDA_ARCHITECTURES"}
    library = built_from(tmp_path, launching("sm_80,sm_90"), sources, "Generator: scikit-build-core 0.11\n")
    step = steps(library, {})[0]
    assert f"{tmp_path}/src/{file}, and then rebuild ops for capabilities 8.0, 9.0 and 12.0" in step
    assert setting in step


@pytest.mark.parametrize(
    ("url", "searches"),
    [
        ("file:///downloads/ops-1.0-py3-none-manylinux2014_x86_64.whl", True),
        ("file:///src/dist/ops-1.0-py3-none-manylinux2014_x86_64.whl", False),
        ("https://example.org/ops-1.0-py3-none-manylinux2014_x86_64.whl", False),
    ],
)
def test_an_installed_download_may_be_searched_for(tmp_path, url, searches):
    library = install_wheel(tmp_path, "ops", "1.0", launching("sm_80,sm_90"), "ops.so")
    (library.parent / "ops-1.0.dist-info/direct_url.json").write_text(json.dumps({"url": url, "archive_info": {}}))
    found = steps(library, {})
    assert found[0].startswith("if its wheel came from your package index, find a release of ops") == searches
    assert "build ops from source" in found[searches]


def test_a_maintainer_is_not_told_to_update_a_driver(tmp_path):
    files = {"ops.so": launching("sm_80", toolkit="13.0").read_bytes(), "ops-1.0.dist-info/RECORD": b"ops.so,,\n"}
    write_files(tmp_path, {"dist/ops-1.0-py3-none-linux_x86_64.whl": zipped(files)})
    (step,) = checked_packages("--gpu=8.0", "--driver=570", *tmp_path.glob("dist/*"), status=1)["ops"]["sm_80"]["fix"]
    assert step.startswith("rebuild ops for capability 8.0 (needs CUDA 11.0 to 12.")


def test_a_rebuild_deletes_only_what_setuptools_made(tmp_path):
    files = ["setup.py", "build/flags.py", "build/temp.linux-x86_64-cpython-312/k.o", "build/lib.linux-x86_64/ops.so"]
    step = steps(built_from(tmp_path, launching("sm_80,sm_90"), dict.fromkeys(files, "")), {})[0]
    (removal,) = (command for command in step.split("; ") if command.startswith("rm "))
    assert run(["sh", "-c", removal]).status == 0
    assert [path.name for path in (tmp_path / "src/build").iterdir()] == ["flags.py"]
