"""Object storage, against moto's S3 server on loopback with made-up keys."""

import json
import os
import threading
import types

import numpy as np
import pytest
import s3fs
from moto import settings
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from helpers import picture, rows, run, write_zip

pytestmark = pytest.mark.slow


@pytest.fixture
def store(monkeypatch, tmp_path):
    """A bucket named memes. `sent` holds the size of each download."""
    moto, sent = DomainDispatcherApplication(create_backend_app), []

    def counting(request, respond):
        body = b"".join(moto(request, respond))
        if request["REQUEST_METHOD"] == "GET":
            sent.append(len(body))
        return [body]

    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "absent"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "absent"),
        "BOTO_CONFIG": str(tmp_path / "absent"),
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    files = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
    files.mkdir("memes")
    yield types.SimpleNamespace(files=files, sent=sent)
    monkeypatch.setattr(settings, "INITIAL_NO_AUTH_ACTION_COUNT", float("inf"))
    for path in files.find("memes"):
        files.rm_file(path)
    files.rmdir("memes")
    server.shutdown()


def test_a_folder_is_read_and_an_output_with_brackets_is_written(store, model):
    for n in range(3):
        store.files.pipe_file(f"memes/in [1]/{n}.png", picture(n, n))
    command = ["classify", "s3://memes/in [1]", "--model", model, "--reader", "silent"]
    run(*command, "-o", "s3://memes/out/rows[1].jsonl")
    assert store.files.find("memes/out") == ["memes/out/rows[1].jsonl"]
    written = map(json.loads, store.files.cat_file("memes/out/rows[1].jsonl").splitlines())
    assert [row["tasks"]["colour"]["label"] for row in written] == ["red", "green", "blue"]


def test_a_zip_in_another_order_is_not_fetched_many_times_over(store, model, cold_cache):
    random = np.random.default_rng(0)
    files = {f"{n}.png": picture(n % 3, n) + random.bytes(100_000) for n in random.permutation(40)}
    store.files.pipe_file("memes/in.zip", data := write_zip_bytes(files))
    found = rows(run("classify", "s3://memes/in.zip", "--model", model, "--reader", "silent"))
    assert [(row["id"], row["status"]) for row in found] == [(str(n), "ok") for n in range(40)]
    assert len(data) <= sum(store.sent) < 4 * len(data)


def write_zip_bytes(files):
    with open(write_zip("in.zip", files), "rb") as stream:
        return stream.read()


def test_a_mistyped_bucket_is_not_created(store, dataset, model):
    result = run("classify", dataset, "--model", model, "-o", "s3://mmes/out.jsonl", code=2)
    assert "no bucket named 'mmes'" in result.output
    assert store.files.ls("") == ["memes"]


def test_missing_credentials_are_named(store, dataset, model, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    for places in (["s3://memes/in"], [dataset, "-o", "s3://memes/out.jsonl"]):
        assert "credentials" in run("classify", *places, "--model", model, code=2).output


def test_wrong_credentials_give_a_message(store, model, monkeypatch):
    store.files.pipe_file("memes/in/0.png", picture(0, 0))
    monkeypatch.setattr(settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)
    result = run("classify", "s3://memes/in", "--model", model, code=2)
    assert "cannot reach s3://memes/in: PermissionError" in result.output
