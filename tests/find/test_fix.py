"""The plans of `kimgshim fix`, against an index on loopback."""

import json
import shutil

import pytest
import tomllib

from support.images import fatbin, library
from support.index import Environment, wheel
from support.plans import BOTH, BROKEN, MENDED, NEW, OLD, changes, fix, paste, publish_stack


@pytest.fixture
def stack(each, index):
    publish_stack(index)
    each.install("vision attn plain==1.0")
    index.downloads.clear()
    return each


def built_here(environment, name, images, requires=(), needed=()):
    """Installs a wheel, and gives it the record of a build from a directory."""
    path = environment.home / f"{name}-1.0-py3-none-any.whl"
    files = {f"{name}/libops.so": library(fatbin(images), needed=list(needed))}
    path.write_bytes(wheel(name, "1.0", files, requires, "py3-none-any"))
    environment.install(str(path))
    origin = {"url": f"file://{environment.home}", "dir_info": {}}
    (environment.site / f"{name}-1.0.dist-info/direct_url.json").write_text(json.dumps(origin))


def test_a_plan_changes_nothing_and_its_commands_work_both_ways(stack):
    plan = fix(stack)
    assert [plan[key] for key in ("format", "version", "unresolved", "error")] == ["kimgshim-fix", 1, [], None]
    assert [(change["name"], change["from"], change["to"]) for change in plan["changes"]] == [
        ("attn", "2.0", "1.0"),
        ("blas12", None, "1.0"),
        ("blas13", "1.0", None),
        ("core", "2.0", "1.0"),
        ("vision", "2.0", "1.0"),
    ]
    assert stack.contents() == BROKEN
    paste(stack, plan["commands"])
    assert stack.contents() == MENDED
    paste(stack, plan["restore"])
    assert stack.contents() == BROKEN


def test_apply_installs_the_files_that_were_read_and_can_be_repeated(stack, index):
    outcome = stack.kimgshim("fix", "--gpu", "V100", "--apply")
    assert (outcome.status, stack.contents()) == (0, MENDED), outcome.stderr
    assert outcome.stdout.index("restore") < outcome.stdout.index("the check passes")
    assert not list(stack.site.glob("*/direct_url.json"))
    if stack.installer == "pip":
        assert len(index.downloads) == len(set(index.downloads))
        assert sorted(path.parent.stem for path in stack.site.glob("*/REQUESTED")) == [
            "attn-1.0",
            "plain-1.0",
            "vision-1.0",
        ]
    index.downloads.clear()
    again = stack.kimgshim("fix", "--gpu", "V100", "--apply")
    assert (again.status, again.stdout.split(":")[0], index.downloads) == (0, "nothing to do", [])


def test_nothing_is_downloaded_once_the_first_package_is_removed(stack, index):
    seen = set()
    index.before_download = lambda: seen.add(stack.contents())
    fix(stack)
    fix(stack, "--apply")
    assert (seen, stack.contents()) == ({BROKEN}, MENDED)


@pytest.mark.parametrize("serves_metadata", [False, True])
def test_a_pip_before_25_3_downloads_no_wheel_twice(tmp_path, index, serves_metadata):
    publish_stack(index)
    index.attributes = dict.fromkeys(index.files, 'data-core-metadata="true"' * serves_metadata)
    environment = Environment(tmp_path, "pip", index.url)
    (environment.site / "pip").unlink()
    paste(environment, [f"{environment.python} -m ensurepip"])
    (record,) = environment.site.glob("pip-*.dist-info")
    assert [int(part) for part in record.stem.removeprefix("pip-").split(".")[:2]] < [25, 3]
    environment.install("vision attn plain==1.0")
    index.downloads.clear()
    fix(environment, "--apply")
    wheels = [name for name in index.downloads if name.endswith(".whl")]
    assert (environment.contents().replace(f"{record.stem} ", ""), len(wheels)) == (MENDED, len(set(wheels)))


