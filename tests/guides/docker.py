"""Stands for Docker: it saves, or runs under bubblewrap, the one image that the variable IMAGE describes."""

import argparse
import json
import os
import sys

image = json.loads(os.environ["IMAGE"])
if sys.argv[1] == "save":
    os.execvp("cat", ["cat", image["archive"]])

parser = argparse.ArgumentParser()
parser.add_argument("--rm", action="store_true")
parser.add_argument("--gpus")
parser.add_argument("--entrypoint")
parser.add_argument("-v", action="append", default=[])
parser.add_argument("-e", action="append", default=[])
parser.add_argument("image")
parser.add_argument("command", nargs=argparse.REMAINDER)
options = parser.parse_args(sys.argv[2:])

variables = dict(variable.split("=", 1) for variable in options.e)
if options.gpus:
    preloads = [variables.get("LD_PRELOAD"), image["gpu"]["LD_PRELOAD"]]
    variables |= image["gpu"] | {"LD_PRELOAD": ":".join(filter(None, preloads))}
mounts = [word for volume in options.v for word in ("--ro-bind", *volume.split(":")[:2])]
settings = [word for name, value in variables.items() for word in ("--setenv", name, value)]
command = [options.entrypoint, *options.command] if options.entrypoint else image["command"]
layout = ["--dev-bind", "/", "/", "--tmpfs", "/opt", "--ro-bind", image["venv"], "/opt/venv", "--chdir", image["app"]]
os.execvp("bwrap", ["bwrap", *layout, *mounts, "--setenv", "VIRTUAL_ENV", "/opt/venv", *settings, *command])
