"""What `kimgshim find` answers, against an index on loopback."""

import json

import pytest

from support.images import fatbin, library
from support.index import Environment, Index, wheel
from support.run import run

OLD, BOTH, NEW = "sm_60,sm_70", "sm_70,sm_80", "sm_80,sm_90"


def find(environment, *arguments):
    outcome = environment.kimgshim("find", "--json", *arguments)
    answer = json.loads(outcome.stdout)
    assert outcome.status == (0 if answer["release"] else 1), outcome.stderr
    return answer


def publish_all(index, images):
    for minor, each_images in enumerate(images):
        index.publish("ops", f"1.{minor}", each_images)


def install(environment, name, version, requires=()):
    info = environment.site / f"{name}-{version}.dist-info"
    info.mkdir()
    lines = "".join(f"Requires-Dist: {line}\n" for line in requires)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{lines}")


def test_ten_downloads_settle_fifty_releases_and_the_command_installs_the_answer(each, index):
    publish_all(index, [OLD] * 10 + [BOTH] * 9 + [NEW] * 31)
    on_disk = []
    wheels = ["libops.so", "wheels/*.whl"]
    index.before_download = lambda: on_disk.extend(path for name in wheels for path in each.scratch.rglob(name))
    before = sorted(each.site.iterdir())
    answer = find(each, "ops", "--gpu", "V100,A100")
    assert [answer[key] for key in ("format", "version", "package", "release")] == ["kimgshim-find", 1, "ops", "1.18"]
    statuses = {entry["release"]: entry["verdicts"]["sm_70"]["status"] for entry in answer["examined"]}
    assert (statuses["1.49"], statuses["1.19"], statuses["1.18"]) == ("fails", "fails", "ok")
    assert sorted(f"ops-{release}-py3-none-manylinux2014_x86_64.whl" for release in statuses) == sorted(index.downloads)
    assert len(index.downloads) <= 10
    assert set(answer["not_read"]) == {f"1.{minor}" for minor in range(19, 50)} - set(statuses)
    assert (on_disk, list(each.scratch.iterdir()), sorted(each.site.iterdir())) == ([], [], before)

    assert each.shell(answer["install"]).status == 0
    assert (each.site / "ops-1.18.dist-info").is_dir()
    assert each.kimgshim("check", "--gpu", "V100,A100", each.site / "ops").status == 0


def test_the_text(uv, index):
    index.publish("ops", "1.0", "sm_60")
    hopper_only = {"ops/libattention.so": library(fatbin("sm_90a"))}
    index.publish("ops", "1.1", "sm_70,sm_90,compute_70", files=hopper_only, requires=["other"])
    for version in ("1.2", "1.3", "1.4", "1.5"):
        index.publish("ops", version, "sm_90")
    outcome = uv.kimgshim("find", "ops", "--gpu", "V100,A100")
    sizes = [line.rsplit("; ", 1)[1] for line in outcome.stdout.splitlines() if line.endswith("kB")]
    assert outcome.stdout == (
        "ops 1.1 is the newest release found that covers sm_70 (V100), sm_80 (A100)\n"
        "  code:    machine code for sm_70; needs driver 525 (CUDA 12.0) or later\n"
        "           PTX for sm_80; the driver must compile libops.so, which slows the first run; "
        "needs driver 575 (CUDA 12.9) or later\n"
        "  limited: on sm_70, libattention.so cannot run\n"
        "           on sm_80, libattention.so cannot run\n"
        f"  read:    1.5  fails on sm_70 (gpu-too-old), fails on sm_80 (gpu-too-old); {sizes[0]}\n"
        f"           1.2  fails on sm_70 (gpu-too-old), fails on sm_80 (gpu-too-old); {sizes[1]}\n"
        f"           1.1  limited on sm_70, limited on sm_80 (PTX); {sizes[2]}\n"
        f"           1.0  fails on sm_70 (gpu-too-new), fails on sm_80 (gpu-too-new); {sizes[3]}\n"
        "  assumed: that the 2 newer releases not read also fail (1.4, 1.3); --all reads them\n"
        "           that the driver is new enough; --driver names it\n"
        "  note:    its dependencies were not read; this reads them: kimgshim check --gpu 7.0,8.0 ops==1.1\n"
        f"  install: uv pip install --python {uv.python} ops==1.1\n"
    )


