"""Each documented way to install, into a new environment. They need a package index."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.specifiers import SpecifierSet

from helpers import ROOT, labelled_folder

pytestmark = pytest.mark.system

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = [*SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(40))]
COMMAND = """
import click, memehub

@click.command()
def greet():
    click.echo("hello")

@memehub.hookimpl
def memehub_commands():
    return [greet]
"""
COMMAND_PROJECT = """
[project]
name = "greeting"
version = "1"
entry-points.memehub.greeting = "greeting"
"""


def call(*command, code=0, **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "PYTHONPATH")}
    done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def uv(*arguments, **variables):
    return call(sys.executable, "-m", "uv", *arguments, UV_PYTHON_DOWNLOADS="never", **variables)


def installed(folder, *requirements):
    """The `memehub` program of a new environment."""
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--python", folder / "env", *requirements)
    return folder / "env/bin/memehub"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("core", "plugins"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"
    call(*git, "init")
    call(*git, "add", ".")
    call(*git, "commit", "-m", "All")
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Core's, with the plugins' beside it."""
    folder = tmp_path_factory.mktemp("dist")
    uv(
        "build",
        "--directory",
        clone,
        "--wheel",
        "--all-packages",
        "-o",
        folder,
        MEMEHUB_RELEASE="1",
    )
    return next(folder.glob("memehub-*.whl"))


@pytest.mark.parametrize("python", [PYTHONS[0], PYTHONS[-1]])
@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28"]
)
def test_the_default_install_needs_no_compiler(wheel, tmp_path, platform, python):
    (tmp_path / "wanted.txt").write_text(f"memehub[cpu,web] @ {wheel.as_uri()}")
    where = "--python-platform", platform, "--python-version", python
    only_wheels = "--only-binary", ":all:", "--find-links", wheel.parent
    pins = uv("pip", "compile", "wanted.txt", *where, *only_wheels, MACOSX_DEPLOYMENT_TARGET="14.0")
    assert "onnxruntime==" in pins and "torch==" not in pins


def test_core_alone_runs_a_third_partys_expert_and_command(clone, tmp_path):
    (tmp_path / "greeting").mkdir()
    (tmp_path / "greeting/greeting.py").write_text(COMMAND)
    (tmp_path / "greeting/pyproject.toml").write_text(COMMAND_PROJECT)
    expert = shutil.copytree(ROOT / "examples/word_counts", tmp_path / "word_counts")
    core = f"memehub @ git+{clone.as_uri()}"
    memehub = installed(tmp_path, core, expert, tmp_path / "greeting")
    assert "sqlalchemy" not in uv("pip", "list", "--python", tmp_path / "env").lower()

    assert "greet" in call(memehub, "--help") and call(memehub, "greet") == "hello\n"
    data = labelled_folder(tmp_path / "data")
    call(memehub, "train", data)
    call(memehub, "classify", data, "-o", "rows.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert {tuple(row["tasks"]["tone"]["experts"]) for row in rows} == {("word_counts",)}
    assert "memehub[cpu,web] @ git+" in call(memehub, "review", ".", "--port", "0", code=4)


@pytest.mark.parametrize("origin", ["git", "wheels"])
def test_the_default_extras_work_wherever_they_came_from(clone, wheel, tmp_path, origin):
    if origin == "git":
        memehub = installed(tmp_path, f"memehub[cpu,web] @ git+{clone.as_uri()}")
    else:
        memehub = installed(tmp_path, "--find-links", wheel.parent, f"{wheel}[cpu,web]")
    ready = {x["name"] for x in json.loads(call(memehub, "plugins", "--json")) if x["available"]}
    assert ready >= {"rapidocr", "clip", "hate_text", "clip_kernel", "known", "decisions"}
    assert "Homophobia" in call(memehub, "classify", ROOT / "examples/memes/10.png")
    store = shutil.copy(ROOT / "tests/fixtures/format2/review.sqlite", tmp_path)
    assert "Copied" in call(memehub, "copy-decisions", store, "copy.sqlite")
    (package,) = tmp_path.glob("env/lib/*/site-packages/memehub_moderation")
    assert list(package.rglob("index.html")) and list(package.rglob("*.js"))
