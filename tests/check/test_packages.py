"""The status of each package. The stand-ins have the images of real wheels, under other names."""

import json
import re
from pathlib import Path

import pytest

from support.archives import installed, zipped
from support.check import check, checked_packages, statuses, write_files
from support.images import cubin, fatbin, library, ptx

SITE = Path("env/lib/python3.12/site-packages")
WIDE, FROM_80 = "sm_75,sm_80,sm_90,sm_100,sm_120", "sm_80,sm_90,sm_100,sm_120"


def lib(*modules):
    return library(*map(fatbin, modules))


def install(name, files, site=SITE):
    write_files(site, installed({f"{name}/{path}": content for path, content in files.items()}, name))


def verdict_of(files, gpu, *options, status):
    install("demo", files)
    (verdict,) = checked_packages("--gpu", gpu, *options, "env", status=status)["demo"].values()
    return verdict


@pytest.mark.parametrize(("part", "gpu"), [(FROM_80, "7.5"), ("sm_90a,sm_100f", "12.0"), ("sm_80,sm_90a", "10.0")])
def test_a_file_built_for_other_gpus_limits_its_package(part, gpu):
    verdict = verdict_of({"main.so": lib(WIDE), "part.so": lib(*[part] * 5)}, gpu, status=0)
    assert (verdict["status"], verdict["files"]) == ("limited", [f"{SITE}/demo/part.so"])


@pytest.mark.parametrize("part", [["sm_70"], ["sm_70,sm_90"], [WIDE, "sm_90"], ["sm_86", *["sm_90"] * 5]])
def test_a_stale_file_or_object_fails_its_package(part):
    verdict = verdict_of({"main.so": lib(WIDE, WIDE), "part.so": lib(*part)}, "8.6", status=1)
    assert (verdict["status"], verdict["files"]) == ("fails", [f"{SITE}/demo/part.so"])
    assert verdict["fix"]


@pytest.mark.parametrize(
    ("needed", "status"), [([], "limited"), (["libpart.so"], "fails"), (["libpart.so.1"], "fails")]
)
def test_a_library_that_its_package_links_is_main_code(needed, status):
    part = library(fatbin(FROM_80), soname="libpart.so.1")
    files = {"main.so": lib(WIDE), "libpart.so": part, "no_kernels.so": library(needed=needed)}
    assert verdict_of(files, "7.5", status=status == "fails")["status"] == status


@pytest.mark.parametrize(("part", "status"), [("sm_70,sm_80", "fails"), ("sm_75,sm_80", "fails"), ("sm_80", "limited")])
def test_a_file_that_has_only_dropped_old_gpus_is_not_excused(part, status):
    files = {"main.so": lib(*["sm_60,sm_70,sm_80"] * 50), "part.so": lib(part)}
    assert verdict_of(files, "6.1", status=status == "fails")["status"] == status


@pytest.mark.parametrize(
    ("loads", "part"), [("sm_75,sm_80", "sm_80,sm_90"), ("sm_80", "sm_86"), ("compute_75", "sm_90a")]
)
def test_code_that_was_not_built_for_more_gpus_excuses_nothing(loads, part):
    gpu = "8.0" if loads == "sm_80" else "7.5"
    assert verdict_of({"main.so": lib(*[loads] * 50), "part.so": lib(part)}, gpu, status=1)["status"] == "fails"


@pytest.mark.parametrize(
    "bundled",
    [
        "../demo.libs/libjpeg-1a2b3c4d.so",
        "lib/libcublas.so.12",
        "lib/libcupti.so.12",
        "lib/libcurand.so.10",
        "libfoo-1e22bce9.so.3",
        "old.o",
    ],
)
def test_a_bundled_library_does_not_speak_for_the_package(bundled):
    assert verdict_of({"_C.so": lib(FROM_80), bundled: lib(*[WIDE] * 50)}, "7.5", status=1)["status"] == "fails"


@pytest.mark.parametrize(("name", "status"), [("_C_cutlass_90a.so", "limited"), ("_C_attention.so", "fails")])
def test_a_file_that_is_named_for_its_a_target_is_chosen_by_the_gpu(name, status):
    assert verdict_of({"_C.so": lib("sm_80"), name: lib("sm_90a")}, "8.0", status=status == "fails")["status"] == status


def test_a_file_in_no_package_or_named_by_the_user_gets_no_excuse():
    files = {"main.so": lib(WIDE), "part.so": lib(FROM_80)}
    packages = checked_packages("--gpu=7.5", write_files(Path("d"), files), status=1)
    assert statuses(packages, "sm_75") == {"d/main.so": "ok", "d/part.so": "fails"}
    install("demo", files)
    assert check("--gpu=7.5", *SITE.glob("demo/*.so")).status == 1


