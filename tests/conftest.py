import os
import shutil

import pytest
from hypothesis import settings

import memehub
from helpers import QUICK, TOY_EXPERTS, Silent, as_plugin, labelled_folder, run
from memehub.testing import ToyEncoder

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
LEFT_OUT = pytest.StashKey()


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    os.environ["MEMEHUB_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("MEMEHUB_DEVICE", "cpu")
    memehub.register(as_plugin("toy", encoders=[ToyEncoder], readers=[Silent]))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_deselected(items):
    items[0].config.stash.setdefault(LEFT_OUT, []).extend(items)


def pytest_terminal_summary(terminalreporter, config):
    left_out = config.stash.get(LEFT_OUT, [])
    if system := sum(bool(item.get_closest_marker("system")) for item in left_out):
        terminalreporter.write_line(
            f"Left out {system} tests that need a browser or a system package. "
            "docs/architecture.md lists those; then run: pytest -m system"
        )


@pytest.fixture
def browser():
    from selenium import webdriver

    driver = shutil.which("chromedriver")
    assert driver, "this test needs Chromium and its driver: apt install chromium chromium-driver"
    options = webdriver.ChromeOptions()
    for flag in (
        "headless=new",
        "disable-dev-shm-usage",
        "no-proxy-server",
        "window-size=1280,900",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as own:
        yield own


@pytest.fixture
def phone(browser):
    screen = {"width": 375, "height": 667, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    return browser


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEHUB_CACHE", str(tmp_path / "cold"))


@pytest.fixture
def install():
    """install(experts=[...]) registers a plugin for one test."""
    added = []

    def add(name="test-plugin", **kinds):
        added.append(as_plugin(name, **kinds))
        memehub.register(added[-1])

    yield add
    for plugin in added:
        memehub.unregister(plugin)


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return labelled_folder(tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="session")
def model(dataset, tmp_path_factory, _isolated):
    folder = tmp_path_factory.mktemp("trained") / "model"
    run("train", dataset, "-o", folder, "--encoder", "toy", "--experts", ",".join(TOY_EXPERTS))
    return folder


@pytest.fixture(scope="session")
def sure_model(tmp_path_factory, _isolated):
    """For "tone", with enough memes and wide enough limits to decide some alone."""
    folder = tmp_path_factory.mktemp("sure")
    options = [
        "--tasks",
        "tone",
        "--benign",
        "kind",
        "--max-accused",
        "10%",
        "-o",
        folder / "model",
    ]
    run("train", labelled_folder(folder / "data", 150), *QUICK, *options)
    return folder / "model"
