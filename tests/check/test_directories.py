"""Directories, environments, and which files in them are checked."""

import os
from pathlib import Path

import pytest

from support import archives
from support.check import check, checked_files, verdicts, write_files
from support.images import AARCH64, X86_64, Section, cubin, elf, entry, fatbin, fatbin_of, library, ptx

GOOD, STALE = library(fatbin("sm_86")), library(fatbin("sm_75"))


def judged(*arguments, status, **options):
    return verdicts(checked_files("--gpu=8.6", *arguments, status=status, **options), "sm_86")


def test_files_are_known_by_their_bytes():
    script = b"INPUT(libk.so.1)\n"
    write_files(Path("d"), {"a/b/tool": GOOD, "k.ptx": ptx("80"), "k.bin": fatbin("sm_75"), "libk.so": script})
    write_files(Path("d"), {"libhost.so": elf([]), "lib32.so": b"\x7fELF\1\1\1" + bytes(60), "empty": b""})
    assert judged("d", status=1) == {"d/a/b/tool": "native", "d/k.ptx": "jit", "d/k.bin": "missing"}


def test_each_file_counts_once_despite_links_and_loops():
    write_files(Path("env"), {"lib/libk.so.1.2": STALE})
    os.link("env/lib/libk.so.1.2", "env/lib/other-name.so")
    links = {"lib/libk.so": "libk.so.1.2", "lib64": "lib", "lib/up": "..", "a": "b", "b": "a", "gone": "nowhere"}
    for name, target in links.items():
        Path("env", name).symlink_to(target)
    assert judged("env", "env/lib", "env/lib/libk.so", status=1) == {"env/lib/libk.so.1.2": "missing"}


def test_links_that_lead_out_of_the_directory_are_followed():
    write_files(Path(), {"store/pkg/k.so": STALE, "store/one.so": GOOD, "env/pyvenv.cfg": b""})
    Path("env/pkg").symlink_to("../store/pkg")
    Path("env/one.so").symlink_to("../store/one.so")
    assert judged("env", status=1) == {"env/one.so": "native", "env/pkg/k.so": "missing"}


def test_a_pipe_in_a_directory_is_not_opened():
    write_files(Path("d"), {"k.so": GOOD})
    os.mkfifo("d/pipe.so")
    assert judged("d", status=0, timeout=60) == {"d/k.so": "native"}


@pytest.mark.parametrize("machine", [X86_64, AARCH64])
def test_the_hosts_architecture_does_not_matter(machine):
    Path("k.so").write_bytes(library(fatbin("sm_75"), machine=machine))
    assert judged("k.so", status=1) == {"k.so": "missing"}


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX", "PATH"])
def test_the_default_is_the_active_environment(variable, tmp_path):
    env = write_files(tmp_path / "env", {"pyvenv.cfg": b"", "bin/python3": b"", "lib/k.so": STALE})
    (env / "bin/python3").chmod(0o755)
    setting = {variable: env / "bin" if variable == "PATH" else env}
    assert judged(status=1, env=setting) == {f"{env}/lib/k.so": "missing"}
    assert check("--gpu=8.6", env=setting).stdout.endswith(f"; looked in {env}\n")


def test_a_virtual_environment_wins_over_the_conda_one_around_it():
    write_files(Path(), {"venv/k.so": GOOD, "conda/k.so": STALE})
    assert judged(status=0, env={"VIRTUAL_ENV": "venv", "CONDA_PREFIX": "conda"}) == {"venv/k.so": "native"}


def test_no_path_and_no_environment_is_refused():
    outcome = check("--gpu=8.6", env={"PATH": "/usr/bin"})
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "no Python environment is active" in outcome.stderr


def test_condas_downloads_and_other_environments_are_not_part_of_its_base():
    write_files(Path("base"), {"conda-meta/history": b"", "k.so": GOOD, "pkgs/k.so": STALE, "envs/a/k.so": STALE})
    assert judged(status=0, env={"CONDA_PREFIX": "base"}) == {"base/k.so": "native"}


