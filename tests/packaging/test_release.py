"""The released files need glibc 2.17 and nothing else, and hold what they should."""

import io
import json
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from support.build import compiled
from support.paths import BUILD, ROOT, driver_directory, part
from support.release import (
    ARCHITECTURES,
    LOOKUP_RESULTS,
    assert_explained,
    cuda_program,
    libraries,
    lookup_command,
    output_of,
    release,
    sysroot,
    tool,
)
from support.rootfs import inside
from support.run import run

each_architecture = pytest.mark.parametrize("arch", ARCHITECTURES)
GLIBC = {"libc.so.6", "libdl.so.2", "libpthread.so.0", "libm.so.6", "librt.so.1"}
LOADERS = {"ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}


def programs(arch):
    """The release's ELF files, by their paths in the tarball."""
    tree = release(arch).tree
    files = (path for path in tree.rglob("*") if path.is_file())
    return {str(path.relative_to(tree)): path for path in files if path.read_bytes().startswith(b"\x7fELF")}


@each_architecture
def test_tarball_holds_the_product(arch):
    names = ("libsimgpu.so", "nvml/libnvidia-ml.so.1", "nvml/nvidia-smi") if arch == "x86_64" else ()
    simulator = {f"lib/kimgshim/{name}" for name in names}
    assert set(programs(arch)) == {"bin/kimgshim", "lib/libkimgshim.so"} | simulator
    for name in ("man/man1/kimgshim.1", "bash-completion/completions/kimgshim", "doc/kimgshim/docs/install.md"):
        assert (release(arch).tree / "share" / name).is_file()
    assert run(["sha256sum", "--check", "SHA256SUMS"], cwd=release(arch).directory).stdout.count(": OK") == 3


@each_architecture
def test_programs_need_only_glibc_2_17(arch):
    for name, path in programs(arch).items():
        listing = output_of(tool(arch, "readelf"), "--wide", "--dynamic", "--version-info", "--segments", path)
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", listing))
        assert "libc.so.6" in needed, name
        assert needed <= GLIBC | LOADERS, name
        versions = re.findall(r"Name: (\S+) +Flags: \S+ +Version:", listing)
        assert versions, name
        for version in versions:
            assert re.fullmatch(r"GLIBC_2\.([0-9]|1[0-7])(\.\d+)?", version), name
        assert not re.search(r"\((RPATH|RUNPATH|TEXTREL|RELR)\)", listing), name
        assert re.search(r"GNU_STACK.* RW  ", listing), f"{name} would make its host's stack executable"


def test_arm_programs_load_under_a_kernel_with_64_kib_pages():
    for name, path in programs("aarch64").items():
        listing = output_of(tool("aarch64", "readelf"), "--wide", "--segments", path)
        assert set(re.findall(r"LOAD .* (0x\w+)$", listing, re.MULTILINE)) == {"0x10000"}, name


@each_architecture
def test_programs_hold_no_path_of_the_machine_that_built_them(arch):
    for name, path in programs(arch).items():
        for directory in (ROOT, libraries(arch).parent):
            assert bytes(directory) + b"/" not in path.read_bytes(), name


@each_architecture
def test_wheel_and_deb_hold_the_same_programs_and_the_notices(arch, tmp_path):
    made = release(arch)
    output_of("dpkg-deb", "--extract", made.file("*.deb"), tmp_path)
    with zipfile.ZipFile(made.file("*.whl")) as wheel:
        in_wheel = {re.sub(r"^[^/]*/(data/)?", "", name): wheel.read(name) for name in wheel.namelist()}
    for name, path in programs(arch).items():
        place = re.sub(r"^lib/(kimgshim/)?", "libexec/kimgshim/", name.replace("bin/", "scripts/"))
        assert in_wheel[place] == path.read_bytes(), name
        assert (tmp_path / "usr" / name).read_bytes() == path.read_bytes(), name
    for name in ("LICENSE", "THIRD-PARTY-NOTICES"):
        text = (ROOT / name).read_bytes()
        assert in_wheel[f"licenses/{name}"] == text
        assert (made.tree / "share/doc/kimgshim" / name).read_bytes() == text
        assert text in (tmp_path / "usr/share/doc/kimgshim/copyright").read_bytes()


@each_architecture
def test_wheel_and_deb_are_labelled_truthfully(arch):
    wheel, deb = release(arch).file("*.whl"), release(arch).file("*.deb")
    assert wheel.name.endswith(f"-py3-none-manylinux2014_{arch}.manylinux_2_17_{arch}.whl")
    audit = " ".join(output_of(part("wheel-tools") / "bin/auditwheel", "show", wheel).split())
    assert f'consistent with the following platform tag: "manylinux_2_17_{arch}"' in audit
    assert output_of("dpkg-deb", "--field", deb, "Architecture") == {"x86_64": "amd64", "aarch64": "arm64"}[arch]
    assert output_of("dpkg-deb", "--field", deb, "Depends") == "libc6 (>= 2.17)"


def test_every_linked_library_has_its_notice():
    notices = (ROOT / "THIRD-PARTY-NOTICES").read_text()
    headings = {heading.lower() for heading in re.findall(r"^(.+)\n-{3,}$", notices, re.MULTILINE)}
    other_names = {"libzstd": "zstandard", "liblz4": "lz4", "zlib1g": "zlib", "libbz2": "bzip2", "libisal": "isa-l"}
    versions = (release("x86_64").tree / "share/doc/kimgshim/library-versions").read_text()
    packages = [line.split()[0].removesuffix("-dev") for line in versions.splitlines()]
    assert {other_names.get(package, package) for package in packages} == headings


def under_glibc_2_17(command, work, **env):
    """Runs in a root that holds glibc 2.17, the release in /opt/kimgshim, and `work` in /job."""
    mounts = {release("x86_64").tree: "/opt/kimgshim", driver_directory(575): "/opt/driver"}
    # Test programs name their libraries by absolute path.
    (BUILD / "fixtures").mkdir(exist_ok=True)
    mounts[BUILD / "fixtures"] = str(BUILD / "fixtures")
    env = {"PATH": "/opt/kimgshim/bin", "LD_LIBRARY_PATH": "/opt/driver", "HOME": "/job", **env}
    return run(inside(sysroot("x86_64"), command, mounts, {work: "/job"}, env=env))


def test_the_old_root_really_is_old(tmp_path):
    assert under_glibc_2_17(["/usr/bin/getconf", "GNU_LIBC_VERSION"], tmp_path).stdout == "glibc 2.17\n"


def test_dlsym_resolves_relative_to_its_caller_under_glibc_2_17(tmp_path):
    outcome = under_glibc_2_17(["kimgshim", "run", "--", *lookup_command("x86_64")], tmp_path)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, LOOKUP_RESULTS, "")