def test_the_text(uv, index):
    publish_stack(index)
    uv.install("vision attn plain==1.0")
    lines = uv.kimgshim("fix", "--gpu", "V100", "--driver", "575").stdout.splitlines()
    assert lines.pop(6).startswith("  size:    ")
    assert lines == [
        f"a plan for {uv.python} on sm_70 (V100) with driver 575",
        "  change:  attn 2.0 -> 1.0: libops.so cannot run on sm_70 (gpu-too-old)",
        "           core 2.0 -> 1.0: libops.so cannot run on sm_70 (gpu-too-old)",
        "           vision 2.0 -> 1.0: libops.so cannot run on sm_70 (gpu-too-old)",
        "  add:     blas12 1.0: required by core",
        "  remove:  blas13 1.0: no longer needed",
        "",
        "Run the same command with --apply, or these:",
        f"  uv pip uninstall --python {uv.python} blas13",
        f"  uv pip install --python {uv.python} --no-deps attn==1.0 blas12==1.0 core==1.0 vision==1.0",
    ]


def test_check_leads_to_the_plan(stack):
    outcome = stack.kimgshim("check", "--gpu", "V100")
    (command,) = {line.split(": ", 2)[2] for line in outcome.stdout.splitlines() if line.startswith("  fix:")}
    assert stack.shell(f"{command} --apply").status == 0
    assert stack.contents() == MENDED


def test_a_failing_dependency_keeps_the_bounds_of_an_extra(each, index):
    index.publish("app", "1.0", requires=["plugin[libs]==1.0; extra == 'cuda'", "absent; extra == 'tpu'"])
    index.publish("plugin", "1.0", BOTH, requires=["dnn>=2,<4; extra == 'libs'"])
    for version, images in enumerate([BOTH, BOTH, BOTH, NEW, BOTH]):
        index.publish("dnn", f"{version}.0", images)
    each.install("'app[cuda]'")
    assert changes(fix(each, "--apply")) == {"dnn": "2.0"}


def test_a_pinned_dependency_moves_the_package_that_pins_it(each, index):
    for version, images in enumerate([BOTH, BOTH, NEW, NEW, NEW]):
        index.publish("dnn", f"{version}.0", images)
        index.publish("app", f"{version}.0", requires=[f"dnn=={version}.0"])
    each.install("app")
    assert changes(fix(each, "--apply")) == {"app": "1.0", "dnn": "1.0"}


def test_an_upgrade_keeps_the_framework_if_it_can(each, index):
    for version in ("1.0", "2.0"):
        index.publish("core", version, BOTH)
    for version, images, core in (("1.0", OLD, "1.0"), ("1.1", BOTH, "1.0"), ("2.0", BOTH, "2.0")):
        index.publish("ops", version, images, requires=[f"core=={core}"])
    each.install("ops==1.0")
    assert changes(fix(each, gpu="H100")) == {"ops": "1.1"}
    del index.files["ops-1.1-py3-none-manylinux2014_x86_64.whl"]
    shutil.rmtree(each.home / "cache")
    assert changes(fix(each, gpu="H100")) == {"core": "2.0", "ops": "2.0"}


def test_no_plan_names_the_package_and_changes_nothing(stack, index):
    index.publish("hopper", "1.0", "sm_90")
    stack.install("hopper")
    before = stack.contents()
    plan = fix(stack, "--apply", "--driver", "575", status=1)
    assert (plan["commands"], plan["changes"], stack.contents()) == ([], [], before)
    ((name, why),) = [(each["name"], each["why"]) for each in plan["unresolved"]]
    assert (name, "no release was found" in why, "a newer driver would not help" in why) == ("hopper", True, True)


def test_releases_that_run_but_conflict_are_no_plan(each, index):
    index.publish("core", "1.0", BOTH)
    index.publish("core", "2.0", NEW)
    index.publish("app", "1.0", requires=["core>=2"])
    each.install("app")
    plan = fix(each, status=1)
    assert [entry["name"] for entry in plan["unresolved"]] == ["core"]
    assert "app" in plan["notes"][0]


def test_a_driver_that_would_do_is_named_with_or_without_a_plan(uv, index):
    index.publish("ops", "2.0", "compute_80")
    uv.install("ops")
    assert "to 575 or later" in fix(uv, "--driver", "535", gpu="H100", status=1)["driver"]
    index.publish("ops", "1.0", NEW)
    plan = fix(uv, "--driver", "535", gpu="H100")
    assert (changes(plan), "to 575 or later" in plan["driver"]) == ({"ops": "1.0"}, True)