def test_a_second_question_downloads_nothing_even_about_another_gpu(each, index):
    publish_all(index, [BOTH, NEW])
    assert find(each, "ops", "--gpu", "V100")["release"] == "1.0"
    index.downloads.clear()
    assert find(each, "ops", "--gpu", "H100", "--driver", "550")["release"] == "1.1"
    assert index.downloads == []


def test_a_damaged_record_and_refresh_each_cause_a_download(uv, index):
    publish_all(index, [NEW])
    find(uv, "ops", "--gpu", "H100")
    (record,) = (uv.home / "cache/kimgshim/summaries").iterdir()
    record.write_text(record.read_text()[:100])
    assert find(uv, "ops", "--gpu", "H100")["release"] == "1.0"
    assert find(uv, "ops", "--gpu", "H100", "--refresh")["release"] == "1.0"
    assert len(index.downloads) == 3


@pytest.mark.parametrize(("hashes", "as_json"), [(True, False), (True, True), (False, False)])
def test_a_verdict_is_remembered_only_for_the_same_bytes(each, index, hashes, as_json):
    index.gives_hashes, index.gives_json = hashes, as_json
    publish_all(index, [NEW])
    assert [find(each, "ops", "--gpu", "H100")["examined"][0]["remembered"] for _ in range(2)] == [False, hashes]
    publish_all(index, [OLD])
    assert find(each, "ops", "--gpu", "H100")["release"] is None


def test_bounds_python_yanks_and_pre_releases_are_honoured(each, index):
    index.publish("ops", "1.0", NEW)
    index.publish("ops", "1.1", NEW, attributes='data-yanked="broken"')
    index.publish("ops", "1.2", NEW, attributes='data-requires-python="&gt;=3.99"')
    index.publish("ops", "1.3", NEW, tag="cp27-cp27mu-manylinux2014_x86_64")
    index.publish("ops", "1.4rc1", NEW)
    index.publish("ops", "2.0", NEW)
    assert find(each, " Ops < 2 ", "--gpu", "H100")["release"] == "1.0"
    assert find(each, "ops>=1.4rc1,<2", "--gpu", "H100")["release"] == "1.4rc1"


def test_a_local_variant_is_told_from_the_plain_release(each, index):
    index.publish("ops", "1.0", BOTH)
    index.publish("ops", "1.0+cu130", NEW)
    answer = find(each, "ops", "--gpu", "V100")
    assert (answer["release"], answer["install"].split()[-1]) == ("1.0", "ops===1.0")


def test_the_driver_rules_out_ptx_that_it_cannot_read(uv, index):
    index.publish("ops", "1.0", "sm_90")
    index.publish("ops", "1.1", "compute_80")
    assert find(uv, "ops", "--gpu", "H100")["release"] == "1.1"
    assert find(uv, "ops", "--gpu", "H100", "--driver", "525")["release"] == "1.0"


def test_a_driver_that_dropped_the_gpu_needs_no_download(uv, index):
    publish_all(index, [OLD])
    outcome = uv.kimgshim("find", "ops", "--gpu", "V100", "--driver", "590")
    assert (outcome.status, index.downloads) == (1, [])
    assert "no longer supports sm_70" in outcome.stderr


def test_all_finds_a_lone_release_that_sampling_passes_by(uv, index):
    publish_all(index, ["sm_60"] * 17 + ["sm_90"] + ["sm_60"] * 2)
    sampled = find(uv, "ops", "--gpu", "H100")
    assert (sampled["release"], sampled["install"], "1.17" in sampled["not_read"]) == (None, None, True)
    answer = find(uv, "ops", "--gpu", "H100", "--all")
    assert (answer["release"], answer["not_read"]) == ("1.17", [])


