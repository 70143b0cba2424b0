"""`kimgshim check` on requirements, which it downloads and does not install."""

import json

import pytest

from support.archives import zipped
from support.check import write_files


@pytest.fixture(autouse=True)
def packages(index):
    index.publish("app", "1.0", "sm_70,sm_90", requires=["kernels>=1"])
    index.publish("kernels", "1.0", "sm_70")
    index.publish("kernels", "2.0", "sm_90")
    index.files["built-1.0.tar.gz"] = b"never fetched"


def source_tree(home):
    """A project whose build needs no other package, and leaves a file named "ran"."""
    return {
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": f"open('{home}/ran', 'w')".encode(),
    }


def statuses(environment, *arguments):
    outcome = environment.kimgshim("check", "--gpu", "V100", "--json", *arguments)
    assert outcome.status != 2, outcome.stderr
    answer = json.loads(outcome.stdout)
    found = {f"{each['name']} {each['version']}": each["verdicts"]["sm_70"]["status"] for each in answer["packages"]}
    return found | {each["path"]: "passed over" for each in answer["passed_over"]}


def test_a_dependency_fails_and_nothing_is_installed(each):
    before = sorted(each.site.iterdir())
    outcome = each.kimgshim("check", "--gpu", "V100", "app==1.0")
    assert outcome.status == 1
    assert "error: no kernel image for sm_70 in kernels 2.0\n" in outcome.stdout
    assert str(each.scratch) not in outcome.stdout
    assert (sorted(each.site.iterdir()), list(each.scratch.iterdir())) == (before, [])


def test_no_deps(each):
    assert statuses(each, "--no-deps", "app==1.0") == {"app 1.0": "ok"}


def test_a_file_with_includes_constraints_and_lines_that_need_a_build(each, index):
    write_files(each.home / "own", source_tree(each.home))
    base = f"-i {index.url} --prefer-binary\n--no-binary app\n-c pins.txt\napp==${{V}} \\\n  --hash=sha256:00\n"
    (each.home / "own/base.txt").write_text(base)
    (each.home / "own/pins.txt").write_text("kernels<2  # for the V100\n")
    lines = ["-r own/base.txt", "", "-e ./own", "./own", "Built==1.0", "absent; os_name=='nt'", "./x ; os_name=='nt'"]
    (each.home / "requirements.txt").write_text("\n".join([*lines, "a @ git+https://me:t0ken@example.invalid/a"]))
    each.more = {"V": "1.0"}
    each.url = f"{index.url}/none" if each.installer == "pip" else ""
    assert statuses(each, "-r", "requirements.txt") == {
        "app 1.0": "ok",
        "kernels 1.0": "ok",
        "-e ./own": "passed over",
        "./own": "passed over",
        "--no-binary app": "passed over",
        "a @ git+https://***@example.invalid/a": "passed over",
        "Built==1.0": "passed over",
    }
    assert not (each.home / "ran").exists()


def test_a_newer_release_that_would_be_built_is_passed_over(each, index):
    index.files["app-2.0.tar.gz"] = index.files["kernels-2.0.post1.tar.gz"] = b"never fetched"
    found = statuses(each, "app>=1")
    assert found == {"app 1.0": "ok", "kernels 2.0": "fails", "app>1.0": "passed over", "kernels>2.0": "passed over"}
    outcome = each.kimgshim("check", "--gpu", "H100", "--strict", "--no-deps", "app>=1")
    assert outcome.status == 1
    assert "passed over: app>1.0: an install would build a newer release from source" in outcome.stdout
    assert [name for name in index.downloads if not name.endswith(".whl")] == []


def test_a_source_archive_that_no_install_would_take_is_not_named(each, index):
    index.publish("app", "1.0", "sm_70", requires=["kernels<2"])
    archives = {"app-1.0": "", "app-2.0": 'data-yanked="broken"', "app-3.0": 'data-requires-python="&gt;=3.99"'}
    for name, attributes in (archives | {"app-4.0rc1": "", "app-5.0": "", "kernels-3.0": ""}).items():
        index.files[f"{name}.tar.gz"], index.attributes[f"{name}.tar.gz"] = b"never fetched", attributes
    for lines in ("app<5", "app\n--prefer-binary"):
        (each.home / "requirements.txt").write_text(lines)
        assert statuses(each, "-r", "requirements.txt") == {"app 1.0": "ok", "kernels 1.0": "ok"}


def test_a_newer_source_archive_in_a_local_folder_is_not_built(each):
    tree = {f"kernels-3.0/{name}": data for name, data in source_tree(each.home).items()}
    write_files(each.home / "own", {"kernels-3.0.zip": zipped(tree)})
    (each.home / "requirements.txt").write_text("-f own\nkernels\n")
    assert statuses(each, "-r", "requirements.txt") == {"kernels 2.0": "fails", "kernels>2.0": "passed over"}
    assert not (each.home / "ran").exists()


