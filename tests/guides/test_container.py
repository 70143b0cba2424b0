"""The commands of docs/guides/container.md. tests/packaging runs the one for Kubernetes."""

import json
import re
import subprocess
import sys
from pathlib import Path

from support.archives import docker_image
from support.release import release
from support.run import clean_environment, gpu_environment, run

T4 = gpu_environment("7.5", 575, shim=False)


def on_host(environment, command, **more):
    """Runs a command on a host that has the tarball in /opt/kimgshim, and the environment as my-image."""
    home = environment.home
    files = {f"opt/venv/{path.relative_to(home / 'env')}": path for path in (home / "env").rglob("*")}
    layer = {name: path.read_bytes() for name, path in files.items() if path.is_file() and not path.is_symlink()}
    (home / "image.tar").write_bytes(docker_image([layer]))
    image = {"archive": f"{home}/image.tar", "venv": f"{home}/env", "app": str(home), "gpu": T4}
    image["command"] = ["/opt/venv/bin/python", "serve.py"]
    docker = f'docker() {{ "{sys.executable}" "{Path(__file__).with_name("docker.py")}" "$@"; }}\n'
    mounts = ["--tmpfs", "/opt", "--ro-bind", release("x86_64").tree, "/opt/kimgshim"]
    mounts += ["--ro-bind", home / "env", "/opt/venv"]
    env = environment.variables | {"IMAGE": json.dumps(image)} | more
    env["PATH"] = f"/opt/kimgshim/bin:{env['PATH']}"
    return run(["bwrap", "--dev-bind", "/", "/", *mounts, "sh", "-c", docker + command], env, input="")


def test_my_container_fails(commands, environment):
    saved, _, preloaded, plan = commands("container.md")
    (dockerfile,) = commands("container.md", "dockerfile")
    guard = re.sub(r"RUN --mount=\S+", "", dockerfile)
    assert "sm_75 (T4) with driver 575: fails in my_ops" in on_host(environment, saved).stdout
    assert on_host(environment, preloaded).message["library"].startswith("/opt/venv/")
    assert on_host(environment, guard).status == 1
    pin = on_host(environment, plan).stdout.split()[-1]
    assert pin == "my-ops==1.0"
    environment.install(pin)
    assert [on_host(environment, command).status for command in (guard, saved, preloaded)] == [0, 0, 0]


def test_my_service_fails(commands, environment):
    command = commands("container.md")[1]
    env = clean_environment() | T4 | {"LIVES_ON": "1"}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([environment.python, "serve.py"], env=env, cwd=environment.home, **streams) as service:
        assert service.stdout.readline() == "209\n"
        # A shell that has the command among its arguments would be found by pgrep.
        environment.more |= T4
        outcome = run(["sh"], environment.variables, input=command)
    assert (outcome.status, "fails in my_ops" in outcome.stdout) == (1, True)