def test_archives_are_opened_in_a_plain_directory_but_are_data_in_an_environment():
    wheel = archives.zipped({"k.so": STALE})
    write_files(Path(), {"dist/a.whl": wheel, "env/pyvenv.cfg": b"", "env/share/a.whl": wheel})
    assert judged("dist", "env", status=1) == {"dist/a.whl!/k.so": "missing"}


@pytest.mark.parametrize("pattern", ["old.so", "old*", "*/old.so", "sub", "sub/", "d/sub/*", "sub/old.so", "*.s[o]"])
def test_ignore_takes_names_paths_and_directories(pattern):
    write_files(Path("d"), {"sub/old.so": STALE, "new.so.1": GOOD})
    outcome = check("--gpu=8.6", "--ignore", pattern, "d")
    assert outcome.status == 0
    assert outcome.stdout.endswith("sm_86: passes\nchecked 1 file with device code; 1 ignored\n")


def test_ignore_does_not_match_part_of_a_name_or_the_directories_above():
    write_files(Path(), {"a/build/d/bold.so": STALE})
    assert judged("--ignore=old.so", "--ignore=build", "a/build/d", status=1) == {"a/build/d/bold.so": "missing"}


@pytest.mark.parametrize("streamed", [False, True])
class TestWhatCounts:
    @pytest.fixture
    def verdict_of(self, streamed):
        def judge(content, status, name="libk.so"):
            given = "a.zip" if streamed else name
            Path(given).write_bytes(archives.zipped({name: content}) if streamed else content)
            return list(judged(given, status=status).values())

        return judge

    @pytest.mark.parametrize("section", [".rodata", ".ldata", ".data", ".cask_resource"])
    def test_embedded_fatbins_are_found_and_merged(self, verdict_of, section):
        noise = b"\x50\xed\x55\xba\1\0\x10\0" + b"\xff" * 70001
        assert verdict_of(library(noise, fatbin("sm_75"), noise, fatbin("sm_86"), section=section), 0) == ["native"]
        assert verdict_of(library(noise, fatbin("sm_75"), section=section), 1) == ["missing"]

    def test_an_embedded_fatbin_is_found_at_any_alignment(self, verdict_of):
        for shift in range(96, 146):
            assert verdict_of(library(b"\xed\xed\xba\xba" * 9, bytes(shift - 36), fatbin("sm_75"), section=".data"), 1)

    def test_embedded_fatbins_count_only_without_other_kernels(self, verdict_of):
        hidden = Section(".rodata", fatbin("sm_86"))
        assert verdict_of(elf([hidden, Section(".nv_fatbin", fatbin("sm_75"))]), 1) == ["missing"]
        assert verdict_of(elf([hidden, Section(".nv_fatbin", fatbin("sm_75", kernels=[]))]), 0) == ["native"]

    def test_a_bare_cubin_beside_nvccs_kernels_must_load_too(self, verdict_of):
        sections = [Section(".rodata", cubin(75, [b"bare"])), Section(".nv_fatbin", fatbin("sm_86"))]
        assert verdict_of(elf(sections), 1) == ["partial"]

    def test_clangs_padding_between_fatbins(self, verdict_of):
        assert verdict_of(library(fatbin("sm_86"), bytes(8), fatbin("sm_75"), b"\0"), 1) == ["partial"]

    def test_missing_arch_specific_kernels_do_not_fail(self, verdict_of):
        assert verdict_of(library(fatbin("sm_86"), fatbin("sm_90a,sm_100f")), 0) == ["partial"]
        assert verdict_of(library(fatbin("sm_90a")), 1) == ["missing"]

    def test_a_multi_architecture_library_is_judged_by_its_baseline(self, verdict_of):
        assert verdict_of(library(fatbin("sm_75,sm_80"), fatbin("sm_90")), 0, "libcudnn_ops.so.9") == ["native"]
        assert verdict_of(library(fatbin("sm_75,sm_90"), fatbin("sm_80")), 1, "libcudnn_ops.so.9") == ["missing"]

    def test_an_unknown_kind_of_image_is_never_called_missing(self, verdict_of):
        assert verdict_of(library(fatbin_of(entry("sm_75"), entry("sm_86", kind=0x20))), 2) == ["unknown"]