def test_an_editable_after_another_option_is_not_built(each):
    write_files(each.home / "own", source_tree(each.home))
    (each.home / "requirements.txt").write_text("--prefer-binary -e ./own\nkernels==1.0\n")
    found = statuses(each, "-r", "requirements.txt")
    assert found == {"kernels 1.0": "ok", "--prefer-binary -e ./own": "passed over"}
    assert not (each.home / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_saved_on_windows(uv, encoding):
    (uv.home / "requirements.txt").write_bytes("# é\r\nkernels==1.0\r\n".encode(encoding))
    assert statuses(uv, "-r", "requirements.txt") == {"kernels 1.0": "ok"}


@pytest.mark.parametrize(
    "text",
    [
        "# GPU packages\rkernels==1.0\r",
        "kernels==1.0\u00a0# see https://example.invalid/kernels\n",
        "# one\u2028kernels \\\r\n==1.0\x0c",
        "kernels>=1.0.*,<2\n",
    ],
)
def test_other_line_ends_spaces_and_old_bounds(uv, text):
    (uv.home / "requirements.txt").write_bytes(text.encode())
    assert statuses(uv, "-r", "requirements.txt") == {"kernels 1.0": "ok"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("app\nnumpy @ file:///home/conda/feedstock_root/build_artifacts/numpy_17/work\n", "pip list --format=freeze"),
        ("numpy @ file:///croot/numpy/dist/numpy-2.0-py3-none-any.whl#sha256=d6\napp\n", "not on this machine"),
        ('# made by uv\nlock-version = "1.0"\n[[packages]]\nname = "app"\n', "a pylock.toml; export"),
        ('[project]\ndependencies = ["app"]\n', "uv pip compile pyproject.toml"),
        ('version = 1\n[[package]]\nname = "app"\n', "uv export"),
        ("name: gpu\ndependencies:\n  - app\n", "a conda environment file"),
        ("# nothing\n--pre\n", "no requirement was read: the file has none"),
        ("app; os_name == 'nt'\n", "no requirement was read: no marker holds"),
        ("-e .\nbuilt\n", "no requirement was read: each is built from source"),
    ],
)
def test_a_file_that_gives_no_wheel_is_refused_with_the_cause(uv, text, words):
    (uv.home / "file").write_text(text)
    outcome = uv.kimgshim("check", "--gpu", "V100", "-r", "file")
    assert (outcome.status, words in outcome.stderr) == (2, True), outcome.stderr


def test_a_dependency_that_is_given_by_url_is_not_built(each, index):
    index.files["tool-1.0.zip"] = zipped({f"tool-1.0/{name}": data for name, data in source_tree(each.home).items()})
    index.publish("app", "2.0", requires=[f"tool @ {index.url.replace('simple', 'files')}/tool-1.0.zip"])
    outcome = each.kimgshim("check", "--gpu", "V100", "app==2.0")
    assert (outcome.status, (each.home / "ran").exists()) == (2, False)
    assert "tool" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent==1"], "no package named absent"),
        (["built==1.0"], "built==1.0 has only source archives"),
        (["app==7"], "no release matches app==7"),
        (["app==1.0", "kernels<1"], "no release matches kernels<1"),
        (["kernels==1.0", "kernels==2.0"], "uv failed, and says: "),
        (["app=1.0"], "neither a file nor a requirement"),
        (["-r", "absent.txt"], "absent.txt: cannot read it: No such file"),
        (["-r", "prose.txt"], "prose.txt, line 2: 'install it first' is not a requirement"),
        (["-r", "mixed.txt"], "mixed.txt: '-f . ./own' has a word that is no option"),
        (["-r", "loop.txt"], "loop.txt includes itself"),
        (["app"], "app: cannot open it"),
    ],
)
def test_errors_name_the_cause(uv, arguments, words):
    (uv.home / "prose.txt").write_text("app\ninstall it first\n")
    (uv.home / "mixed.txt").write_text("-f . ./own\n")
    (uv.home / "loop.txt").write_text("-r loop.txt\n")
    outcome = uv.kimgshim("check", "--gpu", "V100", *arguments)
    assert outcome.status == 2
    assert words in outcome.stderr


def test_a_constraint_that_names_a_directory_is_not_built(each):
    write_files(each.home / "own", source_tree(each.home))
    (each.home / "pins.txt").write_text(f"kernels @ file://{each.home}/own\n")
    each.more = {f"{each.installer.upper()}_CONSTRAINT": "pins.txt"}
    for arguments in (["check", "app==1.0"], ["find", "kernels"]):
        assert each.kimgshim(*arguments, "--gpu", "V100").status == 2
    assert not (each.home / "ran").exists()


def test_the_fix_searches_where_the_file_points(each, index):
    wheels = each.home / "my project/wheels"
    wheels.mkdir(parents=True)
    for name in [name for name in index.files if name.startswith("kernels")]:
        (wheels / name).write_bytes(index.files.pop(name))
    (wheels.parent / "requirements.txt").write_text("--no-index\n--find-links ./wheels\nkernels\n")
    fix = each.kimgshim("check", "--gpu", "V100", "-r", "my project/requirements.txt").stdout.split("GPU: ")[-1]
    assert each.shell(each.shell(fix.splitlines()[0]).stdout.splitlines()[-1]).status == 0
    assert (each.site / "kernels-1.0.dist-info").is_dir()
