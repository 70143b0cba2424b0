"""`kimgshim simulate --like` reproduces the failure in a report, and prints what it could not reproduce."""

import json
import shlex
import shutil

import pytest

from support.paths import KIMGSHIM, driver_directory
from support.run import run, run_on_gpu

DIFFERS = "kimgshim: differs from the report: "
OTHER_VARIABLES = "other values of variables that are not taken from a report: "


def differences(outcome):
    return [line.removeprefix(DIFFERS) for line in outcome.stderr.splitlines() if line.startswith(DIFFERS)]


@pytest.fixture
def failure(tmp_path, probe, module):
    """Makes a program fail under the shim. Returns its command, its outcome, and the report that was saved."""

    def failure(images, gpus, driver, env=None):
        command = [probe, module(images)]
        outcome = run_on_gpu(command, gpus, driver, env={"KIMGSHIM_REPORT": tmp_path / "saved", **(env or {})})
        (report,) = (tmp_path / "saved").glob("*.json")
        return command, outcome, report

    return failure


@pytest.fixture
def edited(failure):
    """The command and the report of an sm_80 module on 12.0, after a change to the report."""

    def edited(change, images="sm_80", gpu="12.0"):
        command, _, path = failure(images, gpu, 595)
        report = json.loads(path.read_text())
        change(report)
        path.write_text(json.dumps(report))
        return [path, *command]

    return edited


def set_driver(report, version, cuda):
    report["driver"].update(version=version, cuda=cuda)
    report["findings"][0]["target"]["cuda"] = cuda


def set_gpu(report, arch):
    for part in (report["devices"][0], report["findings"][0]["device"], report["findings"][0]["target"]):
        part["arch"] = arch


@pytest.mark.parametrize(
    ("images", "gpus", "driver", "variables"),
    [
        ("sm_80", "8.6:First,12.0:Second", 590, {}),
        ("sm_80", "8.7", 575, {}),
        ("sm_80", "11.0", 575, {}),
        ("sm_80", "8.0", 595, {"CUDA_FORCE_PTX_JIT": "1"}),
        ("compute_80", "8.6", 595, {"CUDA_DISABLE_PTX_JIT": "1"}),
    ],
)
def test_the_same_failure_is_reproduced(simulate, failure, images, gpus, driver, variables):
    command, first, report = failure(images, gpus, driver, variables)
    # Code that an earlier run compiled must not hide the failure.
    simulate("--gpu", "8.6", *command, local=595)
    again = simulate("--like", report, *command, local=595)
    assert again.stdout == first.stdout
    assert (again.message.headline, again.message["why"]) == (first.message.headline, first.message["why"])
    assert differences(again) == []


def test_a_missing_ptx_compiler_is_reproduced(simulate, failure, tmp_path):
    for file in driver_directory(595).glob("libcuda.so*"):
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "libnvidia-ptxjitcompiler.so.1").touch()
    command, first, report = failure("compute_80", "8.6", 595, {"LD_LIBRARY_PATH": tmp_path})
    assert first.stdout.endswith(": 221\n")
    assert simulate("--gpu", "8.6", *command, local=595).status == 0  # leaves compiled code in the cache
    assert simulate("--like", report, *command, local=595).stdout == first.stdout


def test_only_the_variables_that_decide_loading_are_taken(simulate, edited):
    saved = {
        "CUDA_MODULE_LOADING": "EAGER",
        "TORCH_CUDA_ARCH_LIST": "$(true)",
        "CUDA_VISIBLE_DEVICES": "3",
        "CUDA_LOG_FILE": "/theirs",
        "LD_PRELOAD": "/theirs.so",
        "PYTHONPATH": "/theirs",
    }
    report, *_ = edited(lambda report: report.update(environment=saved))
    outcome = simulate("--like", report, "env", local=595, env={"CUDA_DISABLE_JIT": "1"})
    seen = dict(line.partition("=")[::2] for line in outcome.stdout.splitlines())
    assert dict(seen.items() & saved.items()) == {"CUDA_MODULE_LOADING": "EAGER"}
    assert "CUDA_DISABLE_JIT" not in seen
    assert "as in the report: CUDA_DISABLE_JIT unset, CUDA_MODULE_LOADING=EAGER\n" in outcome.stderr
    assert differences(outcome) == [
        "TORCH_CUDA_ARCH_LIST is unset, because its value there has unusual characters",
        f"{OTHER_VARIABLES}CUDA_LOG_FILE, PYTHONPATH",
    ]


