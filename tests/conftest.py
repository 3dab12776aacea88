import os
import types

import pytest
from hypothesis import settings

import memehub
from helpers import Silent, labelled_folder, run
from memehub.testing import ToyEncoder

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def as_plugin(name, **kinds):
    module = types.ModuleType(name)
    for kind, classes in kinds.items():
        setattr(module, f"memehub_{kind}", memehub.hookimpl(_giving(classes)))
    return module


def _giving(classes):
    return lambda: classes


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    os.environ["MEMEHUB_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.setdefault("MEMEHUB_DEVICE", "cpu")
    memehub.register(as_plugin("toy", encoders=[ToyEncoder], readers=[Silent]))


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
    run("train", dataset, "-o", folder, "--encoder", "toy")
    return folder
