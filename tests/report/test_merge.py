"""`kimgshim report`, on the checked-in version 1 report and on changed copies of it."""

import json
import os
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support.names import ENDLESS_NAMES
from support.paths import KIMGSHIM, ROOT
from support.reports import VERSION_1, example, merge, save
from support.run import run

GITHUB_LIMIT = 65536


def overview(text):
    return re.findall(r"^\d+\. (.*)", text, re.MULTILINE)


def with_finding(report, **changes):
    report["findings"][0] |= changes
    return report


def on_gpu(report, arch):
    finding = report["findings"][0]
    finding["device"]["arch"] = finding["target"]["arch"] = report["devices"][0]["arch"] = arch
    return report


def replace_strings(value, replace):
    """Changes every string that could hold any text."""
    fixed = {"format", "severity", "cause", "arch", "cuda", "kind", "suffix", "toolkit", "origin", "host", "home"}
    if isinstance(value, dict):
        kept = fixed | ({"version", "packing", "has_kernel"} if "kind" in value else set())
        return {name: item if name in kept else replace_strings(item, replace) for name, item in value.items()}
    if isinstance(value, list):
        return [replace_strings(item, replace) for item in value]
    return replace(value) if isinstance(value, str) else value


def facts_of(value, path=""):
    """Yields each value with its path, except "why" and "fix", which are text derived from the other values."""
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ("why", "fix"):
            yield from facts_of(item, f"{path}/{key}")


