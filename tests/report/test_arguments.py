"""What `kimgshim report` shows of a command and its variables. The reports here were saved without any masking."""

import json
import re
import shlex

import pytest

from support.paths import ROOT
from support.reports import example, merge, save

KEPT = [
    "python train.py --epochs 3 --lr=3e-4 --top-p 0.95 --seed -1 --fp16 --batchSize 8 --N 2 --steps 1000000000000",
    "/usr/bin/python3.14t -u -OO 'my runs/train.py' --local-rank=0",
    "python -m pkg.train --pin-memory --workers 4 --trust-remote-code --max-tokens 512",
    "python -um pkg",
    "python -mpkg",
    "python -- train.py --fast",
    "julia train.jl",
    "llama-server -ngl 99 -c 4096 -j8 - ...",
    "ray::Worker.train",
    "app --LR 0.1 --CUDA --use_FP16 --resnet50v2 --noTF32 --useDLACore=0 --8bit --maxAuxStreamsPerGPU 2",
    "app --pad-token-id 0 --eos_token_id=50256 --num_key_value_heads 8 --bypass-cache --n 1",
    "python -m pdb train.py",
    "/srv/job@2/bin/python train.py",
    "/srv/job@2/données/g++-app --n 1",
    "bash ./run.sh",
]

# Each ? stands for a hidden value.
HIDDEN = {
    "python train.py leak --data leak --name=leak leak.py": "python train.py ? --data ? --name=? ?",
    "app leak.py": "app ?",
    "app --name leak.sh": "app --name ?",
    "app --name=leak.sh": "app --name=?",
    "app me:leak@db/run.sh": "app ?",
    "python /env/bin/vllm leak --api-key leak leak --port 80": "python /env/bin/vllm ? --api-key ? ? --port 80",
    # Program text
    "python -c 'print(\"leak\")' leak.py": "python -c ? ?",
    "python -uc leak leak.py": "python -uc ? ?",
    "python -c --leak": "python -c ?",
    "python -cleak leak.py": "python -c? ?",
    "python - leak.py": "python - ?",
    "bash -c 'leak leak.sh' leak.sh": "bash -c ? ?",
    "bash -c -- 'login me leak; ./run.sh'": "bash -c -- ?",
    "bash -c -- 'leak;./run.sh'": "bash -c -- ?",
    "srun 'sshpass -p leak /bin/python' leak.py": "srun ? ?",
    "node -e leak": "node -e ?",
    # The values of an interpreter's or launcher's own options
    "python -X leak -W leak -Wleak train.py": "python -X ? -W ? -W? train.py",
    "python --check-hash-based-pycs leak train.py": "python --check-hash-based-pycs ? train.py",
    "torchrun --rdzv-id leak --master-addr=leak leak.py": "torchrun --rdzv-id ? --master-addr=? ?",
    "python -m cProfile -o leak leak.py leak.py": "python -m cProfile -o ? ? ?",
    "python -m pdb -c leak leak.py": "python -m pdb -c ? ?",
    "torchrun --new-flag leak.py leak.py": "torchrun --new-flag ? ?",
    "torchrun --no-python leak leak.py": "torchrun --no-python ? ?",
    "torchrun https://leak.example/leak.py": "torchrun ?",
    # Values that are joined to a name
    "app -Dleak=leak -k=leak -pleak": "app -D? -k=? -p?",
    "app leak=leak +db.leak=1 leak==": "app ? ? ?",
    "app '--name leak' --name:leak --x=--leak": "app ? ? --x=?",
    # Values that start with a dash
    "app --password -leak --password --leak --token --leak=1": "app --password ? --password ? --token ?",
    "app --name -leak --name --leak77777 --name --leak1x2y3z --name ---leak": "app --name ? --name ? --name ? --name ?",
    "app --LeaKq7Rw2Zx9Lm4T --hf_leakleakleakleak --api-key-prod --leak": "app ? ? --api-key-prod ?",
    "app --key-file=x '-----BEGIN leak'": "app --key-file=? ?",
    "app -- --leak -leak 3": "app -- ? ? 3",
    # Numbers
    "app --password 7777 --pin=7777 --otp 7777 7777 --n 1": "app --password ? --pin=? --otp ? ? --n 1",
    "app -p 7777 -p7777 -pin 7777 -passwd 7777 --sms-code 7777": "app -p ? -p? -pin ? -p? ? --sms-code ?",
    "app --dbpass 7777 --passwords 7777 --pin2=7777": "app --dbpass ? --passwords ? --pin2=?",
    "app --password-of-db 7777 --apitokenvalue 7777 --key 7777": "app --password-of-db ? --apitokenvalue ? --key ?",
    "app password 7777": "app ? ?",
    "app --card 7777123412341234 --to 10.77.77.1 --at [fd00::7777] 0x7777 1e7777": "app --card ? --to ? --at ? ? ?",
    # Process titles
    "'python train.py --name leak' leak": "python ?",
    "'worker:name=leak'": "worker ?",
    "app:leak@leak": "app ?",
    "'ray::Worker.run(leak)'": "ray::Worker.run ?",
    "[leak]": "?",
    "'redis://leak@leak'": "redis ?",
}