@pytest.mark.parametrize("given", ["env", "./env/", "../{here}/env"])
def test_each_of_many_files_gets_its_own_package(given, tmp_path):
    site = Path("env/lib/python3.12/site-packages")
    for number in range(100):
        write_files(site, archives.installed({f"p{number}/k.so": STALE if number % 9 else GOOD}, f"p{number}"))
    record = b'{"name": "z", "version": "2", "files": ["lib/python3.12/site-packages/z/k.so"]}'
    write_files(Path("env"), {"conda-meta/z-2-0.json": record, "lib/python3.12/site-packages/z/k.so": GOOD})
    files = checked_files("--gpu=8.6", given.format(here=tmp_path.name), status=1)
    assert len(files) == 101
    assert all(file["package"] == Path(path).parent.name for path, file in files.items())


def test_an_optional_library_fails_only_when_asked_about():
    write_files(Path("env"), {"pyvenv.cfg": b"", "lib/libcufile.so.1": STALE})
    assert (
        judged("env", status=0) == judged("env/lib/libcufile.so.1", status=1) == {"env/lib/libcufile.so.1": "missing"}
    )


@pytest.mark.parametrize(("other_files", "status"), [({}, 1), ({"libtorch_cuda.so": GOOD}, 0)])
def test_an_optional_library_fails_only_its_own_wheel(other_files, status):
    Path("a.whl").write_bytes(archives.zipped({"libcufile.so.1": STALE, **other_files}))
    assert judged("a.whl", status=status)["a.whl!/libcufile.so.1"] == "missing"


@pytest.mark.parametrize("order", [1, -1])
def test_condas_cache_in_an_archive_is_passed_over_but_files_linked_from_it_are_not(order):
    names = ["conda/pkgs/k-2.0-0/lib/k.so", "conda/lib/k.so"][::order]
    members = {names[0]: GOOD, names[1]: archives.Link(names[0], hard=True)}
    members |= {"conda/pkgs/k-1.0-0/lib/k.so": STALE, "conda/pkgs/k-1.0-0/info/index.json": b"{}"}
    Path("i.tar").write_bytes(archives.docker_image([members]))
    assert judged("i.tar", status=0) == {"i.tar!/conda/lib/k.so": "native"}
    assert "conda's cache" in check("--gpu=8.6", "i.tar").stdout


def test_an_editable_install_is_passed_over_unless_its_source_is_checked_too(tmp_path):
    url = f'{{"url": "file://{tmp_path}/src", "dir_info": {{"editable": true}}}}'.encode()
    write_files(Path("env/site-packages"), {"k.so": GOOD, "ed-1.0.dist-info/direct_url.json": url})
    write_files(Path("src"), {"ed/k.so": GOOD})
    outcome = check("--gpu=8.6", "--strict", "env")
    assert (outcome.status, f"name {tmp_path}/src to check its code" in outcome.stdout) == (1, True)
    assert check("--gpu=8.6", "--strict", "env", "src").status == 0


@pytest.mark.parametrize(
    "line",
    [
        "{}/my src",
        "../../my src",
        "\ufeff{}/my src \r",
        "import sys\n# note\n\n{}/my src",
        'import site; site.addsitedir(__import__("os").fsdecode(b"{}/my src"))',
        "import sys; sys.path.insert(0, '{}/my src')",
    ],
)
def test_a_directory_in_a_pth_file_is_passed_over_unless_it_is_checked_too(tmp_path, line):
    write_files(Path("env/site-packages"), {"k.so": GOOD, "easy-install.pth": f"{line.format(tmp_path)}\n".encode()})
    write_files(Path("my src"), {"k.so": GOOD})
    outcome = check("--gpu=8.6", "--strict", "env")
    assert (outcome.status, f"name '{tmp_path}/my src' to check its code" in outcome.stdout) == (1, True)
    assert check("--gpu=8.6", "--strict", "env", "my src").status == 0
    assert check("--gpu=8.6", "--strict", "--ignore=my src", "env").status == 0


