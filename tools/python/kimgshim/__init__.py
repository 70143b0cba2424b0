"""Explains CUDA's "no kernel image" error in a Python that was started without the preload, such as a notebook's.

Import it before PyTorch or any other framework. In IPython, `%load_ext kimgshim` also helps after the framework.
"""

from __future__ import annotations

from typing import Any

from kimgshim import _notebook, _shim

__all__ = ["is_watching", "load_ipython_extension", "unload_ipython_extension"]


def is_watching() -> bool:
    """Whether the shim sees this process's calls to CUDA. False if the import came too late."""
    return _watcher.shim is not None


def load_ipython_extension(shell: Any) -> None:
    """Shows the cause and the fix below each cell that fails for want of GPU code."""
    _watcher.register(shell)


def unload_ipython_extension(shell: Any) -> None:
    """Stops watching cells. The shim cannot be unloaded, and prints to stderr from then on."""
    _watcher.unregister(shell)


def _start() -> _notebook.CellWatcher:
    watcher = _notebook.CellWatcher(_shim.start())
    shell = _notebook.running_shell()
    if shell is not None and watcher.shim is not None:
        watcher.register(shell)
    return watcher


# importlib.reload and IPython's autoreload run this file again in the same namespace.
if "_watcher" not in globals():
    _watcher = _start()
