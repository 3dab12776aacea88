import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import click
import httpx
import pytest

import memehub
from helpers import ROOT, csv_bytes, read_csv, wait_for, write_zip

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = r"(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)^```$"
LOCAL = r"http://127\.0\.0\.1:\d+"
PORTS = {"serve": 8000, "review": 8001}


def test_the_command_reference_is_current():
    script = runpy.run_path(ROOT / "docs/make_commands.py")
    current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert current, "run: python docs/make_commands.py"


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("[!.]*/*.md"), *ROOT.glob("plugins/*/README.md")]
    broken = []
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            text = target.read_text(encoding="utf-8") if anchor and target.is_file() else ""
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {link}")
    assert not broken


class User:
    """Types a page's commands. Each server gets a free port, in place of the one on the page."""

    def __init__(self, capsys, servers):
        self.capsys, self.servers, self.addresses, self.names = capsys, servers, {}, {}

    def here(self, text):
        return re.sub(LOCAL, lambda found: self.addresses[found[0]], text)

    def python(self, code):
        exec(self.here(code), self.names)

    def shell(self, line):
        program, *arguments = shlex.split(line.removeprefix("uv run "), comments=True)
        if program == "curl":
            return self.curl(*arguments)
        if arguments[0] in PORTS and "--export" not in arguments:
            return self.start(*arguments)
        (script,) = entry_points(group="console_scripts", name=program)
        with pytest.raises(SystemExit) as ending, mock.patch.object(sys.stdout, "isatty"):
            script.load()(arguments)
        printed = click.unstyle("".join(self.capsys.readouterr()))
        assert ending.value.code == 0, printed
        return printed

    def curl(self, *arguments):
        *options, url = arguments
        assert set(options[::2]) <= {"-F"} and re.match(LOCAL, url)
        form = [
            (name, (Path(value).name, Path(value[1:]).read_bytes()))
            if value.startswith("@")
            else (name, (None, value))
            for name, value in (field.split("=", 1) for field in options[1::2])
        ]
        with httpx.Client(timeout=120, trust_env=False) as client:
            reply = client.request("POST" if form else "GET", self.here(url), files=form or None)
        return reply.raise_for_status().text

    def start(self, command, *arguments):
        log = Path(f"{command}.log")
        options = ["--port=0", *["--no-open"] * (command == "review")]
        with log.open("w") as stream:
            line = [sys.executable, "-m", "memehub", command, *arguments, *options]
            server = self.servers.enter_context(subprocess.Popen(line, stderr=stream))
        self.servers.callback(server.terminate)

        def announced():
            assert server.poll() is None, log.read_text()
            return re.search(LOCAL, log.read_text())

        shown, address = f"http://127.0.0.1:{PORTS[command]}", wait_for(announced, 500)[0]
        self.addresses[shown] = address
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            if command == "review":
                accept_every_suggestion(client)
            else:
                wait_for(lambda: client.get("/ready").is_success)
        return log.read_text().replace(address, shown)


def accept_every_suggestion(page):
    visit = {"tab": "one", "reviewer": "Ann"}

    def after_reading():
        state = page.post("/api/state", json=visit).raise_for_status().json()
        return not state["unread"] and (state["meme"] or not state["undecided"]) and state

    while meme := wait_for(after_reading)["meme"]:
        labels = {task: x["label"] for task, x in meme["tasks"].items() if x["label"]}
        decision = {"seen": {meme["case"]: {}}, "labels": labels, "no_rule": not labels}
        page.post("/api/decide", json=visit | decision).raise_for_status()


def write_shared_task():
    """Stands in for a researcher's task.zip and gold.csv."""
    names = {"friendly": "not hateful", "hostile": "hateful"}
    memes = [(Path("examples", x), tone) for x, tone in read_csv("examples/labels.csv")[1:]]
    files = {}
    for split, own in {"train": memes[:8], "dev": memes[8:12], "test": memes[12:]}.items():
        table = [("id", "label"), *((path.stem, names[tone]) for path, tone in own)]
        files |= {f"{split}/{path.name}": path.read_bytes() for path, _ in own}
        if split == "test":
            Path("gold.csv").write_bytes(csv_bytes(table))
            table = [row[:1] for row in table]
        files[f"{split}/{split}.csv"] = csv_bytes(table)
    write_zip(Path("task.zip"), files)


def blocks_to_run(page):
    """A comment above a block says why it cannot run here, or that its output would differ."""
    found = re.findall(BLOCK, page.read_text(encoding="utf-8"))
    for comment, _, _ in found:
        assert re.fullmatch(r"|not run: .+|output from other data", comment)
    return [
        (language, code, not comment)
        for comment, language, code in found
        if language in ("console", "sh", "python") and not comment.startswith("not run")
    ]


def plain(text):
    """Without spacing, or the scores, which differ a little between processors."""
    return "".join(re.sub(r"\d+(\.\d+)?%", "%", text).split())


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks_to_run, MANUAL)), ids=lambda page: page.name)
def test_the_manuals_examples_run_and_print_what_it_shows(page, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    shutil.copytree(ROOT / "examples", "examples")
    write_shared_task()
    with ExitStack() as servers:
        user = User(capsys, servers)
        for language, code, is_exact in blocks_to_run(page):
            if language == "python":
                user.python(code)
                continue
            for line in code.replace("\\\n", "").splitlines():
                if language == "sh" or line.startswith("$ "):
                    printed = user.shell(line.removeprefix("$ "))
                elif is_exact:
                    for part in line.split("…"):
                        assert plain(part) in plain(printed), f"{part}\nis not in\n{printed}"


def test_the_manual_shows_every_public_name():
    text = "".join(page.read_text(encoding="utf-8") for page in MANUAL)
    assert not [name for name in memehub.__all__ if not re.search(rf"\b{name}\b", text)]
