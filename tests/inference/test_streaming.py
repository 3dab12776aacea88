import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import psutil
import pytest
from pyarrow import parquet

import memehub
from helpers import ROOT, labelled_folder, picture, read_csv, rows, run, write_files, write_zip
from memehub.registry import components

MEMEHUB = [sys.executable, "-m", "memehub"]


@pytest.fixture
def judged(monkeypatch):
    """The ids that get classified. Setting `stop` presses Ctrl-C once that many have been."""
    cls = components.find("expert", "clip_tfidf").cls
    predict, ids = cls.predict_proba, type("Ids", (list,), {"stop": None})()

    def counting(self, memes):
        if len(ids) == ids.stop:
            ids.stop = None
            raise KeyboardInterrupt
        ids.extend(memes.ids())
        return predict(self, memes)

    monkeypatch.setattr(cls, "predict_proba", counting)
    return ids


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_stopped_run_goes_on_where_it_was(dataset, model, judged, name):
    judged.stop = 32
    run("classify", dataset, "--model", model, "-o", name, code=130)
    assert not Path(name).exists()
    with open(f"{name}.partial", "a") as journal:
        journal.write('{"id": "torn')
    run("classify", dataset, "--model", model, "-o", name)
    assert judged == [f"{n}.png" for n in range(48)]
    run("classify", dataset, "--model", model, "-o", f"whole-{name}")
    assert Path(name).read_bytes() == Path(f"whole-{name}").read_bytes()
    assert sorted(os.listdir()) == [name, f"whole-{name}"]


@pytest.mark.parametrize("change", ["picture", "option"])
def test_rows_are_not_kept_from_a_different_run(model, judged, change):
    command = ["classify", labelled_folder("in"), "--model", model, "-o", "out.jsonl"]
    judged.stop = 32
    run(*command, code=130)
    if change == "picture":
        write_files("in", {"images/10.png": picture(0, 999)})
    run(*command, *(["--voter", "average"] if change == "option" else []))
    assert judged[32] == {"picture": "10.png", "option": "0.png"}[change]


def test_python_users_can_resume_and_submit(dataset, model, judged):
    judged.stop = 32
    with pytest.raises(KeyboardInterrupt):
        memehub.classify(dataset, model, output="out.csv", submission="answers.csv")
    found = memehub.classify(dataset, model, output="out.csv", submission="answers.csv")
    assert judged == [row.id for row in found] == [row[0] for row in read_csv("answers.csv")[1:]]


def test_an_endless_stream_is_read_only_a_little_ahead(model):
    taken = []

    def endless():
        for number in itertools.count():
            taken.append(number)
            yield memehub.Meme.from_bytes(picture(0, number), f"{number}.png", text="hello")

    found = memehub.Classifier(memehub.load(model)).classify(endless())
    assert [row.source for row in itertools.islice(found, 20)] == [f"{n}.png" for n in range(20)]
    assert len(taken) == 32


def test_a_stream_gets_a_batchs_rows_before_it_is_asked_for_more(model):
    def dropped():
        for number in range(16):
            yield memehub.Meme.from_bytes(picture(0, number), f"{number}.png", text="hello")
        raise ConnectionError

    found = []
    with pytest.raises(ConnectionError):
        found.extend(memehub.Classifier(memehub.load(model)).classify(dropped()))
    assert [row.source for row in found] == [f"{n}.png" for n in range(16)]


def test_urls_are_read_and_written(dataset, model):
    store = fsspec.filesystem("memory")
    store.put(str(dataset), "/bucket/memes", recursive=True)
    run("classify", "memory://bucket/memes", "--model", model, "-o", "memory://bucket/out.parquet")
    found = parquet.read_table(store.open("/bucket/out.parquet")).to_pylist()
    expected = rows(run("classify", dataset, "--model", model))
    assert [row["tone"] for row in found] == [row["tasks"]["tone"]["label"] for row in expected]


@pytest.fixture(scope="module")
def real_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real") / "model"
    memehub.train(ROOT / "examples/labels.csv").save(folder)
    return folder


@pytest.mark.slow
def test_a_cached_run_loads_no_model_weights(real_model):
    script = (
        "import sys, memehub; assert len(memehub.classify(*sys.argv[1:])) == 16\n"
        "print([name for name in ('torch', 'onnxruntime') if name in sys.modules])"
    )
    command = [sys.executable, "-c", script, ROOT / "examples/memes", real_model]
    assert subprocess.check_output(command, text=True, timeout=300).strip() == "[]"


@pytest.mark.slow
def test_ray_stays_on_loopback_and_outlives_a_worker(real_model):
    examples = [path.read_bytes() for path in sorted((ROOT / "examples/memes").iterdir())]
    files = {f"{n}.png": examples[n % 16] for n in range(3000)} | {"7.png": b"broken"}
    command = ["classify", write_zip("in.zip", files), "--model", str(real_model)]
    expected = rows(run(*command, code=3))
    ray = [*MEMEHUB, *command, "--engine", "ray", "--workers", "1"]
    with subprocess.Popen(ray, stdout=subprocess.PIPE) as driver:
        lines = [driver.stdout.readline()]
        family = psutil.Process(driver.pid).children(recursive=True)
        sockets = [s for member in family for s in member.net_connections()]
        (worker,) = [member for member in family if "_Worker" in " ".join(member.cmdline())]
        worker.kill()
        lines += driver.stdout
    assert driver.returncode == 3
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} == {"127.0.0.1"}

    def decided(row):
        return row["id"], row.get("error") or row["tasks"]["tone"]["label"]

    assert [decided(json.loads(line)) for line in lines] == list(map(decided, expected))
