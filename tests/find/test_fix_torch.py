"""PyTorch's variants in `fix` and `find`. A second server on loopback plays PyTorch's index."""

import json

import pytest
import tomllib

from support.images import fatbin, library
from support.index import Index
from support.plans import changes, fix, paste

WITH_PASCAL, WITH_BLACKWELL = "sm_60,sm_70,sm_80,sm_90", "sm_70,sm_80,sm_90,sm_120"
VISION = {"2.6.0": "0.21.0", "2.7.0": "0.22.0", "2.7.1": "0.22.1", "2.8.0": "0.23.0", "2.9.0": "0.24.0"}


def publish_torch(index, version, images, label=""):
    index.publish("torch", version + label, files={"torch/lib/libtorch_cuda.so": library(fatbin(images))})
    index.publish("torchvision", VISION[version] + label, images, requires=[f"torch=={version}"])


@pytest.fixture(autouse=True)
def pypi(index):
    for version in VISION:
        publish_torch(index, version, WITH_PASCAL if version < "2.8" else WITH_BLACKWELL)
    index.publish("requests", "2.0")


@pytest.fixture
def mirror():
    with Index() as served:
        served.by_variant, served.url = True, served.url.removesuffix("/simple")
        publish_torch(served, "2.9.0", WITH_PASCAL, "+cu126")
        publish_torch(served, "2.7.1", WITH_BLACKWELL, "+cu128")
        served.publish("requests", "1.0")  # PyTorch's index has old copies of other packages
        yield served


def torch_wheels(index):
    return {name.split("-")[1] for name in index.downloads if name.startswith("torch-")}


@pytest.mark.parametrize("applies", [False, True])
def test_the_same_release_in_another_variant_comes_first(each, mirror, applies):
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    each.install("torch torchvision")
    plan = fix(each, *["--apply"] * applies, gpu="6.1")
    paste(each, [] if applies else plan["commands"])
    assert each.contents() == "torch-2.9.0+cu126 torchvision-0.24.0+cu126"
    paste(each, plan["restore"])
    assert each.contents() == "torch-2.9.0 torchvision-0.24.0"


def test_a_companion_that_runs_still_follows_the_variant(each, index, mirror):
    index.publish("torchvision", "0.24.0", WITH_PASCAL, requires=["torch==2.9.0"])
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    each.install("torchvision")
    assert changes(fix(each, gpu="6.1")) == {"torch": "2.9.0+cu126", "torchvision": "0.24.0+cu126"}


def test_a_companion_of_another_variant_is_replaced_alone(each, mirror):
    mirror.publish("torchvision", "0.22.1+cu126", WITH_PASCAL, requires=["torch==2.7.1"])
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    for name, variant in (("torch", "cu128"), ("torchvision", "cu126")):
        each.install(f"--no-deps --find-links {mirror.url}/{variant}/{name}/ --no-index '{name}<2.8,!=0.24.0'")
    assert changes(fix(each, "--apply", gpu="12.0")) == {"torchvision": "0.22.1+cu128"}


def test_an_old_release_moves_to_the_nearest_that_runs(each, mirror):
    each.install("torch==2.6.0 torchvision")
    assert changes(fix(each, gpu="12.0"))["torch"] == "2.8.0"
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    assert changes(fix(each, gpu="12.0"))["torch"] == "2.7.1+cu128"


def test_without_pytorchs_index_it_says_so_and_goes_on(each, mirror):
    mirror.shutdown(), mirror.server_close()
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    each.install("torchvision")
    plan = fix(each, "--apply", gpu="6.1")
    assert each.contents() == "torch-2.7.1 torchvision-0.22.1"
    assert [note.split(" at ")[0] for note in plan["notes"]] == ["PyTorch's index cannot be reached"]


