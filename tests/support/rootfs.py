"""Minimal Debian root file systems, and running a command in one as a container would."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from support.paths import part


def debian_mirror() -> str:
    """The mirror that apt uses on this machine. Empty if it is not Debian, for debootstrap's own default."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return next(iter(subprocess.run(query, check=True, stdout=subprocess.PIPE, text=True).stdout.split()), "")


def _bootstrap(directory: Path, suite: str, packages: Sequence[str]) -> None:
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    command = [shutil.which("debootstrap") or "/usr/sbin/debootstrap", "--variant=minbase"]
    command += [f"--include={','.join(packages)}"] if packages else []
    command += [suite, str(directory), *filter(None, [debian_mirror()])]
    subprocess.run([*as_root, "rm", "-rf", "--one-file-system", directory], check=True)
    subprocess.run([*as_root, *command], check=True, stdout=subprocess.DEVNULL)


def rootfs(suite: str = "bookworm", packages: Sequence[str] = ()) -> Path:
    """That release with those extra packages, made once and kept beside the downloaded parts. Do not write to it."""
    name = f"rootfs-{suite}-{hashlib.sha256(repr(sorted(packages)).encode()).hexdigest()[:8]}"
    cache = part("pytools").parent
    with open(cache / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = cache / f".{name}.done"
        if not (done.exists() and (cache / name).is_dir()):
            done.unlink(missing_ok=True)
            _bootstrap(cache / name, suite, packages)
            done.touch()
    return cache / name


def inside(
    root: Path,
    command: Sequence[str | Path],
    mounts: Mapping[Path, str] | None = None,
    writable: Mapping[Path, str] | None = None,
    uid: int = 1000,
    env: Mapping[str, str] | None = None,
) -> list[str]:
    """A command line that runs `command` as pid 1 under `root`, without a network.

    Only the `writable` mounts can be written to. Mounts map our paths to the container's, which must be under /opt,
    under a new top-level directory, or already there.
    """
    line: list[str | Path] = ["bwrap", "--unshare-all", "--as-pid-1", "--die-with-parent", "--clearenv", "--chdir", "/"]
    line += ["--uid", str(uid), "--gid", str(uid), "--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys"]
    for entry in sorted(root.iterdir()):
        if entry.is_symlink():
            line += ["--symlink", os.readlink(entry), f"/{entry.name}"]
        elif entry.name not in ("proc", "dev", "sys", "opt"):
            line += ["--ro-bind", entry, f"/{entry.name}"]
    for option, table in (("--ro-bind", mounts), ("--bind", writable)):
        for ours, theirs in (table or {}).items():
            line += [option, ours, theirs]
    for name, value in {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", **(env or {})}.items():
        line += ["--setenv", name, value]
    return [str(word) for word in [*line, "--remount-ro", "/dev", "--remount-ro", "/", "--", *command]]
