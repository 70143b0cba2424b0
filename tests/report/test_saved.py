"""What the shim saves when a real launch fails, alone and in jobs of many processes."""

import fcntl
import json
import os
import re
import resource
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.actions import preload
from support.build import nvcc
from support.check import write_files
from support.paths import BUILD, KIMGSHIM, driver_directory
from support.reports import as_host, example, merge, on_loopback, only_report
from support.run import clean_environment, gpu_environment, run, run_on_gpu


@pytest.fixture(scope="module")
def program():
    return nvcc("launch", Path(__file__).with_name("launch.cu"), images="sm_80,sm_90a", runtime="shared")


def fail(command, directory, gpu="12.0", **variables):
    return run_on_gpu(command, gpu, env={"KIMGSHIM_REPORT": directory, **variables})


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    if isinstance(value, dict) and path != ".environment":
        return {f"{path}.{key}" for key in value}.union(
            *(keys_of(item, f"{path}.{key}") for key, item in value.items())
        )
    return set()


def test_a_report_holds_the_facts_that_maintainers_need(program, tmp_path):
    command = [program, "--epochs", "3", "--api-key", "hunter2", "https://me:hunter2@example.org"]
    outcome = fail(command, tmp_path, "12.0:First,8.6:Second", CUDA_HOME="/opt/cuda", HF_TOKEN="hunter2")
    report = only_report(tmp_path)
    assert (tmp_path / f"kimgshim-{socket.gethostname()}-{report['pid']}.json").exists()
    assert (report["format"], report["version"], report["rank"]) == ("kimgshim-report", 1, None)
    assert report["command"] == [str(program), "--epochs", "3", "--api-key", "***", "***"]
    assert report["environment"]["CUDA_HOME"] == "/opt/cuda"
    assert "hunter2" not in json.dumps(report)
    assert report["program"] == str(program)
    assert report["machine"]["cpu"] == os.uname().machine
    assert (report["driver"]["version"], report["driver"]["cuda"]) == ("595.45.04", "13.2")
    assert Path(report["driver"]["path"]).samefile(driver_directory(595) / "libcuda.so.1")
    assert [(device["name"], device["arch"]) for device in report["devices"]] == [
        ("First", "sm_120"),
        ("Second", "sm_86"),
    ]
    assert [part["version"][:5] for part in report["components"] if part["name"] == "cudart"] == ["12.9."]

    (finding,) = report["findings"]
    assert (finding["severity"], finding["cause"], finding["error"]) == ("error", "gpu-too-new", 209)
    assert finding["kernel"] == {"name": "scale(float*)", "mangled": "_Z5scalePf"}
    assert finding["images"] == ["sm_80", "sm_90a"]
    assert [item["image"] for item in finding["passed_over"] if "older" in item["why"]] == finding["images"]
    assert finding["why"] == outcome.message["why"]
    assert "\n".join(finding["fix"]) == outcome.message["fix"]
    assert finding["library"]["build_id"] in subprocess.check_output(["readelf", "--notes", program], text=True)
    assert str(program) in [frame["library"] for frame in finding["stack"]]
    assert finding["python"] is None
    assert [(library["path"], library["kernels"]) for library in report["affected"]] == [(str(program), ["_Z5scalePf"])]

    # No key of the version 1 report may be removed.
    lost = keys_of(example()) - keys_of(report)
    assert {key for key in lost if not key.startswith(".findings.python.")} == set()


def test_only_what_the_markdown_shows_is_saved(program, tmp_path):
    command = [program, "-p", "hunter2", "--db=ada/hunter2@prod", "-H", "Authorization: Token hunter2", "--lr", "0.1"]
    fail(command, tmp_path, CUDA_LICENCE="hunter2", CUDA_PIN="7777", CUDA_HOME="https://me:hunter2@example.org/cuda")
    report = only_report(tmp_path)
    assert report["command"][1:] == ["-p", "***", "--db=***", "-H", "***", "--lr", "0.1"]
    saved = [report["environment"][name] for name in ("CUDA_LICENCE", "CUDA_PIN", "CUDA_HOME")]
    assert saved == ["***", "***", "https://***@example.org/cuda"]
    assert "hunter2" not in json.dumps(report)


def test_a_token_in_the_url_of_a_packages_source_is_neither_shown_nor_saved(program, tmp_path):
    records = {"INSTALLER": b"pip", "RECORD": b"ops/launch,,\n"}
    records["direct_url.json"] = b'{"archive_info": {}, "url": "https://example.org/q7Rw2Zx9Lm4T/ops-1.0.tar.gz"}'
    site = tmp_path / "site-packages"
    write_files(site / "ops-1.0.dist-info", records)
    write_files(site, {"ops/launch": program.read_bytes()})
    (site / "ops/launch").chmod(0o755)
    outputs = [fail([site / "ops/launch"], tmp_path / "saved").stderr, json.dumps(only_report(tmp_path / "saved"))]
    outputs += [run([KIMGSHIM, "check", "--gpu", "12.0", *options, site]).stdout for options in ([], ["--json"])]
    for output in outputs:
        assert "q7Rw2Zx9Lm4T" not in output
        assert re.search(
            r"after filling in each \*\*\* in the URL: .* 'https://example.org/\*\*\*/ops-1.0.tar.gz'", output
        )


