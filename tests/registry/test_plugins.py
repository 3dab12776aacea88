import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import click
import numpy as np
import pydantic
import pytest

import memehub
from helpers import ROOT, Rude, Uniform, rows, run
from memehub import testing
from memehub.registry import components


def listed():
    return json.loads(run("plugins", "--json").stdout)


@pytest.mark.parametrize("name", ["clip_tfidf", "clip_zeroshot", "precedents", "clip_kernel"])
def test_our_experts_keep_the_contract(name):
    testing.check_expert(components.find("expert", name).cls)


@pytest.mark.parametrize("name", components.names("voter"))
def test_our_voters_keep_the_contract(name):
    testing.check_voter(components.find("voter", name).cls)


@pytest.mark.slow
def test_the_real_encoder_keeps_the_contract():
    testing.check_encoder(components.find("encoder", "clip").cls)


def test_the_contract_catches_state_that_is_not_saved():
    class Forgetful(Uniform):
        bias = 0

        def fit(self, memes, targets):
            self.bias = 1

        def predict_proba(self, memes):
            answer = super().predict_proba(memes)
            answer["tone"] += [0.2 * self.bias, -0.2 * self.bias]
            return answer

    with pytest.raises(AssertionError, match="saving and loading"):
        testing.check_expert(Forgetful)


def test_a_broken_plugin_leaves_the_rest_working(install, dataset, model):
    install("rotten", experts=[int])
    (broken,) = [item for item in listed() if item["kind"] == "broken"]
    assert broken["package"] == "rotten" and "pip uninstall rotten" in broken["remedy"]
    assert len(rows(run("classify", dataset, "--model", model))) == 48


def greeting(name="greet"):
    return click.Command(name, callback=lambda: click.echo("hello"), help="Say hello.")


def test_a_plugins_command_is_listed_and_run_unless_two_have_its_name(install):
    install("first", commands=[greeting()])
    assert "Say hello." in run("--help").stdout and run("greet").stdout == "hello\n"
    install("second", commands=[greeting()])
    assert "both first and second" in run("greet", "--loudly", code=4).stderr


@pytest.mark.parametrize(
    ("command", "cause"), [(print, "not a click command"), (greeting("train"), "own command")]
)
def test_a_broken_command_is_listed_and_leaves_its_plugins_experts(install, command, cause):
    install("halfway", commands=[command], experts=[Uniform])
    (broken,) = [item for item in listed() if item["kind"] == "broken"]
    assert broken["package"] == "halfway" and cause in broken["reason"]
    install("other", commands=[greeting()])
    run("greet")
    assert "uniform" in [item["name"] for item in listed()]
    assert sum(item["kind"] == "broken" for item in listed()) == 1


def test_options_may_be_numpys_numbers(dataset):
    numbers = {"seed": np.int64(3), "max_error": np.float64(0.2)}
    model = memehub.train(dataset, encoder="toy", experts=["clip_tfidf"], **numbers)
    assert (model.meta.options.seed, model.meta.options.max_error) == (3, 0.2)


def test_two_providers_of_one_name_are_both_named(install, dataset):
    install("rival", experts=[type("Rival", (Uniform,), {"name": "clip_tfidf"})])
    error = run("train", dataset, "--encoder", "toy", code=4).stderr
    assert "rival" in error and "memehub-clip-tfidf" in error


def test_an_unavailable_component_gives_its_remedy(install):
    class Needy(Uniform):
        @classmethod
        def unavailable(cls):
            return memehub.needs_modules("absent_module", remedy="fetch it")

    install(experts=[Needy])
    shown = run("plugins").stdout
    assert "needs absent_module" in shown and "For uniform: fetch it" in shown


def test_what_a_plugin_prints_stays_out_of_the_results(install, dataset):
    class Chatty(Uniform):
        def predict_proba(self, memes):
            print("hello")
            return super().predict_proba(memes)

    install(experts=[Chatty])
    run("train", dataset, "--encoder", "toy", "--experts", "uniform")
    assert len(rows(run("classify", dataset))) == 48


@pytest.mark.slow
def test_a_crashing_expert_is_blamed_and_left_out_unless_named(install, dataset):
    install(experts=[type("Crash", (Uniform,), {"fit": lambda *_: 1 / 0})])
    assert "without uniform" in run("train", dataset, "--encoder", "toy").stderr
    named = run("train", dataset, "--encoder", "toy", "--experts", "uniform", code=1)
    assert "the expert uniform failed" in named.stderr


