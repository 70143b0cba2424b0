"""The manual is short, its links lead somewhere, and the README's sample is true."""

import re

from support.actions import preload
from support.frameworks import COMPARE
from support.paths import KIMGSHIM, ROOT, part
from support.run import gpu_environment
from support.terminal import on_terminal

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 17_000


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_readme_shows_what_is_printed():
    environment = part("pypi-torch-1.12")
    env = gpu_environment("8.6") | preload("no_deadline") | {"PATH": f"{KIMGSHIM.parent}:/usr/bin"}
    mount = ["/usr/bin/bwrap", "--dev-bind", "/", "/", "--bind", environment, "/srv"]
    screen = on_terminal([*mount, "/srv/bin/python", "-W", "ignore", "-c", COMPARE], env)
    sample = re.search(r"(?ms)^kimgshim\[4127\]:(.*?)^```", (ROOT / "README.md").read_text())[1]
    assert re.search(".*".join(map(re.escape, sample.split("  ...\n"))), screen, re.DOTALL), screen