def test_the_rest_of_the_setting_is_compared(simulate, edited, probe):
    def elsewhere(report):
        report.update(rank=3, launcher="slurm")
        report["machine"]["system"] = "Another Linux 1"
        theirs = {"CUDA_LAUNCH_BLOCKING": "1", "CUDA_HOME": "/theirs", "CUDAARCHS": "80"}
        report["environment"] = dict(sorted((report["environment"] | theirs).items()))
        report["components"] = [
            {"name": "cublas", "version": "12.9.1", "path": "/theirs/libcublas.so.12"},
            {"name": "cudart", "version": "12.9", "path": str(probe)},
            {"name": "cudnn", "version": None, "path": "/theirs/libcudnn.so"},
            {"name": "ptxjitcompiler", "version": "595.45.04", "path": "/theirs/libnvidia-ptxjitcompiler.so.1"},
        ]

    ours = {"CUDA_HOME": "/ours", "CUDAARCHS": "80", "FORCE_CUDA": "1"}
    system, *rest = differences(simulate("--like", *edited(elsewhere), local=595, env=ours))
    assert system.startswith("its system was Another Linux 1, and this one is ")
    assert rest == [
        "it was rank 3 of a job, so the command may need its launcher (slurm)",
        f"{OTHER_VARIABLES}CUDA_HOME, CUDA_LAUNCH_BLOCKING, FORCE_CUDA",
        "CUDA libraries that it loaded, and that are not at the same paths here: cublas 12.9.1, cudnn",
    ]


def test_a_long_list_of_differences_is_cut(simulate, edited):
    crowded = edited(lambda report: report["environment"].update({f"CUDA_{i:03}": "1" for i in range(500)}))
    (line,) = differences(simulate("--like", *crowded, local=595))
    assert line.endswith("CUDA_014, CUDA_015 and more")


@pytest.mark.parametrize(
    ("images", "gpus", "driver", "variables"),
    [("sm_80", "8.6,8.7", 575, {}), ("compute_80", "8.6", 595, {"CUDA_DISABLE_PTX_JIT": "1"})],
)
def test_the_markdown_report_ends_with_a_command_that_reproduces(failure, user, images, gpus, driver, variables):
    (_, module), first, report = failure(images, gpus, driver, variables)
    *_, command, fence = run([KIMGSHIM, "report", "--show-names", report]).stdout.splitlines()
    assert fence == "```"
    command = command.replace("'***'", shlex.quote(str(module)))
    again = run(["sh", "-c", command], {**user, "PATH": f"{KIMGSHIM.parent}:{user['PATH']}"})
    assert (again.stdout, again.message.headline) == (first.stdout, first.message.headline)


@pytest.mark.parametrize(
    ("version", "cuda", "difference"),
    [
        ("550.54.15", "12.4", "its driver was 550.54.15 (CUDA 12.4), and this one is 575.57.08"),
        ("580.95.05", "13.0", "its driver was 580.95.05 (CUDA 13.0), and this one is 590.48.01"),
        ("595.10.01", "13.2", "its driver was 595.10.01 (CUDA 13.2), and this one is 595.45.04"),
        ("900.1", "19.0", "its driver was 900.1 (CUDA 19.0), and this one is 595.45.04"),
        (None, "12.9", "its driver was of an unknown version (CUDA 12.9), and this one is 575.57.08"),
    ],
)
def test_the_nearest_driver_stands_in(simulate, edited, version, cuda, difference):
    outcome = simulate("--like", *edited(lambda report: set_driver(report, version, cuda)))
    assert differences(outcome) == [difference]
    assert outcome.stdout.endswith(": 209\n")