def test_the_same_failure_gives_the_same_text_and_the_shims_own_message(program, tmp_path):
    outcomes = [fail([program], tmp_path / name, HOME="/nonexistent") for name in ("first", "second")]
    text = merge(tmp_path / "first")
    assert text == merge(tmp_path / "second")
    assert "differs" not in text
    assert re.sub(r"^kimgshim\[\d+\]: ", "", outcomes[0].stderr) in merge("--show-names", tmp_path / "first")


def test_the_closing_command_reproduces_the_failure(program, tmp_path):
    original = fail([program, "--epochs", "3"], tmp_path, "8.6,8.0", CUDA_FORCE_PTX_JIT="1")
    command = merge("--show-names", tmp_path).splitlines()[-2]
    variables = {"PATH": f"{BUILD}:{os.environ['PATH']}", "LD_LIBRARY_PATH": driver_directory(595)}
    again = run(["bash", "-c", command], variables)
    assert only_report(tmp_path)["findings"][0]["cause"] == "jit-forced"
    assert (again.message.headline, again.message["why"]) == (original.message.headline, original.message["why"])


def test_a_name_that_is_not_utf8_gives_valid_json(program, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    odd.write_bytes(program.read_bytes())
    odd.chmod(0o755)
    fail([odd], tmp_path / "reports")
    assert only_report(tmp_path / "reports")["findings"][0]["library"]["path"] == f"{tmp_path}/caf\ufffde9"
    assert "error in `caf\\xe9`" in merge(tmp_path / "reports")


def test_the_report_is_there_before_an_abort(program, tmp_path):
    outcome = fail(["sh", "-c", 'ulimit -c 0; exec "$0"', program], tmp_path, KIMGSHIM_ON_ERROR="abort")
    assert outcome.status == -signal.SIGABRT
    assert only_report(tmp_path)["findings"][0]["error"] == 209


def test_a_directory_that_cannot_be_written_adds_one_line(program, tmp_path):
    (tmp_path / "file").touch()
    plain, outcome = run_on_gpu([program], "12.0"), fail([program], tmp_path / "file/reports")
    assert (outcome.status, outcome.stdout) == (0, "209\n")
    assert len(outcome.stderr.splitlines()) == len(plain.stderr.splitlines()) + 1
    assert "Not a directory" in outcome.stderr


def test_a_limit_on_file_size_does_not_end_the_program(program, tmp_path):
    environment = clean_environment() | gpu_environment("12.0") | {"KIMGSHIM_REPORT": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([program, "--together"], env=environment, text=True, **pipes) as process:
        # Set the limit only after CUDA has started, because the simulated GPU's memory is a file.
        assert process.stdout.readline() == "ready\n"
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (512, 512))
        stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (0, "209\n")
    assert "File too large" in stderr
    assert list(tmp_path.iterdir()) == []


def test_mpirun_ranks_with_the_wrong_gpu_are_grouped(program, tmp_path):
    def ranks(count, host, gpu):
        return ["-n", str(count), *as_host(host, gpu, tmp_path), program]

    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated"]
    mpirun += [*ranks(2, "good", "8.6"), ":", *ranks(2, "node1", "12.0"), ":", *ranks(1, "node2", "12.0")]
    outcome = on_loopback([*mpirun, ":", *ranks(1, "node2", "7.5")])
    assert sorted(outcome.stdout.split()) == ["0", "0", "209", "209", "209", "209"], outcome.stderr
    assert merge(tmp_path).splitlines()[2:4] == [
        "1. ranks 2-4 on 2 hosts, sm_120: error in `launch`, kernel `scale` (gpu-too-new)",
        "2. rank 5, sm_75: error in `launch`, kernel `scale` (gpu-too-old)",
    ]
    merged = json.loads(merge("--json", "--show-names", tmp_path))
    assert (merged["launcher"], merged["findings"][0]["seen"]["hosts"]) == ("mpi", ["node1", "node2"])


def test_messages_of_64_processes_on_one_pipe_stay_whole(program, tmp_path):
    """The scan has no time limit here, since a busy machine would otherwise shorten some of the messages."""
    environment = clean_environment() | gpu_environment("12.0") | {"KIMGSHIM_REPORT": str(tmp_path)}
    (start_read, start_write), (shared_read, shared_write) = os.pipe(), os.pipe()
    # A pipe that is soon full makes the writers wait, and wake in any order.
    fcntl.fcntl(shared_write, fcntl.F_SETPIPE_SZ, 4096)
    processes = [
        subprocess.Popen(
            [program, "--together"],
            env=environment | preload("no_deadline") | {"SLURM_PROCID": str(rank)},
            stdin=start_read,
            stdout=subprocess.PIPE,
            stderr=shared_write,
        )
        for rank in range(64)
    ]
    os.close(start_read)
    os.close(shared_write)
    ready = [process.stdout.readline() for process in processes]
    os.close(start_write)
    with open(shared_read, "rb", buffering=0) as shared:
        printed = b"".join(iter(lambda: shared.read(64), b"")).decode()
    assert [process.communicate()[0] for process in processes] == [b"209\n"] * 64
    assert ready == [b"ready\n"] * 64

    before, *pieces = re.split(r"kimgshim\[(\d+)\]: ", printed)
    assert before == ""
    assert sorted(map(int, pieces[::2])) == sorted(process.pid for process in processes)
    (message,) = set(pieces[1::2])
    assert "\n  fix: " in message
    assert "\n1. ranks 0-63 on 1 host, sm_120: " in run([KIMGSHIM, "report", tmp_path]).stdout