def test_small_wider_libraries_do_not_pass_for_the_main_code():
    files = {"main.so": lib(*["sm_61,sm_70"] * 40), "ctc.so": lib("sm_60,sm_70"), "rnnt.so": lib("sm_60,sm_70")}
    verdict = verdict_of(files, "6.0", status=1)
    assert (verdict["cause"], verdict["files"]) == ("gpu-too-old", [f"{SITE}/demo/main.so"])


def test_old_modules_in_one_file_do_not_hide_that_the_others_have_none():
    files = {"engines.so": lib(*[f"sm_70,{WIDE}"] * 300)} | {f"part{number}.so": lib(WIDE) for number in range(5)}
    assert len(verdict_of(files, "7.0", status=1)["files"]) == 5


def test_many_files_for_a_and_f_targets_do_not_outvote_the_main_code():
    files = {"main.so": lib(WIDE)} | {f"part{number}.so": lib(*["sm_90a"] * 5) for number in range(5)}
    assert verdict_of(files, "8.0", status=0)["status"] == "limited"


@pytest.mark.parametrize(("driver", "status"), [("575", 0), ("570", 1)])
def test_a_part_that_needs_a_newer_driver_fails(driver, status):
    files = {"main.so": lib("sm_80,sm_90"), "part.so": lib("sm_80,compute_80")}
    verdict = verdict_of(files, "9.0", "--driver", driver, status=status)
    assert (verdict["cause"], verdict["jit"]) == (("ptx-too-new", False) if status else (None, True))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("libk_cuda126.so", "libk_cuda130.so"),
        ("cuda_v12/libk.so.12", "cuda_v13/libk.so.13"),
        ("cu12/k.so", "cu13/k.so"),
        ("libk_cuda121_nocublaslt.so", "libk_cuda121.so"),
        ("sm70/k.so", "sm100a/k.so"),
        ("cuda11.8/k.so", "cuda12.9/k.so"),
    ],
)
@pytest.mark.parametrize("packaged", [True, False])
def test_sibling_builds_serve_if_one_does(old, new, packaged):
    files = {old: lib("sm_70,sm_80"), new: lib("sm_80,sm_100")}
    install("demo", files) if packaged else write_files(Path("env"), files)
    packages = checked_packages("--gpu=7.0,10.0", "--strict", "env", status=0)
    assert {verdict["status"] for by_gpu in packages.values() for verdict in by_gpu.values()} == {"ok"}
    assert check("--gpu=9.0", "env").status == 1


@pytest.mark.parametrize(
    "files",
    [
        {"ops1.so": lib("sm_70"), "ops2.so": lib("sm_90")},
        {"a_cu12.so": lib("sm_70"), "b_cu13.so": lib("sm_90")},
        {"cu12/k.so": lib("sm_90", "sm_70"), "cu13/k.so": lib("sm_90")},
        {"ops_sm80.so": lib("sm_80,sm_90"), "ops_sm90.so": lib("sm_75")},
    ],
)
def test_other_libraries_and_stale_objects_are_not_excused_as_siblings(files):
    assert verdict_of(files, "9.0", status=1)["status"] == "fails"


def test_cubins_named_by_their_bare_architecture_are_siblings():
    assert verdict_of({f"k_{sm}.cubin": cubin(sm) for sm in (75, 80, 90)}, "8.6", status=0)["status"] == "ok"


@pytest.mark.parametrize("pair", [("build_cu118", "build_cu129"), ("cuda-11.8", "cuda-12.9")])
def test_separate_builds_and_installs_are_not_siblings(pair):
    write_files(Path("d"), {f"{pair[0]}/k.so": lib("sm_75"), f"{pair[1]}/k.so": lib("sm_86")})
    assert check("--gpu=8.6", "d").status == 1


@pytest.mark.parametrize("main", [["sm_90"] * 8, ["sm_90a"] * 100])
def test_one_small_helper_does_not_pass_for_the_main_code(main):
    assert verdict_of({"main.so": lib(*main), "helper.so": lib("sm_80")}, "8.6", status=1)["status"] == "fails"


def test_large_attention_libraries_do_not_outvote_substantial_main_code():
    files = {"main.so": lib(*[WIDE] * 10)} | {f"attention{n}.so": lib(*[FROM_80] * 70) for n in range(3)}
    assert verdict_of(files, "7.5", status=0)["status"] == "limited"