def test_a_driver_that_keeps_the_verdict_wins_over_a_nearer_one(simulate, edited):
    def ptx_too_new_for_580(report):
        set_driver(report, "580.95.05", "13.0")
        report["findings"][0]["module"]["images"][0].update(kind="ptx", version="9.1")

    report, *_ = edited(ptx_too_new_for_580)
    assert differences(simulate("--like", report, "true")) == [
        "its driver was 580.95.05 (CUDA 13.0), and this one is 575.57.08"
    ]


def test_options_win_over_the_report_and_the_consequence_is_named(simulate, failure):
    command, _, report = failure("sm_80", "8.7", 575)
    loads = "with this GPU and driver, the code that failed in kernel.fatbin should load"
    for option, difference in [
        ("--driver=595", "its driver was 575.57.08 (CUDA 12.9), and this one is 595.45.04"),
        ("--gpu=8.6", "its GPU 0 (sm_87) is GPU 0 (sm_86) here"),
    ]:
        outcome = simulate("--like", report, option, *command)
        assert (outcome.status, differences(outcome)) == (0, [difference, loads])


def test_a_jetson_that_is_missing_from_the_simulator(simulate, edited):
    def xavier(report):
        set_gpu(report, "sm_72")
        set_driver(report, None, "11.4")
        report["machine"].update(cpu="aarch64", jetson="Jetson AGX Xavier")

    outcome = simulate("--like", *edited(xavier))
    assert outcome.stdout == "CUDA 12.9\n7.0 Tesla V100-PCIE-16GB: 209\n"
    assert differences(outcome)[:4] == [
        "its GPU 0 (sm_72) is GPU 0 (sm_70) here",
        "its driver was of an unknown version (CUDA 11.4), and this one is 575.57.08",
        "its machine was aarch64 and this one is x86_64, so packages here are other builds",
        "its machine was a Jetson (Jetson AGX Xavier), whose driver is a separate build",
    ]


def test_of_too_many_gpus_the_failing_one_is_kept(simulate, edited):
    def ten(report):
        report["findings"][0]["device"]["index"] = 9
        report["devices"] = [{"index": i, "arch": "sm_80"} for i in range(9)] + [report["findings"][0]["device"]]

    report, probe, _ = edited(ten)
    outcome = simulate("--like", report, probe)
    assert [line.split()[0] for line in outcome.stdout.splitlines()] == ["CUDA", *["8.0"] * 7, "12.0"]
    assert differences(outcome) == [
        "it had 10 GPUs, and this run has 8",
        "its GPU 7 (sm_80) is left out here",
        "its GPU 8 (sm_80) is left out here",
        "its GPU 9 (sm_120) is GPU 7 (sm_120) here",
    ]


def test_a_library_that_is_absent_or_another_build(simulate, edited, probe, tmp_path):
    library = {"path": str(tmp_path / "libops.so"), "package": "ops", "version": "1.2", "build_id": "0123"}
    report, *_ = edited(lambda report: report["findings"][0]["library"].update(library))
    named = f"{tmp_path}/libops.so (ops 1.2)"
    absent = f"there is no {named} here, so the command needs the same build from elsewhere"
    assert differences(simulate("--like", report, "true")) == [absent]
    shutil.copy(probe, tmp_path / "libops.so")
    assert differences(simulate("--like", report, "true")) == [f"{named} is another build here"]


def test_a_gpus_name_stays_one_plain_name(simulate, edited):
    report, probe, _ = edited(lambda report: report["devices"][0].update(name="A,7.5:B\x1b[2J" + "x" * 500))
    outcome = simulate("--like", report, probe)
    assert outcome.stdout == "CUDA 13.2\n12.0 " + "A_7.5:B_[2J".ljust(63, "x") + "\n"


@pytest.mark.parametrize(
    ("change", "expected_error"),
    [
        (lambda report: set_gpu(report, "sm_150"), "the simulator cannot play sm_150"),
        (lambda report: report.update(devices=[], findings=[]), "names no GPU that can be simulated"),
        (lambda report: report.update(version=99), "version 99"),
    ],
)
def test_a_report_that_cannot_be_followed(simulate, edited, change, expected_error):
    outcome = simulate("--like", *edited(change))
    assert (outcome.status, outcome.stdout) == (125, "")
    assert expected_error in outcome.stderr