def test_a_driver_that_dropped_the_gpu_is_no_plan(uv):
    assert "no longer supports sm_70" in fix(uv, "--driver", "590", status=1)["unresolved"][0]["why"]


@pytest.mark.parametrize("name", ["ops", "app"])
def test_a_release_without_device_code_is_no_way_out(uv, index, name):
    index.publish("ops", "0.1")
    index.publish("ops", "1.0", NEW)
    index.publish("app", "0.1")
    index.publish("app", "1.0", requires=["ops>=1"])
    uv.install(name)
    assert [entry["name"] for entry in fix(uv, status=1)["unresolved"]] == ["ops"]


def mark_as_named(environment, *names):
    for record in environment.site.glob("*.dist-info"):
        (record / "REQUESTED").unlink(missing_ok=True)
        if not names or record.name.split("-")[0] in names:
            (record / "REQUESTED").touch()


def test_what_the_user_named_is_never_removed(stack):
    mark_as_named(stack, "vision", "attn", "plain", "blas13")
    assert [entry["name"] for entry in fix(stack, status=1)["unresolved"]] == ["blas13"]


def test_the_marks_of_a_uv_that_marks_every_package_are_ignored(uv, index):
    publish_stack(index)
    uv.install("vision")
    mark_as_named(uv)
    assert changes(fix(uv))["blas13"] is None


def test_equal_files_that_share_an_inode_count_for_each_package(stack):
    for name in ("blas13", "core", "vision"):
        (stack.site / name / "libops.so").unlink()
        (stack.site / name / "libops.so").hardlink_to(stack.site / "attn/libops.so")
    fix(stack, "--apply")
    assert stack.contents() == MENDED


def test_a_package_that_is_no_longer_required_stays_if_it_does_no_harm(each, index):
    index.publish("helper", "1.0")
    index.publish("ops", "1.0", BOTH)
    index.publish("ops", "2.0", NEW, requires=["helper"])
    each.install("ops")
    assert changes(fix(each)) == {"ops": "1.0"}


def publish_twins(index):
    for major, images in ((12, BOTH), (13, NEW)):
        files = {"nvidia/cudnn/lib/libcudnn.so.9": library(fatbin(images))}
        index.publish(f"nvidia_cudnn_cu{major}", "9.1", files=files)
        index.publish("core", f"{major}.0", images, requires=[f"nvidia-cudnn-cu{major}"])


def test_a_twin_with_the_same_paths_is_removed_first(each, index):
    publish_twins(index)
    each.install("core")
    fix(each, "--apply")
    assert each.contents() == "core-12.0 nvidia_cudnn_cu12-9.1"
    assert (each.site / "nvidia/cudnn/lib/libcudnn.so.9").read_bytes() == library(fatbin(BOTH))


def test_a_twin_that_stays_gets_its_files_back(each, index):
    publish_twins(index)
    each.install("core==12.0")
    each.install("core==13.0")
    fix(each, "--apply")
    assert each.contents() == "core-12.0 nvidia_cudnn_cu12-9.1"
    assert (each.site / "nvidia/cudnn/lib/libcudnn.so.9").read_bytes() == library(fatbin(BOTH))


def test_a_library_that_another_package_links_stays(each, index):
    index.publish("nvidia_cublas_cu12", "1.0", files={"nvidia/cublas/lib/libcublas.so.12": library(fatbin(BOTH))})
    index.publish("nvidia_cufft_cu12", "1.0", files={"nvidia/cufft/lib/libcufft.so.11": library(fatbin(BOTH))})
    index.publish("core", "1.0", OLD, requires=["nvidia-cublas-cu12", "nvidia-cufft-cu12"])
    index.publish("core", "2.0", NEW)
    index.publish("runtime", "1.0", files={"runtime/lib.so": library(fatbin(BOTH), needed=["libcublas.so.12"])})
    each.install("core==1.0 runtime")
    assert changes(fix(each, gpu="H100")) == {"core": "2.0", "nvidia-cufft-cu12": None}


def test_a_conflict_that_was_there_before_is_named_and_left_alone(stack, index):
    index.publish("tool", "1.0", requires=["plain>=2", "vision"])
    index.publish("tool", "0.9")
    stack.install("--no-deps tool")
    plan = fix(stack, "--apply")
    assert plan["notes"] == ["a conflict was there before: tool 1.0 requires plain>=2, and 1.0 is installed"]
    assert stack.contents() == MENDED.replace("vision", "tool-1.0 vision")


