"""Runs cells in a new IPython kernel, and prints what a notebook would show of each, as JSON.

usage: run_cells.py CELL...      (the kernel's own stderr is shown only with SHOW_STDERR set)
"""

import json
import os
import sys

from jupyter_client.manager import KernelManager

# ipykernel does not redirect its stderr if it sees this variable.
os.environ.pop("PYTEST_CURRENT_TEST", None)
manager = KernelManager(transport="ipc")
manager.start_kernel(extra_arguments=[f"--IPKernelApp.capture_fd_output={'SHOW_STDERR' in os.environ}"])
client = manager.client()
client.start_channels()
shown = []


def show(message):
    content = message["content"]
    if message["msg_type"] == "stream":
        shown[-1][content["name"]] += content["text"]
    if message["msg_type"] == "error":
        shown[-1]["error"] = content["evalue"]


try:
    client.wait_for_ready(timeout=120)
    for cell in sys.argv[1:]:
        shown.append({"stdout": "", "stderr": "", "error": ""})
        client.execute_interactive(cell, output_hook=show, timeout=240)
finally:
    manager.shutdown_kernel(now=True)
print(json.dumps(shown))