def test_a_release_without_device_code_is_no_answer(uv, index):
    index.publish("ops", "1.0", requires=["ops-kernels"])
    outcome = uv.kimgshim("find", "ops", "--gpu", "H100")
    assert outcome.status == 1
    assert "1.0  no device code" in outcome.stdout
    assert "kimgshim check --gpu 9.0 ops==1.0\n" in outcome.stdout


def test_pins_of_installed_packages_are_warned_of(each, index):
    pins = ["torch (==2.5.1)", "numpy>=1", "absent==1", "six<1; python_version < '3'", "Py.Yaml<1; extra == 'io'"]
    index.publish("ops", "1.0", NEW, requires=pins)
    for name, version in [("torch", "2.8.0+cu128"), ("numpy", "2.0"), ("six", "1.16"), ("py_yaml", "6.0")]:
        install(each, name, version)
    install(each, "app", "3", ["ops>=2", "ops>=3; extra == 'new'"])
    assert find(each, "ops[io]", "--gpu", "H100")["warnings"] == [
        "it requires torch==2.5.1, so installing it replaces your torch 2.8.0+cu128",
        "it requires py-yaml<1, so installing it replaces your py-yaml 6.0",
        "your app 3 requires ops>=2, and may not work with this release",
    ]


def test_the_command_replaces_another_build_of_the_same_release(each, index):
    own = each.home / "ops-1.0-py3-none-any.whl"
    own.write_bytes(wheel("ops", "1.0", {"ops/libops.so": library(fatbin(OLD))}, [], "py3-none-any"))
    assert each.shell(f"uv pip install --no-index {own}").status == 0
    index.publish("ops", "1.0", NEW)
    assert each.shell(find(each, "ops", "--gpu", "H100")["install"]).status == 0
    assert each.kimgshim("check", "--gpu", "H100", each.site / "ops").status == 0


@pytest.mark.parametrize(
    ("requires", "options"),
    [
        ('dependencies = ["ops"]', ""),
        ('optional-dependencies.gpu = ["ops>=1.1"]', " --optional gpu"),
        ('[dependency-groups]\ntrain = ["ops>=1.1"]', " --group train"),
    ],
)
def test_in_a_uv_project_its_own_index_is_searched_and_its_requirement_is_changed(uv, index, requires, options):
    publish_all(index, [BOTH, NEW])
    project = uv.home / "app"
    project.mkdir()
    (project / "pyproject.toml").write_text(
        f'[project]\nname = "app"\nversion = "0"\nrequires-python = ">=3.8"\n{requires}\n'
        f'[[tool.uv.index]]\nurl = "{index.url}/none"\ndefault = true\n'
        f'[[tool.uv.index]]\nname = "gpu"\nurl = "{index.url}"\nexplicit = true\n'
        '[tool.uv.sources]\nops = { index = "gpu" }\n'
    )
    uv.more = {"VIRTUAL_ENV": "", "UV_DEFAULT_INDEX": "", "UV_INDEX_URL": ""}
    assert uv.shell(f"uv sync --project app --all-extras --all-groups --python {uv.python}").status == 0
    command = find(uv, "ops", "--gpu", "V100", "--python", "app/.venv")["install"]
    assert command == f"uv add --project {project}{options} ops==1.0"
    assert uv.shell(f"{command} && uv sync --project app --all-extras --all-groups").status == 0
    assert list(project.glob(".venv/lib/*/site-packages/ops-1.0.dist-info"))