def test_run_and_report_under_glibc_2_17(tmp_path):
    shutil.copy(cuda_program(), tmp_path)
    gpu = {"SIMGPU": "8.6", "LD_PRELOAD": "/opt/kimgshim/lib/kimgshim/libsimgpu.so"}
    command = ["kimgshim", "run", "--report", "/job/reports", "--", "/job/wrong_arch"]
    assert_explained(under_glibc_2_17(command, tmp_path, **gpu))
    report = under_glibc_2_17(["kimgshim", "report", "/job/reports"], tmp_path)
    assert report.status == 0, report.stderr
    assert "scale" in report.stdout


def test_simulate_under_glibc_2_17(tmp_path):
    shutil.copy(cuda_program(), tmp_path)
    assert_explained(under_glibc_2_17(["kimgshim", "simulate", "--gpu", "8.6", "--", "/job/wrong_arch"], tmp_path))


def test_nvidia_smi_and_each_under_glibc_2_17(tmp_path):
    command = ["kimgshim", "simulate", "--each", "--gpu", "V100", "nvidia-smi", "--query-gpu=name,driver_version"]
    outcome = under_glibc_2_17(command, tmp_path, TMPDIR="/job")
    assert (outcome.status, outcome.stdout.splitlines()[2]) == (0, "V100, 575.57.08"), outcome


def test_check_opens_the_driver_under_glibc_2_17(tmp_path):
    shutil.copy(cuda_program(), tmp_path)
    gpu = {"SIMGPU": "8.6", "LD_PRELOAD": "/opt/kimgshim/lib/kimgshim/libsimgpu.so"}
    checked = under_glibc_2_17(["kimgshim", "check", "--json", "/job/wrong_arch"], tmp_path, **gpu)
    assert checked.status == 1, checked.stderr
    assert json.loads(checked.stdout)["files"][0]["verdicts"]["sm_86"]["verdict"] == "missing"


def write_archive(kind, program, archive):
    if kind == "whl":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.write(program, program.name)
    elif kind == "a":
        output_of("ar", "rc", archive, program)
    elif kind == "tar.zst":
        plain = io.BytesIO()
        with tarfile.open(fileobj=plain, mode="w") as tar:
            tar.add(program, program.name)
        subprocess.run(["zstd", "-qo", archive], input=plain.getvalue(), check=True)
    else:
        with tarfile.open(archive, f"w:{kind.removeprefix('tar.')}") as tar:
            tar.add(program, program.name)


@pytest.mark.parametrize("kind", ["whl", "a", "tar.gz", "tar.bz2", "tar.xz", "tar.zst"])
def test_check_reads_archives_where_no_decompressor_is_installed(kind, tmp_path):
    write_archive(kind, cuda_program(), tmp_path / f"app.{kind}")
    checked = under_glibc_2_17(["kimgshim", "check", "--gpu", "8.6,9.0", "--json", f"/job/app.{kind}"], tmp_path)
    assert checked.status == 1, checked.stderr
    (file,) = json.loads(checked.stdout)["files"]
    assert {gpu: found["verdict"] for gpu, found in file["verdicts"].items()} == {"sm_86": "missing", "sm_90": "native"}


def test_shim_loads_in_a_musl_child():
    program = compiled("is_loaded", ["musl-gcc", ROOT / "tests/packaging/is_loaded.c"])
    assert run([program]).stdout == "absent\n"
    outcome = run([program], {"LD_PRELOAD": release("x86_64").shim})
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "loaded\n", "")