def test_a_package_with_a_conflict_is_not_stranded(stack, index):
    index.publish("tool", "1.0", requires=["absent", "core==2.0"])
    index.publish("tool", "0.9", requires=["core"])
    stack.install("--no-deps tool")
    assert changes(fix(stack, "--apply"))["tool"] == "0.9"


def test_a_package_that_no_index_has_keeps_its_version(stack, index):
    index.publish("private", "1.0", requires=["core"])
    stack.install("private")
    del index.files["private-1.0-py3-none-manylinux2014_x86_64.whl"]
    shutil.rmtree(stack.home / "cache", ignore_errors=True)
    fix(stack, "--apply")
    assert stack.contents() == MENDED.replace("vision", "private-1.0 vision")


def test_an_own_build_is_held_and_may_need_a_rebuild(stack, index):
    index.publish("mine", "0.5", BOTH)
    built_here(stack, "mine", NEW, ["core"])
    plan = fix(stack, "--apply", status=1)
    assert stack.contents() == MENDED.replace("plain", "mine-1.0 plain")
    assert [(entry["name"], "needs a rebuild" in entry["why"]) for entry in plan["unresolved"]] == [("mine", True)]


def test_an_own_build_that_pins_the_failing_package_is_named(stack):
    built_here(stack, "mine", BOTH, ["core==2.0"])
    assert "mine requires core==2.0" in json.dumps(fix(stack, status=1))


def test_condas_package_gets_no_search(uv, index):
    index.publish("ops", "1.0", BOTH)
    index.publish("ops", "2.0", NEW)
    uv.install("ops")
    (uv.site / "ops-2.0.dist-info/INSTALLER").write_text("conda\n")
    plan = fix(uv, status=1)
    assert (plan["commands"], "conda installed it" in plan["unresolved"][0]["why"]) == ([], True)


def test_a_requirements_file_is_planned_for_an_empty_environment(each, index):
    publish_stack(index)
    each.install("blas12")
    (each.home / "my reqs.txt").write_text("vision\nattn\nplain<2\nabsent; os_name == 'nt'\n")
    step = each.kimgshim("check", "--gpu", "V100", "-r", "my reqs.txt").stdout.split("GPU: ")[-1].splitlines()[0]
    plan = json.loads(each.shell(f"{step} --json").stdout)
    assert {change["from"] for change in plan["changes"]} == {None}
    assert " ".join(f"{name}-{version}" for name, version in changes(plan).items()) == MENDED
    paste(each, plan["commands"])
    assert each.contents() == MENDED


def test_the_bounds_of_a_requirements_file_are_obeyed(each, index):
    publish_stack(index)
    (each.home / "requirements.txt").write_text("vision>=2\n")
    (entry,) = fix(each, "-r", "requirements.txt", status=1)["unresolved"]
    assert (entry["name"], "your requirements ask for vision>=2" in entry["why"]) == ("vision", True)


def test_apply_adds_a_requirements_file_to_the_environment(each, index):
    publish_stack(index)
    each.install("vision plain==1.0")
    (each.home / "requirements.txt").write_text("attn\n")
    fix(each, "-r", "requirements.txt", "--apply")
    assert each.contents() == MENDED


@pytest.mark.parametrize("applies", [False, True])
def test_a_uv_project_is_changed_so_that_uv_run_keeps_the_plan(uv, index, applies):
    publish_stack(index)
    settings = uv.home / "pyproject.toml"
    original = (
        '[project]\nname = "app"\nversion = "0"\nrequires-python = ">=3.8"\n'
        'dependencies = ["vision>=2.0", "plain==1.0"]\n[dependency-groups]\ndev = ["attn>=2.0"]\n'
    )
    settings.write_text(original)
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
    assert uv.shell("uv sync").status == 0
    plan = fix(uv, *["--apply"] * applies)
    paste(uv, [*([] if applies else plan["commands"]), "uv sync --locked"])
    assert (uv.contents(), index.url in settings.read_text()) == (MENDED, False)
    if applies:
        paste(uv, [*plan["restore"], "uv sync --locked"])
        assert (uv.contents(), settings.read_text()) == (BROKEN, original)