def outside_code(text):
    """What GitHub's parser leaves as prose, and the kinds of element that it finds."""
    command = ["cmark-gfm", "--to", "xml", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    tree = ElementTree.fromstring(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)
    elements = [(element.tag.split("}")[1], element.text or "") for element in tree.iter()]
    return "".join(text for tag, text in elements if tag not in ("code", "code_block")), {tag for tag, _ in elements}


def test_version_1_still_opens():
    # Reasons and advice are recomputed and may change, so they are masked here. tests/causes checks their wording.
    before, message, after = re.split(r"(?ms)^(error: .*?)(?=^```)", merge(VERSION_1))
    after = re.sub(r"(?m)^((?:sm|compute)_\d+ +)\S.*?( \(PTX ISA .*)?$", r"\1REASON\2", after)
    assert f"{before}MESSAGE\n{after}" == VERSION_1.with_suffix(".md").read_text()
    assert all(fact in message for fact in ("sm_87", "libtorch_cuda.so", "cudaLaunchKernel", "21751"))


def test_every_fact_of_version_1_is_still_read():
    saved = dict(facts_of(example()))
    assert len(saved) > 200
    assert saved.items() <= dict(facts_of(json.loads(merge("--json", "--show-names", VERSION_1)))).items()


def test_every_key_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/json.md").read_text()))
    keys = set(re.findall(r'"([a-z0-9_]+)":', merge("--json", VERSION_1)))
    assert len(keys) > 50
    assert keys - documented == set()


def test_a_changed_verdict_is_pointed_out(tmp_path):
    path = save(tmp_path, with_finding(on_gpu(example(), "sm_35"), why="stale", fix=["stale"]))
    text = merge(path)
    assert re.search(r"verdict now differs.*saved cause is `jetson`.*works out `gpu-too-old`", text)
    assert "stale" not in text
    (finding,) = json.loads(merge("--json", path))["findings"]
    assert (finding["saved_cause"], finding["cause"]) == ("jetson", "gpu-too-old")
    assert finding["why"] in text


def test_run_time_code_is_not_attributed_to_its_loader(tmp_path):
    text = merge(save(tmp_path, with_finding(example(), origin="run-time")))
    assert overview(text)[0].startswith("sm_87: error in run-time code loaded by `libtorch_cuda.so`")
    assert "verdict: " not in text


@pytest.mark.parametrize(
    ("gpus", "command"),
    [
        ("sm_87 sm_120", "simulate --gpu sm_87,sm_120 --driver 575.57.08 -- ~/env/bin/python train.py"),
        ("sm_87 sm_30", "simulate --gpu sm_87 --driver "),
        ("sm_120 sm_35", "simulate --gpu sm_120 --driver "),
        ("sm_87 " * 9, "simulate --gpu sm_87 --driver "),
        ("sm_53", "check --gpu sm_53 --driver 575.57.08 -- ~/env/lib/libtorch_cuda.so"),
    ],
)
def test_the_closing_command_asks_only_for_what_can_be_simulated(tmp_path, gpus, command):
    report = example(devices=[{"index": index, "arch": arch} for index, arch in enumerate(gpus.split())])
    assert merge(save(tmp_path, on_gpu(report, gpus.split()[0]))).splitlines()[-2].startswith(f"kimgshim {command}")


def test_keys_and_names_from_a_later_release_are_skipped(tmp_path):
    text = merge(save(tmp_path, with_finding(example(weather="fine"), cause="moon-phase", colour=[1])))
    assert "The saved cause is not one that this release knows" in text
    assert overview(text) == overview(merge(VERSION_1))


def test_equal_findings_are_grouped_by_rank_and_host(tmp_path):
    for rank in range(8, 16):
        save(tmp_path / f"from-{rank // 4}", example(host=f"node{rank // 4}", pid=rank, rank=rank))
    for rank in (0, 2, 3):
        save(tmp_path, on_gpu(example(host="node0", pid=rank, rank=rank), "sm_35"))
    save(tmp_path, on_gpu(example(host="login", pid=1, rank=None), "sm_35"))
    save(tmp_path, with_finding(example(host="node0", pid=1, rank=1), severity="warning"))
    assert [line.split(" in `")[0] for line in overview(merge(tmp_path))] == [
        "ranks 8-15 on 2 hosts, sm_87: error",
        "ranks 0, 2-3 and 1 process without a rank on 2 hosts, sm_35: error",
        "rank 1, sm_87: warning",
    ]
    assert "node2, node3" in merge("--show-names", tmp_path)
    seen = json.loads(merge("--json", "--show-names", tmp_path))["findings"][0]["seen"]
    assert (seen["ranks"], seen["hosts"], seen["processes"]) == (list(range(8, 16)), ["node2", "node3"], 8)


def test_order_pids_and_hosts_do_not_change_the_text(tmp_path):
    def merge_shuffled(seed):
        generator = random.Random(seed)
        reports = [example(rank=None, command=["run", str(number)]) for number in range(6)]
        reports += [on_gpu(example(rank=None), arch) for arch in ("sm_30", "sm_35", "sm_37")]
        for report, pid in zip(reports, generator.sample(range(1000), len(reports)), strict=True):
            report |= {"host": f"box{seed}", "pid": pid}
        generator.shuffle(reports)
        paths = [save(tmp_path / str(seed), report) for report in reports]
        return merge(*paths), merge("--json", *paths)

    assert merge_shuffled(1) == merge_shuffled(2) == merge_shuffled(3)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_homes_and_hosts_are_hidden_everywhere(tmp_path, options):
    private = "/gpfs/u/zelda/a /scratch/zelda/b /home/quincy/c /net/rack9/d /net/rack8.example.org/e"
    report = replace_strings(example(host="rack9.example.org", home="/gpfs/u/zelda"), lambda _: private)
    report["command"] = ["/net/rack9/python", "/scratch/zelda/rack8.py", private]
    # The GPU name and the driver version come from the driver, so they never hold a private name.
    report["findings"][0]["device"]["name"], report["driver"]["version"] = "Orin", "575.57.08"
    save(tmp_path, report)
    save(tmp_path, report | {"host": "rack8.example.org"})
    assert not re.search("zelda|quincy|rack[89]|gpfs", merge(*options, tmp_path))
    assert "/gpfs/u/zelda/a" in merge(*options, "--show-names", tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "`odd` ``odd`` *odd* <b>odd</b> [odd](http://odd.example) @odd #1 | ~~odd~~ \\",
        "odd\n```\n# odd\n````\n</details>\r<odd>",
        "`" * 90 + "odd`",
        "`" * 300 + " odd",
        "\x1b[2Jodd\u202e\u2028odd \ufffdff",
    ],
    ids=["markup", "lines", "longer-than-a-span", "longer-than-a-fence", "controls"],
)
def test_names_stay_text(tmp_path, name):
    text = merge(save(tmp_path, replace_strings(example(), lambda _: name)))
    prose, kinds = outside_code(text)
    assert "odd" in text
    assert "odd" not in prose
    assert kinds == outside_code(merge(VERSION_1))[1]
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.mark.parametrize("filler", ["x", "`", "\x01", "\U0001f600", "'"])
@pytest.mark.parametrize("findings", [1, 60])
def test_the_text_fits_an_issue_whatever_is_saved(tmp_path, filler, findings):
    report = replace_strings(example(), lambda _: filler * (3000 // findings + 100))
    report["components"] *= 20
    report["affected"] *= 20
    report["environment"] = {f"CUDA_{number}": filler * 500 for number in range(50)}
    report["findings"] = [report["findings"][0] | {"error": number} for number in range(findings)]
    text = merge(save(tmp_path, report))
    assert len(text.encode()) <= GITHUB_LIMIT
    assert text.count("<details>") == text.count("</details>")
    assert "  fix: " in text
    assert "kimgshim simulate --gpu sm_87" in text.splitlines()[-2]
    assert findings == 1 or "more did not fit here" in text
    assert len(json.loads(merge("--json", tmp_path))["findings"]) == findings


def test_each_library_keeps_its_own_kernels(tmp_path):
    # Repeated kernel lists are cached up to a limit, and this test exceeds that limit.
    expected = {}
    for rank in range(150):
        lists = {f"/{rank}/a": ["k"], f"/{rank}/b": ["k", f"b{rank}"], f"/{rank}/c": [], f"/{rank}/d": [f"d{rank}]"]}
        affected = [{"path": path, "kernels": kernels} for path, kernels in lists.items()]
        save(tmp_path, with_finding(example(pid=rank, affected=affected), error=rank))
        expected |= lists
    assert {item["path"]: item["kernels"] for item in json.loads(merge("--json", tmp_path))["affected"]} == expected


def test_scattered_ranks_are_cut_short(tmp_path):
    for rank in range(0, 60, 2):
        save(tmp_path, example(pid=rank, rank=rank))
    assert overview(merge(tmp_path))[0].startswith(
        "ranks 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22 and 18 more on 1 host"
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n\r\n",
        lambda text: text.encode("utf-16"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
        lambda text: json.dumps(json.loads(text), sort_keys=True).encode(),
    ],
    ids=["mark", "crlf", "both", "utf-16", "utf-16-be", "laid-out-anew"],
)
def test_a_report_that_went_through_an_editor_reads_the_same(tmp_path, edit):
    path = save(tmp_path, example(command=["caf\xe9", "\U0001f600"]))
    expected = merge(path), merge("--json", path)
    path.write_bytes(edit(path.read_text()))
    assert (merge(path), merge("--json", path)) == expected
    path.rename(tmp_path / "saved as.json")
    assert merge(tmp_path) == expected[0]


@pytest.mark.parametrize(
    ("corrupt", "expected_error"),
    [
        (lambda text: "", "the file is empty"),
        (lambda text: text[:-40], "not valid JSON at line "),
        (lambda text: text + text, "not valid JSON at line "),
        (lambda text: "[" * 100000, "not valid JSON at line 1,"),
        (lambda text: text.replace('"kernels": [', '"kernels": [' + "[]," * 10**6, 1), "holds more than 2,000,000"),
        (
            lambda text: text.replace('"devices": [', '"devices": [' + "{}," * 256, 1),
            "damaged: devices has more than 256 items",
        ),
        (
            lambda text: text.replace('"findings": [', '"findings": [' + "{}," * 10000, 1),
            "damaged: findings has more than 10,000 items",
        ),
        (
            lambda text: json.dumps(json.loads(text) | {"environment": {f"V{n}": "1" for n in range(10001)}}),
            "damaged: environment has more than 10,000 items",
        ),
        (lambda text: "[]", 'not a saved report: its "format" is not "kimgshim-report"'),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2 is newer than this kimgshim"),
        (
            lambda text: text.replace('"sm": 50', '"sm": "50"'),
            "damaged: findings[0].module.images[0].sm is not a whole",
        ),
        (lambda text: text.replace('"target": {', '"aim": {'), "damaged: findings[0].target is missing"),
        (
            lambda text: text.replace('"kernels": [', '"kernels": [7,', 1),
            "damaged: affected[0].kernels[0] is not a string",
        ),
    ],
)
def test_a_corrupt_report_is_named_and_the_rest_are_merged(tmp_path, corrupt, expected_error):
    paths = [save(tmp_path, example(pid=rank, rank=rank)) for rank in range(3)]
    paths[1].write_text(corrupt(paths[1].read_text()))
    outcome = run([KIMGSHIM, "report", tmp_path])
    assert outcome.status == 2
    assert outcome.stderr.startswith(f"kimgshim: {paths[1]}: {expected_error}")
    assert outcome.stderr.count("\n") == 1
    assert overview(outcome.stdout)[0].startswith("ranks 0, 2 on 1 host")
    assert "Left out: 1 file that could not be read." in outcome.stdout


@pytest.mark.parametrize("name", ENDLESS_NAMES.values(), ids=ENDLESS_NAMES)
def test_a_name_that_demangles_without_end_stays_mangled(tmp_path, name):
    for changes in (
        {"kernel": {"mangled": name}},
        {"kernel": None, "symbol": name},
        {"kernel": None, "candidates": ["_Z1gv", name]},
        {"stack": [{"function": name}]},
    ):
        assert name[:90] in merge(save(tmp_path, with_finding(example(), **changes)))


def test_a_name_of_only_backticks_cannot_close_its_block(tmp_path):
    report = example(components=[{"name": "`" * 300, "version": "", "path": ""}])
    assert outside_code(merge(save(tmp_path, report))) == outside_code(merge(VERSION_1))


def test_a_newer_format_alone_gives_a_refusal_and_no_text(tmp_path):
    outcome = run([KIMGSHIM, "report", save(tmp_path, example(version=2, findings={"laid out": "anew"}))])
    assert (outcome.status, outcome.stdout) == (2, "")
    assert re.search(r"format version 2 is newer than .* which is 1; use a newer kimgshim\n$", outcome.stderr)


def test_a_directory_may_hold_other_things(tmp_path):
    path = save(tmp_path, example())
    (tmp_path / "config.json").write_text("{not ours")
    (tmp_path / ".kimgshim-a-1-1.draft").write_text("{")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "again.json").symlink_to(path)
    os.mkfifo(tmp_path / "pipe.json")
    assert merge(tmp_path, path, tmp_path) == merge(VERSION_1)


def test_standard_input_and_merged_reports_are_read(tmp_path):
    for rank in range(2):
        save(tmp_path, example(pid=rank, rank=rank))
    assert run([KIMGSHIM, "report", "-"], input=merge("--json", VERSION_1)).stdout == merge(VERSION_1)
    outcome = run([KIMGSHIM, "report", "-"], input=merge("--json", tmp_path))
    assert outcome.status == 0
    assert "merged before counts as one process" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ([], "no file or folder given"),
        (["--xml", "."], "unknown option --xml"),
        (["."], ".: no reports here"),
        (["gone\n.json"], "gone\\x0a.json: No such file or directory"),
        (["/dev/zero"], "/dev/zero: larger than 64 MiB"),
    ],
)
def test_nothing_to_read_is_an_error(tmp_path, arguments, expected_error):
    outcome = run([KIMGSHIM, "report", *arguments], cwd=tmp_path)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr.startswith(f"kimgshim: {expected_error}")