@pytest.mark.slow
def test_the_example_plugin_installs_from_wheels_and_votes(dataset, tmp_path):
    for project in (ROOT, ROOT / "examples/word_counts"):
        build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", "dist", project]
        subprocess.run(build, check=True, timeout=300, env=os.environ | {"MEMEHUB_RELEASE": "1"})
    venv.create("env")
    python = tmp_path / "env/bin/python"
    wheels = list(Path("dist").glob("*.whl"))
    subprocess.run(
        [sys.executable, "-m", "uv", "pip", "install", "-p", python, *wheels],
        check=True,
        timeout=300,
    )

    def memehub_there(*arguments):
        return subprocess.check_output(
            [python, "-m", "memehub", *arguments], text=True, timeout=300
        )

    assert "word_counts" in memehub_there("train", dataset, "--tasks", "tone")
    assert memehub.load("memehub-model").scores.tasks["tone"].weights == {"word_counts": 1}
    tone = json.loads(memehub_there("classify", dataset).splitlines()[3])["tasks"]["tone"]
    assert tone["label"] == "rude" and list(tone["experts"]) == ["word_counts"]


class Remote(Uniform):
    class Settings(memehub.Settings):
        url: memehub.Local[str] | None = ""
        key: memehub.Secret = pydantic.SecretStr("")
        mental_model: str = ""

    seen = []

    def predict_proba(self, memes):
        self.seen.append((self.settings.url, self.settings.key.get_secret_value()))
        return super().predict_proba(memes)


def test_local_settings_are_never_saved_loaded_or_shown(install, dataset):
    install(experts=[Remote])
    local = ["--set=uniform.url=private-host", "--set=uniform.key=private-key"]
    options = ["--encoder", "toy", "--experts", "uniform", "--set=uniform.mental_model=."]
    said = run("train", dataset, *options, *local).output
    saved = b"".join(path.read_bytes() for path in Path("memehub-model").rglob("*.*"))
    assert b"private" not in saved and "private" not in said
    meta = json.loads(Path("memehub-model/meta.json").read_text())
    assert meta["options"]["experts"][0]["settings"] == {"mental_model": "."}
    meta["options"]["experts"][0]["settings"]["url"] = "planted"
    Path("memehub-model/meta.json").write_text(json.dumps(meta))
    run("classify", dataset)
    assert Remote.seen[-1] == ("", "")
    run("classify", dataset, *local)
    assert Remote.seen[-1] == ("private-host", "private-key")
    assert "private" not in run("classify", dataset, '--set=uniform.key=["private"]', code=2).stderr


def test_the_contract_covers_secrets_abstaining_untrained_experts_and_rules():
    class Leaky(Remote):
        def fit(self, memes, targets):
            self.learned = {"url": self.settings.url}

    class Mute(Uniform):
        def predict_proba(self, memes):
            return dict(memehub.Answer(self.tasks, len(memes)))

    class Inventive(memehub.Rule):
        def apply(self, memes, decisions):
            return [memehub.Ruling({"tone": "odd"})] * len(memes)

    testing.check_expert(Rude)
    testing.check_rule(components.find("rule", "review_words").cls)
    with pytest.raises(AssertionError, match="local setting"):
        testing.check_expert(Leaky, url="private-host")
    with pytest.raises(AssertionError, match="NaN without"):
        testing.check_expert(Mute)
    with pytest.raises(AssertionError, match="not a label"):
        testing.check_rule(Inventive)


def test_everything_that_is_missing_is_reported_at_once_before_any_work(
    install, dataset, monkeypatch
):
    class Large(Uniform):
        class Settings(memehub.Settings):
            model: memehub.Pretrained = "someone/large"

    class Needy(Uniform):
        name = "needy"

        def check(self):
            raise memehub.MissingComponentError("needy has no server")

    install(experts=[Large, Needy])
    monkeypatch.setattr(memehub.Download, "ask_size", lambda self: 4_400_000_000)
    monkeypatch.setattr(memehub.Download, "fetch", lambda self: pytest.fail("it downloaded"))
    options = ["--encoder", "toy", "--experts", "uniform,needy,absent", "--reader", "blind"]
    said = run("train", dataset, *options, code=4).stderr
    assert all(x in said for x in ("'blind'", "'absent'", "no server", "someone/large (4.4 GB)"))