def test_a_damaged_copy_is_installed_again(each, index):
    for version in ("1.0", "2.0"):
        index.publish("ops", version, BOTH)
    each.install("ops")
    shutil.rmtree(each.home / "cache", ignore_errors=True)
    path = each.site / "ops/libops.so"
    path.write_bytes(path.read_bytes()[:100])
    assert changes(fix(each, "--apply")) == {"ops": "2.0"}
    assert path.read_bytes() == library(fatbin(BOTH))


def publish_for_two_majors(index):
    extras = [f"app-cuda{major}-plugin==2.0; extra == 'cuda{major}'" for major in (12, 13)]
    index.publish("app", "1.0", files={"app/libhelper.so": library(fatbin(BOTH))})
    index.publish("app", "2.0", requires=extras)
    for major, images in ((12, BOTH), (13, NEW)):
        index.publish(f"app_cuda{major}_plugin", "2.0", images, requires=[f"nvidia-cublas-cu{major}"])
        index.publish(f"nvidia_cublas_cu{major}", "1.0", images)


def test_an_extra_for_the_wrong_cuda_is_switched(each, index):
    publish_for_two_majors(index)
    each.install("'app[cuda13]'")
    plan = fix(each, "--apply")
    assert each.contents() == "app-2.0 app_cuda12_plugin-2.0 nvidia_cublas_cu12-1.0"
    assert plan["notes"] == ["app[cuda12] is used in place of app[cuda13], which is for the wrong CUDA release"]
    assert {change["why"] for change in plan["changes"] if change["to"]} == {
        "required by app",
        "required by app-cuda12-plugin",
    }


def test_a_release_without_the_extra_is_no_way_out(uv, index):
    index.publish("app", "1.0", BOTH)
    index.publish("app", "2.0", BOTH, requires=["nvidia-cublas-cu13; extra == 'gpu'"])
    index.publish("nvidia_cublas_cu13", "1.0", NEW)
    uv.install("'app[gpu]'")
    assert fix(uv, status=1)["commands"] == []


def test_an_extra_that_explains_no_gpu_code_is_not_assumed(each, index):
    index.publish("plain", "1.0")
    index.publish("gui", "1.0")
    index.publish("ops", "1.0", BOTH, requires=["plain; extra == 'full'", "gui; extra == 'full'"])
    index.publish("ops", "2.0", NEW, requires=["plain; extra == 'full'"])
    each.install("ops plain")
    assert changes(fix(each)) == {"ops": "1.0"}


def test_an_extra_whose_package_was_named_to_pip_is_not_assumed(tmp_path, index):
    publish_stack(index)
    index.publish("tool", "1.0", requires=["core>=2; extra == 'gpu'"])
    environment = Environment(tmp_path, "pip", index.url)
    environment.install("tool core")
    assert changes(fix(environment))["core"] == "1.1"


@pytest.mark.parametrize(("fitting", "outcome"), [(True, "1.0"), (False, None)])
def test_under_uv_a_former_dependency_stays_if_a_release_of_it_fits(uv, index, fitting, outcome):
    publish_stack(index)
    index.publish("big", "1.0", BOTH, requires=["core==1.0"])
    index.publish("big", "2.0", NEW, requires=["core==2.0", "addon"])
    for version in ["1.0"] * fitting + ["2.0"]:
        index.publish("addon", version, requires=[f"core=={version}"])
    uv.install("big addon")
    mark_as_named(uv)
    assert changes(fix(uv))["addon"] == outcome


def test_of_nvidias_wheels_that_a_freeze_named_only_those_that_fail_go(tmp_path, index):
    index.publish("nvidia_good", "1.0", BOTH)
    index.publish("nvidia_bad", "1.0", NEW)
    index.publish("core", "1.0", BOTH)
    index.publish("core", "2.0", NEW, requires=["nvidia-good", "nvidia-bad"])
    environment = Environment(tmp_path, "pip", index.url)
    environment.install("core nvidia-good nvidia-bad")
    assert changes(fix(environment)) == {"core": "1.0", "nvidia-bad": None}