def test_a_directory_in_a_pth_file_is_not_mentioned_if_a_link_led_to_it(tmp_path):
    write_files(Path("env/site-packages"), {"a.pth": bytes(tmp_path / "src")})
    write_files(Path("src"), {"k.so": GOOD})
    Path("env/src").symlink_to(tmp_path / "src")
    assert check("--gpu=8.6", "--strict", "env").status == 0


def test_a_path_in_a_root_file_system_does_not_mean_this_machines(tmp_path):
    write_files(Path("root"), {"etc/os-release": b"", "k.so": GOOD, "site-packages/a.pth": bytes(tmp_path / "src")})
    write_files(Path("src"), {"k.so": GOOD})
    assert check("--gpu=8.6", "--strict", "root").status == 0
    assert check("--gpu=8.6", "--strict", "root/site-packages", "root/k.so").status == 1


def test_a_pth_file_that_adds_nothing_outside_is_not_mentioned(tmp_path):
    files = {"k.so": GOOD, "own/k.so": GOOD, "a.pth": b"own\n.\n/no/such/place\n", "own/model.pth": bytes(tmp_path)}
    files["b.pth"] = b"import os; os.environ['TMPDIR'] = '/tmp'\nimport sys; sys.path.append('/'.join('ab'))\n"
    write_files(Path("env/site-packages"), files)
    assert check("--gpu=8.6", "--strict", "env").status == 0


def test_an_editable_install_with_a_pth_file_is_mentioned_once(tmp_path):
    url = f'{{"url": "file://{tmp_path}/ed", "dir_info": {{"editable": true}}}}'.encode()
    files = {"__editable__.ed-1.0.pth": bytes(tmp_path / "ed/src"), "ed-1.0.dist-info/direct_url.json": url}
    write_files(Path("env/site-packages"), files)
    write_files(Path("ed/src"), {"k.so": STALE})
    assert check("--gpu=8.6", "env").stdout.count("to check its code") == 1


def test_ptx_is_known_by_its_first_lines():
    write_files(Path("d"), {"k.txt": b"//\n// Generated by NVIDIA NVVM Compiler\n" + ptx("90"), "a.txt": b".version x"})
    assert judged("d", status=1) == {"d/k.txt": "missing"}


def test_without_an_active_environment_the_uv_project_here_is_checked():
    write_files(Path(), {"uv.lock": b"", ".venv/pyvenv.cfg": b"", ".venv/k.so": STALE})
    assert list(judged(status=1, env={"PATH": "/usr/bin"})) == [str(Path(".venv/k.so").resolve())]


def test_the_systems_python_is_checked_if_it_has_device_code():
    python = Path("/usr/bin/python3").resolve().name
    write_files(Path(), {f"user/lib/{python}/site-packages/k.so": STALE})
    outcome = check("--gpu=8.6", env={"PATH": "/usr/bin", "PYTHONUSERBASE": Path("user").resolve()})
    assert (outcome.status, "so this is about /usr/bin/python3\n" in outcome.stderr) == (1, True)


def test_a_script_on_path_is_asked_which_python_it_starts():
    python = Path("/usr/bin/python3").resolve().name
    script = b'#!/bin/sh\nexec /usr/bin/python3 "$@"\n'
    write_files(Path(), {f"user/lib/{python}/site-packages/k.so": STALE, "shims/python3": script})
    Path("shims/python3").chmod(0o755)
    env = {"PATH": Path("shims").resolve(), "PYTHONUSERBASE": Path("user").resolve()}
    assert check("--gpu=8.6", env=env).status == 1