def test_an_extension_decides_the_release(uv, index):
    for version, images, torch in (("1", WITH_PASCAL, "2.7.0"), ("2", "sm_80", "2.7.1"), ("3", "", "2.9.0")):
        index.publish("xformers", version, images, requires=[f"torch=={torch}"])
    uv.install("torchvision xformers")
    assert changes(fix(uv, gpu="6.1")) == {"torch": "2.7.0", "torchvision": "0.22.0", "xformers": "1"}


@pytest.mark.parametrize(("runs", "answer"), [(["2.6.0"], "2.6.0"), (["2.8.0"], "2.8.0")])
def test_the_wheels_decide_where_the_table_is_wrong(uv, index, runs, answer):
    for version in VISION:
        publish_torch(index, version, WITH_PASCAL if version in runs else WITH_BLACKWELL)
    uv.install("torch")
    assert changes(fix(uv, gpu="6.1")) == {"torch": answer}
    assert json.loads(uv.kimgshim("find", "torch", "--gpu", "6.1", "--json").stdout)["release"] == answer


def test_find_needs_one_download(each, index):
    answer = json.loads(each.kimgshim("find", "torch", "--gpu", "6.1", "--json").stdout)
    assert (answer["release"], answer["not_read"], torch_wheels(index)) == ("2.7.1", ["2.9.0", "2.8.0"], {"2.7.1"})


def test_the_variants_index_serves_no_other_package(each, mirror):
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    (each.home / "requirements.txt").write_text("torch==2.9.0\ntorchvision\nrequests\n")
    paste(each, fix(each, "-r", "requirements.txt", gpu="6.1")["commands"])
    assert each.contents() == "requests-2.0 torch-2.9.0+cu126 torchvision-0.24.0+cu126"


def test_a_uv_project_gets_an_explicit_index(uv, mirror):
    settings = uv.home / "pyproject.toml"
    settings.write_text('[project]\nname = "a"\nversion = "0"\ndependencies = ["torchvision", "requests"]')
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env", "KIMGSHIM_TORCH_INDEX": mirror.url}
    paste(uv, ["uv sync"])
    fix(uv, "--apply", gpu="6.1")
    paste(uv, ["uv sync --upgrade"])
    assert uv.contents() == "requests-2.0 torch-2.9.0+cu126 torchvision-0.24.0+cu126"


def test_a_password_in_the_mirror_is_neither_printed_nor_saved(uv, mirror):
    settings = uv.home / "pyproject.toml"
    settings.write_text('[project]\nname = "a"\nversion = "0"\ndependencies = ["torch"]\n')
    url = mirror.url.replace("//", "//me:hunter2secret@")
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env", "KIMGSHIM_TORCH_INDEX": url}
    paste(uv, ["uv sync"])
    outcome = uv.kimgshim("fix", "--gpu", "6.1", "--json")
    paste(uv, json.loads(outcome.stdout)["commands"])
    assert uv.contents() == "torch-2.9.0+cu126"
    assert "hunter2" not in outcome.stdout + outcome.stderr + settings.read_text()


@pytest.mark.parametrize("variable", ["UV_INDEX", "UV_TORCH_BACKEND", "PIP_EXTRA_INDEX_URL"])
def test_the_direct_command_is_for_pytorch_alone_and_outranks_other_indexes(each, index, mirror, variable):
    version = {"torch/version.py": b"__version__ = '2.9.0'\ncuda = '12.8'\n"}
    index.publish("torch", "2.9.0", files={"torch/lib/libtorch_cuda.so": library(fatbin(WITH_BLACKWELL)), **version})
    publish_torch(mirror, "2.9.0", WITH_BLACKWELL, "+cu130")
    each.install("torch requests")
    each.more = {
        "KIMGSHIM_TORCH_INDEX": mirror.url,
        variable: "cu130" if "BACKEND" in variable else f"{mirror.url}/cu130",
    }

    def command():
        (line,) = [line for line in each.kimgshim("check", "--gpu", "6.1").stdout.splitlines() if "fix:" in line]
        return line.split(": ", 2)[2]

    assert command().startswith("kimgshim fix ")
    paste(each, [f"uv pip uninstall --python {each.python} requests"])
    paste(each, [command()])
    assert each.contents() == "torch-2.9.0+cu126"