def test_a_failing_library_that_another_package_links_is_no_leftover(uv, index):
    index.publish("nvidia_cublas_cu13", "1.0", files={"nvidia/cu13/lib/libcublas.so.13": library(fatbin(NEW))})
    index.publish("core", "1.0", BOTH)
    index.publish("core", "2.0", NEW, requires=["nvidia-cublas-cu13"])
    index.publish("runtime", "1.0", files={"runtime/lib.so": library(fatbin(BOTH), needed=["libcublas.so.13"])})
    uv.install("core runtime")
    assert [entry["name"] for entry in fix(uv, status=1)["unresolved"]] == ["nvidia-cublas-cu13"]


def test_an_upgrade_changes_nothing_else_if_it_can(each, index):
    for version in ("1.0", "2.0"):
        index.publish("plain", version)
    for version, images, plain in (("1.0", OLD, "1.0"), ("1.1", BOTH, "1.0"), ("5.0", BOTH, "2.0")):
        index.publish("ops", version, images, requires=[f"plain=={plain}"])
    each.install("ops==1.0")
    assert changes(fix(each, gpu="H100")) == {"ops": "1.1"}


def test_a_pre_release_may_move_to_another(each, index):
    index.publish("ops", "1.0", NEW)
    index.publish("ops", "2.0rc1", NEW)
    each.install("ops==2.0rc1")
    index.publish("ops", "2.0rc2", BOTH)
    assert changes(fix(each)) == {"ops": "2.0rc2"}


def test_a_projects_markers_and_extras_are_kept(uv, index):
    publish_stack(index)
    index.publish("byhand", "1.0", BOTH)
    index.publish("byhand", "2.0", NEW)
    settings = uv.home / "pyproject.toml"
    settings.write_text(
        '[project]\nname = "app"\nversion = "0"\ndependencies = ["plain==1.0"]\n[project.optional-dependencies]\n'
        "gpu = [\"attn>=2; sys_platform == 'linux'\", \"attn>=2; sys_platform == 'win32'\"]\n"
    )
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
    paste(uv, ["uv sync --extra gpu", "uv pip install byhand"])
    plan = fix(uv, "--apply")
    assert plan["notes"] == ["in pyproject.toml, attn==1.0 takes the place of attn>=2"]
    project = tomllib.loads(settings.read_text())["project"]
    assert (project["dependencies"], [line.replace(" ;", ";") for line in project["optional-dependencies"]["gpu"]]) == (
        ["plain==1.0"],
        ["attn==1.0; sys_platform == 'linux'", "attn>=2; sys_platform == 'win32'"],
    )
    paste(uv, ["uv sync --locked --extra gpu"])
    assert uv.contents() == "attn-1.0 blas12-1.0 core-1.0 plain-1.0"


def test_the_lock_holds_a_dependency_that_the_project_does_not_name(uv, index):
    index.publish("app", "1.0", requires=["ops"])
    index.publish("ops", "1.0", BOTH)
    index.publish("ops", "2.0", NEW)
    original = '[project]\nname = "a"\nversion = "0"\ndependencies = ["app"]\n'
    (uv.home / "pyproject.toml").write_text(original)
    uv.more = {"UV_PROJECT_ENVIRONMENT": uv.home / "env"}
    paste(uv, ["uv sync", "kimgshim fix --gpu V100 --apply", "uv sync --locked"])
    assert (uv.contents(), (uv.home / "pyproject.toml").read_text()) == ("app-1.0 ops-1.0", original)


def test_a_compiler_that_came_with_another_package_stays_while_it_is_the_only_one(uv, index):
    nvrtc = {
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12": library(
            b"Cuda compilation tools, release 12.4, V12.4.1\0", section=".rodata"
        )
    }
    index.publish("nvidia_cuda_nvrtc_cu12", "12.4", files=nvrtc)
    index.publish("core", "1.0", OLD, requires=["nvidia-cuda-nvrtc-cu12"])
    index.publish("core", "2.0", NEW)
    index.publish("cupy_cuda12x", "13.0", BOTH)
    uv.install("core==1.0")
    assert changes(fix(uv, gpu="H100")) == {"core": "2.0", "nvidia-cuda-nvrtc-cu12": None}
    uv.install("cupy-cuda12x")
    assert changes(fix(uv, gpu="H100")) == {"core": "2.0"}