def test_in_a_uv_workspace_the_member_that_requires_it_is_changed(uv, index):
    publish_all(index, [BOTH, NEW])
    member = uv.home / "member/pyproject.toml"
    member.parent.mkdir()
    member.write_text('[project]\nname = "m"\nversion = "0"\ndependencies = ["ops>1.0"]\n')
    (uv.home / "pyproject.toml").write_text(
        f'[tool.uv.workspace]\nmembers = ["member"]\n[[tool.uv.index]]\nurl = "{index.url}"\ndefault = true\n'
    )
    uv.more = {"VIRTUAL_ENV": "", "UV_DEFAULT_INDEX": "", "UV_INDEX_URL": ""}
    assert uv.shell(f"uv sync --python {uv.python}").status == 0
    assert uv.shell(f"cd / && kimgshim find ops --gpu V100 --python {uv.home}/.venv").status == 0
    assert uv.shell(find(uv, "ops", "--gpu", "V100")["install"]).status == 0
    assert "ops==1.0" in member.read_text()


def test_pips_install_section_and_constraints_apply(tmp_path, index):
    publish_all(index, [NEW] * 2)
    (tmp_path / "pins.txt").write_text("ops<1.1\n")
    (tmp_path / "pip.conf").write_text(
        f"[global]\nindex-url = {index.url}/none\n[install]\nindex-url = {index.url}\nconstraint = pins.txt\n"
    )
    command = "unset PIP_INDEX_URL; PIP_CONFIG_FILE=pip.conf kimgshim find ops --gpu H100"
    outcome = Environment(tmp_path, "pip", "").shell(command)
    assert outcome.stdout.startswith("ops 1.0 is the newest"), outcome.stderr
    assert "ops 1.1: your constraints exclude it" in outcome.stderr


@pytest.mark.parametrize("python", ["env", "env/bin/python"])
def test_python_names_an_interpreter_or_an_environment(uv, index, python):
    publish_all(index, [NEW])
    uv.more = {"VIRTUAL_ENV": "/absent"}
    (uv.home / "json.py").write_text("raise SystemExit('a file in the working directory was imported')")
    command = find(uv, "ops", "--gpu", "H100", "--python", python)["install"]
    assert run(["sh", "-c", command], uv.variables, cwd="/").status == 0
    assert (uv.site / "ops").is_dir()


def test_a_library_that_is_needed_rules_out_releases_that_are_only_limited(uv, index):
    rest = [fatbin("sm_70,sm_80,sm_90")] * 12
    for version, attention in enumerate([[fatbin("sm_70")], [*rest, fatbin("sm_90a")], [fatbin("sm_90a")]]):
        files = {"ops/libops.so": library(*rest), "ops/attention.abi3.so": library(*attention)}
        index.publish("ops", f"1.{version}", files=files)
    asked = [[], ["--needs", "attention.cpython-312.so"], ["--needs-all", "/env/ops/attention.abi3.so"]]
    assert [find(uv, "ops", "--gpu", "V100", *options)["release"] for options in asked] == ["1.2", "1.1", "1.0"]


def test_target_replaces_the_copy_in_that_folder(each, index):
    publish_all(index, [BOTH, NEW])
    assert each.shell(f"uv pip install --default-index {index.url} --target 'my deps' ops").status == 0
    assert each.shell(find(each, "ops", "--gpu", "V100", "--target", "my deps")["install"]).status == 0
    assert each.kimgshim("check", "--gpu", "V100", "my deps").status == 0


def test_a_package_that_pins_a_replaced_dependency_is_named(uv, index):
    index.publish("ops", "1.0", NEW, requires=["torch>=2.5,<2.7.1"])
    install(uv, "torch", "2.7.1")
    for name, bounds in [("vision", "==2.7.1"), ("audio", ">2.7.1.0,<3"), ("loose", ">2.7"), ("open", "")]:
        install(uv, name, "1", [f"torch{bounds}"])
    stranded = [warning.split()[1] for warning in find(uv, "ops", "--gpu", "H100")["warnings"][1:]]
    assert stranded == ["audio", "vision"]