@pytest.mark.parametrize(
    ("modules", "status"),
    [
        ([WIDE] * 5 + [FROM_80] * 3, "limited"),
        ([WIDE] * 5 + [FROM_80] * 2, "fails"),
        (["sm_60,sm_70,sm_80,sm_86"] * 5 + ["sm_80,sm_86"] * 3, "limited"),
        ([WIDE] * 5 + ["sm_90"] * 3, "fails"),
        (["sm_75,sm_80"] * 5 + ["sm_80,sm_90"] * 3, "fails"),
        ([WIDE] + [FROM_80] * 40, "fails"),
    ],
)
def test_sources_that_a_publisher_builds_only_for_newer_gpus(modules, status):
    assert verdict_of({"k.so": lib(*modules)}, "7.5", status=status == "fails")["status"] == status
    assert check("--gpu=7.5", write_files(Path("own"), {"k.so": lib(*modules)})).status == 1


@pytest.mark.parametrize(("platform", "status"), [("linux_x86_64", 1), ("manylinux1_x86_64", 0)])
def test_such_sources_are_stale_objects_in_a_locally_built_wheel(platform, status):
    files = installed({"demo/k.so": lib(*[WIDE] * 5, *[FROM_80] * 3)})
    wheel = Path(f"demo-1.0-py3-none-{platform}.whl")
    wheel.write_bytes(zipped(files | {"demo-1.0.dist-info/WHEEL": b"Tag: py3-none-linux_x86_64\n"}))
    assert check("--gpu=7.5", wheel).status == status


def test_builds_in_different_wheels_are_judged_apart():
    for variant, images in (("cu118", "sm_70"), ("cu128", "sm_90")):
        write_files(Path("dist"), {f"{variant}/demo.whl": zipped(installed({"demo/k.so": lib(images)}))})
    outcome = check("--gpu=9.0", "dist")
    assert outcome.status == 1
    assert "error: no kernel image for sm_90 in demo 1.0 (dist/cu118/demo.whl)\n" in outcome.stdout


@pytest.mark.parametrize(
    ("name", "status"), [("nccl_extensions", "limited"), ("NCCL_Extensions", "limited"), ("nccl_extensions2", "fails")]
)
def test_an_optional_package_is_matched_exactly(name, status):
    install(name, {"k.so": lib("sm_80")})
    assert statuses(checked_packages("--gpu=12.0", "env", status=status == "fails"), "sm_120") == {name: status}


@pytest.mark.parametrize("name", ["libcheckpoint.so", "libcheckpointing_ops.so", "libcupti_hooks.so", "libcufile2.so"])
def test_the_users_library_is_not_taken_for_an_optional_one(name):
    assert verdict_of({"main.so": lib("sm_86"), name: lib("sm_75")}, "8.6", status=1)["status"] == "fails"


def test_a_store_of_kernels_for_single_gpus_fails_only_when_alone():
    install("store", {"a.ptx": ptx("100a"), "b.ptx": ptx("103a")})
    assert statuses(checked_packages("--gpu=9.0", "env", status=1), "sm_90") == {"store": "fails"}
    install("demo", {"k.so": lib("sm_90")})
    assert statuses(checked_packages("--gpu=9.0", "env", status=0), "sm_90") == {"store": "limited", "demo": "ok"}


def test_a_package_with_an_unreadable_file_is_unknown():
    verdict = verdict_of({"main.so": lib(WIDE), "cut.so": lib(WIDE)[:-100]}, "8.6", status=2)
    assert (verdict["status"], verdict["files"]) == ("unknown", [f"{SITE}/demo/cut.so"])


def errors_in(text):
    return re.findall(r"^error: (.*)", text, re.M)


def test_thousands_of_files_are_one_finding():
    install("demo", {f"k{number}.cubin": cubin(100) for number in range(2000)})
    text = check("--gpu=8.0,9.0", "env").stdout
    assert errors_in(text) == ["no kernel image for sm_80, sm_90 in demo 1.0"]
    assert len(text.splitlines()) < 25


def test_a_package_has_one_finding_for_each_cause():
    install("demo", {"k.so": lib("sm_80,sm_90")})
    found = errors_in(check("--gpu=7.0,7.5,8.0,10.0,12.0", "env").stdout)
    assert found == [f"no kernel image for {gpus} in demo 1.0" for gpus in ("sm_70, sm_75", "sm_100, sm_120")]