def test_a_switch_of_extras_reaches_through_a_package_of_requirements(each, index):
    index.publish("app", "1.0", requires=[f"cuda-toolkit[blas]=={major}; extra == 'cu{major}'" for major in (12, 13)])
    for major, images in ((12, BOTH), (13, NEW)):
        index.publish("cuda_toolkit", str(major), requires=[f"nvidia-cublas-cu{major}; extra == 'blas'"])
        index.publish(f"nvidia_cublas_cu{major}", "1.0", images)
    each.install("'app[cu13]'")
    assert changes(fix(each)) == {"cuda-toolkit": "12", "nvidia-cublas-cu12": "1.0", "nvidia-cublas-cu13": None}


def test_a_package_that_is_named_for_the_wrong_cuda_is_replaced_with_its_extras(each, index):
    nvidia = {12: ("nvidia_cublas_cu12", "cublas", BOTH), 13: ("nvidia_cublas", "cu13", NEW)}
    for major, (name, directory, images) in nvidia.items():
        index.publish(name, "1.0", files={f"nvidia/{directory}/lib/libcublas.so.{major}": library(fatbin(images))})
        files = {"cupy/cub.so": library(fatbin(images))}
        index.publish(f"cupy_cuda{major}x", "14.0", files=files, requires=[f"{name}; extra == 'ctk'"])
    each.install("'cupy-cuda13x[ctk]'")
    if each.installer == "pip":  # it leaves such a directory when two wheels had files in it
        (each.site / "nvidia/cu13/nvvm").mkdir()
    fix(each, "--apply")
    assert each.contents() == "cupy_cuda12x-14.0 nvidia_cublas_cu12-1.0"
    assert (each.site / "cupy/cub.so").read_bytes() == library(fatbin(BOTH))
    assert [path.name for path in (each.site / "nvidia").iterdir()] == ["cublas"]


def test_an_extra_that_adds_nothing_to_another_is_not_assumed(uv, index):
    publish_for_two_majors(index)
    extras = [f"app-cuda{major}-plugin; extra == 'cuda{major}{end}'" for major in (12, 13) for end in ("", "-local")]
    index.publish("app", "3.0", requires=extras)
    uv.install("'app[cuda13]'")
    assert fix(uv)["notes"] == ["app[cuda12] is used in place of app[cuda13], which is for the wrong CUDA release"]


def test_a_plan_says_that_newer_releases_were_not_read(uv, index):
    for minor in range(20):
        index.publish("ops", f"1.{minor}", BOTH if minor < 3 else NEW)
    uv.install("ops")
    index.downloads.clear()
    plan = fix(uv)
    read = {name for name in index.downloads if not any(f"-1.{minor}-" in name for minor in (0, 1, 2, 19))}
    assert changes(plan) == {"ops": "1.2"}
    assert plan["notes"][0].startswith(f"ops has {16 - len(read)} newer releases that were not read")


def test_a_uv_project_without_uv_is_told_that_uv_would_undo_the_plan(tmp_path, index):
    index.publish("ops", "1.0", BOTH)
    index.publish("ops", "2.0", NEW)
    environment = Environment(tmp_path, "pip", index.url)
    environment.install("ops")
    (tmp_path / "uv.lock").touch()
    environment.more = {"PATH": "/usr/bin:/bin", "HOME": tmp_path, "UV": "", "UV_PROJECT_ENVIRONMENT": tmp_path / "env"}
    assert fix(environment)["notes"][0].startswith(f"make the same change in {tmp_path}/pyproject.toml")


def test_a_package_whose_compiler_cannot_exist_is_replaced_and_gets_one(each, index):
    nvrtc = library(b"Cuda compilation tools, release 12.9, V12.9.1\0", section=".rodata")
    index.publish("nvidia_cuda_nvrtc_cu12", "12.9", files={"nvidia/cuda_nvrtc/lib/libnvrtc.so.12": nvrtc})
    index.publish("cupy_cuda11x", "13.6", "compute_75")
    index.publish("cupy_cuda12x", "14.0", "compute_75", requires=["nvidia-cuda-nvrtc-cu12; extra == 'ctk'"])
    each.install("cupy-cuda11x")
    assert changes(fix(each, gpu="H100")) == {}
    expected = {"cupy-cuda11x": None, "cupy-cuda12x": "14.0", "nvidia-cuda-nvrtc-cu12": "12.9"}
    assert changes(fix(each, gpu="RTX 5090")) == expected