def test_an_application_that_is_built_with_its_pytorch_is_told_to_update_the_driver(uv, index):
    publish_torch(index, "2.9.0", "compute_80")
    index.publish("server", "1.0", WITH_BLACKWELL, requires=["torch==2.7.1"])
    index.publish("server", "2.0", "compute_80", requires=["torch==2.9.0"])
    uv.install("server")
    index.downloads.clear()
    plan = fix(uv, "--driver", "535", gpu="9.0", status=1)
    assert ([entry["name"] for entry in plan["unresolved"]], index.downloads) == (["server"], [])
    assert plan["driver"].startswith("update the driver to 575 or later")
    (uv.home / "older.txt").write_text("server\n")
    fix(uv, "--driver", "535", "-r", "older.txt", "--apply", gpu="9.0")
    assert uv.contents() == "server-1.0 torch-2.7.1"


def test_after_a_variant_fails_the_usual_index_serves_the_companion(each, mirror):
    mirror.publish("torch", "2.9.0+cu126", files={"torch/lib/libtorch_cuda.so": library(fatbin(WITH_BLACKWELL))})
    each.more = {"KIMGSHIM_TORCH_INDEX": mirror.url}
    each.install("torchvision")
    paste(each, fix(each, gpu="6.1")["commands"])
    assert each.contents() == "torch-2.7.1 torchvision-0.22.1"


def test_a_project_with_an_extra_for_each_variant_keeps_them(uv, mirror):
    publish_torch(mirror, "2.9.0", WITH_BLACKWELL, "+cu128")
    mirror.publish("torch", "2.9.0+cpu")
    tables = [
        f'[[tool.uv.index]]\nname = "{name}"\nurl = "{mirror.url}/{variant}"\nexplicit = true\n'
        for name, variant in (("cpu", "cpu"), ("gpu", "cu128"))
    ]
    (uv.home / "pyproject.toml").write_text(
        '[project]\nname = "a"\nversion = "0"\noptional-dependencies = { cpu = ["torch"], gpu = ["torch"] }\n'
        '[tool.uv]\nconflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]\n'
        'sources.torch = [{ index = "cpu", extra = "cpu" }, { index = "gpu", extra = "gpu" }]\n' + "".join(tables)
    )
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env", "KIMGSHIM_TORCH_INDEX": mirror.url}
    paste(uv, ["uv sync --extra gpu", "kimgshim fix --gpu 6.1 --apply"])
    for extra, variant in (("cpu", "cpu"), ("gpu", "cu126")):
        paste(uv, [f"uv sync --locked --extra {extra}"])
        assert uv.contents() == f"torch-2.9.0+{variant}"


def test_in_a_workspace_the_index_goes_to_the_member_that_needs_it(uv, mirror):
    member = uv.home / "member/pyproject.toml"
    member.parent.mkdir()
    member.write_text('[project]\nname = "m"\nversion = "0"\noptional-dependencies.gpu = ["torchvision"]\n')
    root = '[tool.uv.workspace]\nmembers = ["member"]\n'
    (uv.home / "pyproject.toml").write_text(root)
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env", "KIMGSHIM_TORCH_INDEX": mirror.url}
    paste(uv, [f"uv sync --all-packages --all-extras --python {uv.python}"])
    restore = fix(uv, "--apply", gpu="6.1")["restore"]
    settings = tomllib.loads(member.read_text())
    assert settings["tool"]["uv"]["index"] == [
        {"name": "pytorch-cu126", "url": f"{mirror.url}/cu126", "explicit": True}
    ]
    assert (settings["project"].get("dependencies"), (uv.home / "pyproject.toml").read_text()) == (None, root)
    paste(uv, restore)
    assert "pytorch" not in member.read_text()
