"""The same bytes get the same verdict and advice in any container, under any output flag, and from the shim."""

import gzip
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from causes import libraries as real

from support.archives import Layout, Link, digest, docker_image, installed, oci_image, tar, zipped, zstd
from support.build import nvcc
from support.check import check, checked_files, verdicts, without_place, write_files
from support.images import fatbin, library
from support.random_libraries import MIB, Modules, library_of, random_case
from support.run import gpu_environment

SEEDS = range(80)
SITE = "lib/python3.12/site-packages"
WHEEL = "demo-1.0-cp312-cp312-manylinux_2_28_x86_64.whl"
FLAGS = [[], ["--files"], ["--kernels"], ["--json"], ["--json", "--kernels"]]
GOOD, STALE = library(fatbin("sm_90")), library(fatbin("sm_75"))


def packaged(content):
    tag = b"Wheel-Version: 1.0\nTag: cp312-cp312-manylinux_2_28_x86_64\n"
    return installed({"demo/k.so": content}) | {"demo-1.0.dist-info/WHEEL": tag}


def wheel_of(content):
    return zipped({name: data for name, data in packaged(content).items() if not name.endswith("INSTALLER")})


def environment_of(content):
    return {f"{SITE}/{name}": data for name, data in packaged(content).items()}


def run_check(form, *options, **more):
    """A form is a path, or `<path` for that file's bytes through a pipe."""
    if not form.startswith("<"):
        return check(*options, form, **more)
    with subprocess.Popen(["cat", form[1:]], stdout=subprocess.PIPE) as cat:
        return check(*options, "-", stdin=cat.stdout, **more)


def without_places(found, path):
    """Leaves out where the file is, which Python it is installed for, and whether the tests run in a container."""
    text = re.sub(rf"(?<![\w/-]){re.escape(path)}(?![\w-])", "k.so", json.dumps(found))
    return json.loads(re.sub(r" --python \S*python3.12", "", text).replace("the host's driver", "the driver"))


def answer(form, *options, **more):
    """What the JSON says of the one library in this form."""
    outcome = run_check(form, "--json", *options, **more)
    assert (outcome.stderr, outcome.status in (0, 1)) == ("", True), form
    result = json.loads(outcome.stdout)
    assert result["passed_over"] == [], form
    (file,), (package,) = result["files"], result["packages"]
    (of_file,), (of_package,) = file["verdicts"].values(), package["verdicts"].values()
    found = {"exit": outcome.status, "status": of_package["status"], "dispatching": file["dispatching"]}
    found |= {key: of_file[key] for key in ("verdict", "cause", "why", "fix")}
    found |= {f"package's {key}": of_package[key] for key in ("cause", "why", "fix")}
    found |= {key: without_place("\n".join(found[key] or [])).splitlines() for key in found if key.endswith("fix")}
    return without_places(found, file["path"])


def assert_all_equal(answers, *keys):
    """Compares these keys, or all."""
    (first, expected), *others = answers.items()
    for name, found in others:
        for key in keys or expected:
            assert found[key] == expected[key], f"{key} differs\n{first}: {expected[key]}\n{name}: {found[key]}"


def assert_same_in_every_form(content, *target):
    """Returns the answer for the named file."""
    loose, environment = {"lib/k.so": content}, environment_of(content)
    write_files(Path("loose"), loose)
    write_files(Path("env"), environment)
    archives = {"k.tar": tar(loose), "k.tar.zst": zstd(tar(loose)), "k-image.tar": oci_image([loose])}
    archives |= {WHEEL: wheel_of(content), "env-image.tar": docker_image([environment])}
    write_files(Path(), archives | {"env.tar.gz": gzip.compress(tar(environment), 1)})

    named, unowned, owned = (
        {form: answer(form, *target) for form in forms}
        for forms in (
            ["loose/lib/k.so", "<loose/lib/k.so"],
            ["loose", "k.tar", "k.tar.zst", "<k.tar", "k-image.tar"],
            ["env", WHEEL, f"<{WHEEL}", "env.tar.gz", "<env.tar.gz", "env-image.tar"],
        )
    )
    # Only a published library is trusted to pick among its kernels.
    if unowned["loose"]["dispatching"] or not owned["env"]["dispatching"]:
        assert_all_equal(named | unowned | owned, "verdict", "cause")
    # Advice names a file's package, and a published package may lack kernels on purpose.
    # A wheel is in no environment, so its fix is not a plan for one.
    wheels = {form: found for form, found in owned.items() if WHEEL in form}
    for answers in (named, unowned, wheels, {form: owned[form] for form in owned if form not in wheels}):
        assert_all_equal(answers)
    assert_all_equal(owned, *(key for key in owned["env"] if not key.endswith("fix")))
    # A file that the user names is not excused.
    if unowned["loose"]["status"] != "limited":
        assert_all_equal(named | unowned)
    return named["loose/lib/k.so"]