def test_packages_that_need_one_driver_are_one_finding_led_by_the_framework():
    for name in ("accessory", "nvidia_cublas", "torch"):
        install(name, {"k.so": lib(*["sm_80,sm_90"] * (1 if name == "torch" else 9))})
        (SITE / f"{name}-1.0.dist-info/REQUESTED").touch()
    text = check("--gpu=8.0,9.0", "--driver=520", "env").stdout
    assert errors_in(text) == ["no kernel image can load for sm_80, sm_90 in torch 1.0 and 2 more"]
    assert "why:     these are CUDA 12 builds, which need driver 525 (CUDA 12.0) or later\n" in text
    assert "also:    accessory 1.0, nvidia_cublas 1.0;" in text


def test_a_hundred_failing_packages_fit_a_screen():
    for number in range(100):
        install(f"p{number}", {"k.so": lib("sm_75")})
    text = check("--gpu=8.6", "env").stdout
    assert len(errors_in(text)) == 1
    assert "fails    p0 1.0, p1 1.0, p10 1.0 and 97 more\n" in text
    assert len(text.splitlines()) < 60


def test_the_table_leaves_out_packages_that_are_fine_everywhere():
    install("fine", {"k.so": lib(WIDE)})
    install("narrow", {"k.so": lib("sm_80")})
    install("wide", {"k.so": lib(WIDE), "part.so": lib(FROM_80)})
    lines = check("--gpu=T4,8.0", "--driver=575", "env").stdout.splitlines()
    assert lines[:4] == ["sm_75    sm_80    package", "fails    ok       narrow 1.0", "limited  ok       wide 1.0", ""]
    assert "  why:     part.so: built only for other GPUs" in lines
    assert lines[-3:-1] == ["sm_75 (T4) with driver 575: fails in narrow", "sm_80 with driver 575: passes"]


def test_the_files_agree_with_their_package():
    install("demo", {"main.so": lib(WIDE), "part.so": lib(FROM_80)})
    document = json.loads(check("--json", "--gpu=7.5", "env").stdout)
    part = document["files"][1]["verdicts"]["sm_75"]
    assert (part["verdict"], part["fails"], document["summary"]["failing"]) == ("missing", False, 0)
    assert "part.so on sm_75: built only for other GPUs\n" in check("--files", "--gpu=7.5", "env").stdout


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"main.so": lib(WIDE), "part.so": lib("sm_90a")}, "limited: demo"),
        ({"main.so": lib(WIDE, "sm_90a")}, "limited: demo"),
        ({"main.so": lib("compute_75")}, "needs compiling from PTX"),
        ({"main.so": lib(WIDE), "more.7z": b"7z\xbc\xaf\x27\x1c" + bytes(100)}, "not every file was read"),
        ({"main.py": b""}, "no device code"),
    ],
)
def test_strict_fails_closed(files, words):
    Path("a.whl").write_bytes(zipped(installed(files)))
    lenient, strict = check("--gpu=8.6", "a.whl"), check("--gpu=8.6", "--strict", "a.whl")
    assert (lenient.status, strict.status) == (0, 1)
    assert re.search(f"^sm_86: fails under --strict; .*{words}", strict.stdout, re.M)


def test_strict_needs_a_gpu_and_passes_whole_code():
    Path("k.so").write_bytes(lib(WIDE))
    assert check("--strict", "k.so", env={"CUDA_VISIBLE_DEVICES": ""}).status == 1
    assert check("--strict", "--gpu=7.5,12.0", "k.so").status == 0


def test_a_renamed_wheel_of_a_publisher_is_not_taken_for_a_local_build():
    for name, images in (("published", "sm_61,sm_70,sm_80"), ("local", "sm_80")):
        install(name, {"k.so": lib(images)})
        (SITE / f"{name}-1.0.dist-info/WHEEL").write_text("Tag: cp312-cp312-linux_x86_64\n")
    packages = checked_packages("--gpu=6.0", "env", status=1)
    assert [packages[name]["sm_60"]["fix"][0].split()[0] for name in ("published", "local")] == ["get", "rebuild"]


def test_a_packages_advice_does_not_depend_on_the_order_of_its_files():
    files = installed({"demo/a.so": library(fatbin("sm_80")), "demo/b.so": library(fatbin("sm_90"))})
    advice = []
    for members in (files, dict(reversed(files.items()))):
        Path("demo.whl").write_bytes(zipped(members))
        advice.append(checked_packages("--gpu=12.0", "demo.whl", status=1)["demo"])
    assert advice[0] == advice[1]