def test_a_needed_library_is_not_excused_by_its_sibling(uv, index):
    for version, images in (("1.0", BOTH), ("2.0", NEW)):
        files = {"ops/libops_cuda126.so": library(fatbin(BOTH)), "ops/libops_cuda128.so": library(fatbin(images))}
        index.publish("ops", version, files=files)
    asked = [[], ["--needs", "libops_cuda128.so"], ["--needs-all", "libops_cuda128.so"]]
    assert [find(uv, "ops", "--gpu", "V100", *options)["release"] for options in asked] == ["2.0", "1.0", "1.0"]


BY_MARKER = """dependencies = ["ops"]
[tool.uv.sources]
ops = [{ index = "cpu", marker = "sys_platform != 'linux'" }, { index = "gpu", marker = "sys_platform == 'linux'" }]
"""
BY_EXTRA = """optional-dependencies = { cpu = ["ops"], gpu = ["ops"] }
[tool.uv]
conflicts = [[{ extra = "cpu" }, { extra = "gpu" }]]
sources.ops = [{ index = "cpu", extra = "cpu" }, { index = "gpu", extra = "gpu" }]
"""


@pytest.mark.parametrize("choice", [BY_MARKER, BY_EXTRA])
def test_of_a_projects_two_indexes_this_machines_serves_that_package_alone(uv, index, choice):
    index.publish("kernels", "1.0", BOTH)
    with Index() as own:
        own.by_variant, root = True, own.url.removesuffix("/simple").replace("//", "//me:password@")
        own.publish("kernels", "2.0", NEW)
        for version, images in (("2.0+cpu", ""), ("1.0+gpu", BOTH), ("2.0+gpu", NEW)):
            own.publish("ops", version, images, requires=["kernels"])
        tables = [
            f'[[tool.uv.index]]\nname = "{name}"\nurl = "{root}/{name}"\nexplicit = true\n' for name in ("cpu", "gpu")
        ]
        (uv.home / "pyproject.toml").write_text(f'[project]\nname = "a"\nversion = "0"\n{choice}{"".join(tables)}')
        uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
        assert uv.shell("uv lock").status == 0
        assert find(uv, "ops", "--gpu", "V100")["release"] == "1.0+gpu"
        assert [uv.kimgshim("check", "--gpu", "V100", wanted).status for wanted in ("ops>=2", "ops<2")] == [1, 0]


def test_uv_add_saves_the_index_of_a_requirements_file(uv, index):
    index.publish("ops", "2.0", NEW)
    with Index() as other:
        other.publish("ops", "1.0", BOTH)
        (uv.home / "pyproject.toml").write_text('[project]\nname = "a"\nversion = "0"\ndependencies = ["ops"]\n')
        (uv.home / "requirements.txt").write_text(f"--extra-index-url {other.url}\n")
        uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
        assert uv.shell("uv sync").status == 0
        command = find(uv, "ops", "--gpu", "V100", "--indexes-of", "requirements.txt")["install"]
        assert (uv.shell(f"{command} && uv sync").status, uv.contents()) == (0, "ops-1.0")


def test_pips_cutoff_for_new_releases_applies(tmp_path, index):
    index.gives_json = True
    publish_all(index, [NEW] * 2)
    index.upload_times = dict(zip(index.files, ["2024-01-01T00:00:00Z", "2026-01-01T00:00:00Z"], strict=True))
    environment = Environment(tmp_path, "pip", index.url, {"PIP_CONFIG_FILE": tmp_path / "pip.conf"})
    (tmp_path / "pip.conf").write_text("[install]\nuploaded-prior-to = 2025-01-01T00:00:00Z\n")
    assert find(environment, "ops", "--gpu", "H100")["release"] == "1.0"
    (tmp_path / "pip.conf").write_text("[install]\nuploaded-prior-to = 2020-01-01T00:00:00Z\n")
    assert "pip's settings exclude" in environment.kimgshim("find", "ops", "--gpu", "H100").stderr