def shown_command(tmp_path, command, **changes):
    path = save(tmp_path, example(command=shlex.split(command), **changes))
    merged = merge("--json", path)
    assert not re.search("leak|7777", merge(path) + merged, re.IGNORECASE)
    assert json.loads(merge("--json", "--show-names", path))["command"] == json.loads(merged)["command"]
    path.write_text(merged)
    assert json.loads(merge("--json", path))["command"] == json.loads(merged)["command"]
    return json.loads(merged)["command"]


@pytest.mark.parametrize("command", KEPT)
def test_programs_scripts_options_and_numbers_are_shown(tmp_path, command):
    assert shown_command(tmp_path, command) == shlex.split(command)


@pytest.mark.parametrize("command", HIDDEN)
def test_every_other_argument_is_hidden(tmp_path, command):
    assert shown_command(tmp_path, command) == HIDDEN[command].replace("?", "***").split()


def test_a_space_in_the_programs_path_is_not_taken_for_a_title(tmp_path):
    program = "/opt/my tools/python3.13"
    assert shown_command(tmp_path, "'/opt/my tools/python' a.py", program=program) == ["/opt/my tools/python", "a.py"]
    assert shown_command(tmp_path, f"'{program} leak'", program=program) == [program, "***"]


def test_only_known_variables_and_numbers_are_shown(tmp_path):
    kept = {"CUDA_HOME": "/opt/cuda", "CUDA_VISIBLE_DEVICES": "0,1", "CUDA_LAUNCH_BLOCKING": "1", "CUDA_X": ""}
    hidden = {"CUDA_LICENCE": "leak", "CUDA_PIN": "7777"}
    path = save(tmp_path, example(environment=kept | hidden))
    assert not re.search("leak|7777", merge(path))
    assert json.loads(merge("--json", path))["environment"] == kept | dict.fromkeys(hidden, "***")
    assert "CUDA_LICENCE=***" in merge("--show-names", path)


@pytest.mark.parametrize("options", [[], ["--json"], ["--show-names"], ["--json", "--show-names"]])
def test_a_url_is_hidden_wherever_an_older_release_saved_it(tmp_path, options):
    url = "https://me:leak@example.org/q7Rw2Zx9leak/ops-1.0.tar.gz?sig=leak"
    report = example(environment={"CUDA_HOME": url}, program=url)
    report["findings"][0] |= {"fix": [f"pip install {url}"], "why": url, "loader": url}
    own_build = {"path": "/env/ops/k.so", "package": "ops", "installer": "pip", "built_locally": True, "source": url}
    report["findings"][0]["library"] |= own_build
    text = merge(*options, save(tmp_path, report))
    assert "leak" not in text
    assert "after filling in each *** in the URL: " in text
    assert " 'https://***@example.org/***/ops-1.0.tar.gz?sig=***'" in text


def test_the_documented_example_is_true_in_both_places_of_the_markdown(tmp_path):
    command, shown = re.findall(r"(?m)^python train\.py --epochs .*", (ROOT / "docs/reports.md").read_text())
    text = merge(save(tmp_path, example(command=shlex.split(command))))
    assert text.count(f" {shown}\n") == 2
    assert "Each `***` stands for a hidden value" in text