def assert_same_under_every_flag(form, *target):
    answers = {" ".join(flags): answer(form, *target, *flags[1:]) for flags in FLAGS if "--json" in flags}
    assert_all_equal(answers)
    expected = answers["--json"]
    for flags in (flags for flags in FLAGS if "--json" not in flags):
        outcome = run_check(form, *target, *flags)
        assert outcome.status == expected["exit"], (form, flags)
        assert re.findall(r"(?m)^sm_\d+.*: (passes|fails)", outcome.stdout) == [["passes", "fails"][outcome.status]]
        if outcome.status:
            printed = re.findall(r"(?m)^  (?:verdict|cause): +([a-z-]+)", outcome.stdout)
            assert printed == [expected["verdict"], expected["cause"]], (form, flags)


def options_of(case):
    return f"--gpu={case.gpu}", f"--driver={case.driver}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_library(seed):
    case = random_case(seed)
    print(case)
    found = assert_same_in_every_form(library_of(case.runs, case.host_code), *options_of(case))
    for form in ("loose/lib/k.so", WHEEL):
        assert_same_under_every_flag(form, *options_of(case))
    if case.known_verdict:
        assert found["verdict"] == case.known_verdict
    if case.known_verdict and case.known_verdict != "partial":
        assert found["exit"] == (case.known_verdict == "missing")


def test_the_generated_libraries_cover_each_verdict_and_many_causes():
    cases, causes = [random_case(seed) for seed in SEEDS], set()
    known = Counter(case.known_verdict for case in cases)
    assert all(known[verdict] >= 3 for verdict in ("native", "jit", "partial", "missing", None)), known
    for case in filter(lambda case: case.known_verdict, cases):
        Path("k.so").write_bytes(library_of(case.runs))
        causes.add(answer("k.so", *options_of(case))["cause"])
    assert causes >= {None, "gpu-too-new", "gpu-too-old", "not-built", "arch-specific", "ptx-too-new", "driver-too-old"}


def test_one_module_from_a_newer_toolkit_is_found_after_many_others():
    old = Modules(("sm_80",), 118, count=6, filler=MIB)
    new = Modules(("sm_80",), 129, filler=MIB)
    found = assert_same_in_every_form(library_of([old, new]), "--gpu=8.0", "--driver=520")
    assert (found["exit"], found["verdict"], found["cause"]) == (1, "partial", "driver-too-old")


def test_no_flag_changes_the_verdict_on_a_large_module_without_kernels():
    table = Modules(("sm_70",), kernels=0, filler=17 * MIB)
    Path("k.so").write_bytes(library_of([Modules(("sm_80",)), table]))
    assert_same_under_every_flag("k.so", "--gpu=8.0")


@pytest.mark.parametrize("directory", ["wheels", "dist-packages-out", "old-site-packages"])
def test_a_wheel_is_read_whatever_its_directory_is_called(directory):
    write_files(Path(directory), {WHEEL: wheel_of(STALE)})
    files = checked_files("--gpu=9.0", directory, status=1)
    assert verdicts(files, "sm_90") == {f"{directory}/{WHEEL}!/demo/k.so": "missing"}


def test_a_process_does_not_change_the_verdict_on_another_path():
    write_files(Path("builds"), {"cu12/k.so": STALE, "cu13/k.so": GOOD})
    alone = checked_files("--gpu=9.0", "builds", status=0)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert checked_files("--gpu=9.0", f"--pid={process.pid}", "builds", status=0) == alone


def test_a_wheel_and_its_installed_copy_get_the_same_advice():
    found = assert_same_in_every_form(library_of([Modules(("sm_90",)), Modules(("sm_80",))]), "--gpu=9.0")
    assert (found["exit"], found["verdict"], found["cause"]) == (1, "partial", "gpu-too-new")


@pytest.mark.parametrize(("driver", "loads"), [(520, False), (575, True)])
def test_the_fix_names_a_sibling_only_if_the_driver_can_load_it(driver, loads):
    sibling = library_of([Modules(("sm_80",), 129, filler=MIB)])
    write_files(Path(), {"libk_sm70.so": library(fatbin("sm_70")), "libk_sm80.so": sibling})
    target = "--gpu=8.0", f"--driver={driver}"
    assert answer("libk_sm80.so", *target)["verdict"] == ("native" if loads else "missing")
    assert any("libk_sm80.so" in step for step in answer("libk_sm70.so", *target)["fix"]) == loads


