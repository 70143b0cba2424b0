"""A package index on loopback, and Python environments that use it through pip or uv."""

import functools
import html
import io
import json
import re
import sys
import threading
import time
import venv
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from support.archives import digest, zipped
from support.images import fatbin, library
from support.paths import KIMGSHIM, part
from support.run import Outcome, run


def wheel(name: str, version: str, files: Mapping[str, bytes], requires: Sequence[str], tag: str) -> bytes:
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in requires)
    metadata += "".join(f"Provides-Extra: {name}\n" for name in set(re.findall(r"extra == '(.*?)'", metadata)))
    members = {
        **files,
        f"{info}/METADATA": f"{metadata}\nRequires-Dist: only-in-the-description==0\n".encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = "".join(f"{path},,\n" for path in [*members, f"{info}/RECORD"])
    return zipped({**members, f"{info}/RECORD": record.encode()})


class Index(ThreadingHTTPServer):
    """Serves while it is used as a context manager. `downloads` lists the files that were fetched."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.files: dict[str, bytes] = {}
        self.attributes: dict[str, str] = {}
        self.upload_times: dict[str, str] = {}
        self.downloads: list[str] = []
        self.token = ""  # "/TOKEN" if every path must start with it
        self.by_variant = False  # as on PyTorch's: /cu126/torch lists only the wheels with that label
        self.gives_hashes, self.gives_json = True, False
        self.before_download: Callable[[], object] = lambda: None
        self.during_download: Callable[[], object] = lambda: None
        self.seconds_per_download = 0.0

    def __enter__(self) -> "Index":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that is interrupted closes its connection early."""

    def publish(
        self,
        name: str,
        version: str,
        images: str = "",
        files: Mapping[str, bytes] | None = None,
        requires: Sequence[str] = (),
        tag: str = "py3-none-manylinux2014_x86_64",
        attributes: str = "",
    ) -> None:
        code = {f"{name}/libops.so": library(fatbin(images))} if images else {}
        file = f"{name}-{version}-{tag}.whl"
        self.files[file] = wheel(name, version, {f"{name}/__init__.py": b"", **code, **(files or {})}, requires, tag)
        self.attributes[file] = attributes

    def page(self, kind: str, project: str) -> bytes:
        names = [name for name in self.files if re.sub(r"[_.]+", "-", name.split("-")[0]).lower() == project]
        names = [name for name in names if not self.by_variant or f"+{kind}-" in name or "+" not in name]
        hashes = {name: {"sha256": digest(self.files[name])} if self.gives_hashes else {} for name in names}
        if self.gives_json and names:
            files: list[dict[str, Any]] = [
                {"filename": name, "url": f"{self.token}/files/{name}", "hashes": hashes[name]} for name in names
            ]
            files = [
                {**file, "upload-time": self.upload_times.get(file["filename"], "2020-06-01T00:00:00Z")}
                for file in files
            ]
            return json.dumps({"meta": {"api-version": "1.0"}, "name": project, "files": files}).encode()
        links = {
            name: html.escape(name) + "".join(f"#sha256={each}" for each in hashes[name].values()) for name in names
        }
        return "".join(
            f'<a href="{self.token}/files/{links[name]}" {self.attributes.get(name, "")}>{name}</a>\n' for name in names
        ).encode()


class Handler(BaseHTTPRequestHandler):
    server: Index

    def start_answer(self) -> bytes:
        path = unquote(self.path.split("?")[0])
        self.path = path.removeprefix(self.server.token) if path.startswith(self.server.token) else "/none/none"
        _, kind, name, *_ = self.path.split("/")
        body = self.server.files.get(name, b"") if kind == "files" else self.server.page(kind, name)
        if name.endswith(".whl.metadata"):
            with zipfile.ZipFile(io.BytesIO(self.server.files[name.removesuffix(".metadata")])) as file:
                body = file.read(next(member for member in file.namelist() if member.endswith("/METADATA")))
        page_type = "application/vnd.pypi.simple.v1+json" if self.server.gives_json else "text/html"
        if kind == "files":
            self.server.before_download()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/zip" if kind == "files" else page_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_HEAD(self) -> None:
        self.start_answer()

    def do_GET(self) -> None:
        body = self.start_answer()
        self.wfile.write(body[: len(body) // 2])
        if self.path.startswith("/files/"):
            self.server.downloads.append(Path(self.path).name)
            self.server.during_download()
            time.sleep(self.server.seconds_per_download)
        self.wfile.write(body[len(body) // 2 :])

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not logged."""


@dataclass
class Environment:
    """A virtual environment in `home`/env. One for uv has no pip."""

    home: Path
    installer: str
    url: str
    more: dict[str, str | Path] = field(default_factory=dict)

    def __post_init__(self) -> None:
        venv.create(self.home / "env", symlinks=True)
        self.scratch.mkdir()
        if self.installer == "pip":
            pip = find_spec("pip")
            assert pip
            assert pip.origin
            (self.site / "pip").symlink_to(Path(pip.origin).parent)

    @property
    def python(self) -> Path:
        return self.home / "env/bin/python"

    @property
    def scratch(self) -> Path:
        return self.home / "tmp"

    @functools.cached_property
    def site(self) -> Path:
        return self.home / f"env/lib/python3.{sys.version_info.minor}/site-packages"

    @property
    def variables(self) -> dict[str, str | Path]:
        return {
            "PATH": f"{KIMGSHIM.parent}:{part('uv')}/bin:/usr/bin:/bin",
            "VIRTUAL_ENV": self.home / "env",
            "TMPDIR": self.scratch,
            "XDG_CACHE_HOME": self.home / "cache",
            "PIP_INDEX_URL" if self.installer == "pip" else "UV_DEFAULT_INDEX": self.url,
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_FIND_LINKS": "",
            "PIP_EXTRA_INDEX_URL": "",
            "PIP_RETRIES": "0",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_HTTP_RETRIES": "0",
            "KIMGSHIM_TORCH_INDEX": self.url.removesuffix("/simple"),
            **self.more,
        }

    def kimgshim(self, *arguments: str | Path, **options: Any) -> Outcome:
        return run([KIMGSHIM, *arguments], self.variables, cwd=self.home, **{"input": "", **options})

    def shell(self, command: str) -> Outcome:
        return run(["sh", "-c", command], self.variables, cwd=self.home, input="")

    def install(self, arguments: str) -> None:
        outcome = self.shell(f"{'uv' if self.installer == 'uv' else self.python} {self.pip} install {arguments}")
        assert outcome.status == 0, outcome.stderr

    @property
    def pip(self) -> str:
        return "pip" if self.installer == "uv" else "-m pip"

    def contents(self) -> str:
        """The installed releases, as "a-1.0 b-2.0"."""
        return " ".join(sorted(path.stem for path in self.site.glob("*.dist-info")))