def test_a_trailing_slash_changes_nothing_for_an_image_of_two_platforms():
    layout = Layout()
    platforms = [{"os": "linux", "architecture": name} for name in ("amd64", "arm64")]
    write_files(Path("img"), layout.files(*(layout.image([{"usr/k.so": STALE}], each) for each in platforms)))
    outcome = check("--gpu=9.0", "img/")
    assert re.findall(r"library: (\S+)", outcome.stdout) == ["img[linux/amd64]!/usr/k.so", "img[linux/arm64]!/usr/k.so"]
    assert outcome == check("--gpu=9.0", "img")


@pytest.mark.parametrize("make_image", [docker_image, oci_image])
def test_a_hard_link_keeps_a_lower_layers_file_that_is_then_deleted(make_image):
    Path("i.tar").write_bytes(make_image([{"a.so": STALE}, {"b.so": Link("a.so", hard=True)}, {".wh.a.so": b""}]))
    assert verdicts(checked_files("--gpu=9.0", "i.tar", status=1), "sm_90") == {"i.tar!/b.so": "missing"}


def test_a_later_layer_replaces_a_file_in_a_directory_that_skopeo_wrote():
    def descriptor(kind, data):
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest(data)}", "size": len(data)}

    config, layers = b"{}", [gzip.compress(tar({"k.so": content})) for content in (STALE, GOOD)]
    manifest = {"schemaVersion": 2, "config": descriptor("config.v1+json", config)}
    manifest["layers"] = [descriptor("layer.v1.tar+gzip", layer) for layer in layers]
    files = {"manifest.json": json.dumps(manifest).encode(), "version": b"Directory Transport Version: 1.1\n"}
    write_files(Path("img"), files | {digest(blob): blob for blob in [config, *layers]})
    assert verdicts(checked_files("--gpu=9.0", "img", status=0), "sm_90") == {"img!/k.so": "native"}


def assert_the_shim_agrees(built, gpu, driver, expected, in_package, in_data=False):
    directory = Path.cwd()
    if in_package:
        path = real.install_wheel(directory / "env", "demo", "1.0", built, "demo/k.so")
    else:
        path = real.place(built, directory / "lib/k.so")
    _, finding = real.failure(path, gpu, driver, directory / "reports")
    from_shim = {"verdict": finding["library"]["verdict"]} | {key: finding[key] for key in ("cause", "why")}
    from_shim["fix"] = without_place("\n".join(finding["fix"])).splitlines()
    from_check = answer(str(path), env=gpu_environment(gpu, driver, shim=False))
    assert (from_check["verdict"], from_check["cause"]) == expected
    if in_data:  # the shim does not search a library's data, so it gives no verdict on the library as a whole
        from_check["verdict"] = None
    assert_all_equal({"the shim": without_places(from_shim, str(path)), "check": from_check})


@pytest.mark.parametrize("in_package", [False, True])
@pytest.mark.parametrize(
    ("launched", "rest", "gpu", "driver", "expected"),
    [
        ("sm_80", None, "9.0", 595, ("missing", "gpu-too-new")),
        ("sm_80", None, "7.5", 575, ("missing", "gpu-too-old")),
        ("sm_80", None, "8.7", 575, ("missing", "jetson")),
        ("sm_80", "sm_120", "12.0", 595, ("partial", "gpu-too-new")),
        ("sm_75,sm_100a", None, "8.6", 595, ("missing", "not-built")),
        ("sm_75,sm_100a", None, "10.3", 595, ("missing", "arch-specific")),
        ("sm_75,sm_100a", "sm_120", "12.0", 595, ("partial", "gpu-too-new")),
        ("compute_80", None, "9.0", 550, ("missing", "ptx-too-new")),
    ],
)
def test_the_shim_agrees_on_a_library_that_launches_a_kernel(launched, rest, gpu, driver, expected, in_package):
    objects = [nvcc("rest.o", real.HERE / "rest.cu", "-c", "-Xcompiler=-fPIC", images=rest)] if rest else []
    assert_the_shim_agrees(real.launching(launched, *objects), gpu, driver, expected, in_package)


@pytest.mark.parametrize(
    ("toolkit", "gpu", "driver", "cause"), [("11.8", "9.0", 595, "gpu-too-new"), ("12.9", "8.0", 470, "driver-too-old")]
)
def test_the_shim_agrees_on_a_library_that_loads_a_fatbin_from_its_data(toolkit, gpu, driver, cause):
    built = real.loading(real.fatbin(["sm_80"], toolkit), Path.cwd())
    assert_the_shim_agrees(built, gpu, driver, ("missing", cause), in_package=False, in_data=True)
