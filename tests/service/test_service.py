import base64
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import openai
import pytest
import uvicorn

import memehub
from helpers import picture, rows, run, write_files
from memehub import limits
from memehub.service import app as service
from memehub.web import server

RED = picture(0, 500)


@contextmanager
def serving(model, token=None, capacity=64):
    classifier = memehub.Classifier(memehub.load(model), cache=False, reader="silent")
    listener, url = server.listen("127.0.0.1", 0, token)
    app = service.create_app(classifier, token, capacity)
    running = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    thread = threading.Thread(target=running.run, args=[[listener]])
    thread.start()
    try:
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
            client.classifier = classifier
            yield client
    finally:
        running.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def client(model):
    with serving(model) as own:
        yield own


def upload(client, data=RED, **options):
    return client.post("v1/classify", files={"files": ("a.png", data)}, **options)


def image_part(url):
    return {"type": "image_url", "image_url": {"url": url}}


def test_uploads_give_the_command_lines_rows(client, model):
    files = {"a.png": RED, "b.png": b"broken"}
    write_files(".", files)
    expected = rows(run("classify", *files, "--model", model, "--reader", "silent", code=3))
    assert (
        client.post("v1/classify", files=[("files", f) for f in files.items()]).json() == expected
    )


def test_the_openai_client_works(client):
    official = openai.OpenAI(base_url=f"{client.base_url}v1", api_key="unused", max_retries=0)
    url = f"data:image/png;base64,{base64.b64encode(RED).decode()}"
    parts = [image_part(url), {"type": "text", "text": "go away you fool"}]
    (result,) = official.moderations.create(input=parts).results
    assert result.flagged and result.categories.rude and result.category_scores.red > 0.5
    assert result.category_scores.hate is None
    for refused, cause in (
        ([image_part(f"{client.base_url}health")], "data URLs"),
        ("hi", "image"),
    ):
        with pytest.raises(openai.BadRequestError, match=cause):
            official.moderations.create(input=refused)


@pytest.mark.parametrize(
    ("path", "request_", "status"),
    [
        ("classify", {"json": {}}, 415),
        (
            "classify",
            {"content": b"x", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            400,
        ),
        ("classify", {"files": [("files", ("a.png", RED))] * 33}, 413),
        ("classify", {"content": b"x" * (limits.REQUEST_BYTES + 1)}, 413),
        ("moderations", {"content": (b" " * limits.MIB for _ in range(33))}, 413),
        ("moderations", {"content": b"[" * 100_000}, 400),
        ("moderations", {"json": {"input": [image_part("data:image/png;base64,é")]}}, 400),
        ("moderations", {"json": {"input": [image_part("data:image/png;base64,aGk=")]}}, 400),
    ],
    ids=range(8),
)
def test_bad_requests_get_a_cause(client, path, request_, status):
    response = client.post(f"v1/{path}", **request_)
    assert response.status_code == status and response.json()["error"]["message"]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://site.example"}, {"Host": "site.example"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_other_sites_are_refused(client, headers):
    assert upload(client, headers=headers).status_code == 403


def test_a_token_is_required_off_loopback_and_then_checked(model):
    assert "MEMEHUB_TOKEN" in run("serve", "--host", "0.0.0.0", code=2).stderr
    with serving(model, "secret") as client:
        assert upload(client, headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert upload(client, headers={"Authorization": "Bearer secret"}).status_code == 200
        assert client.get("metrics").status_code == 401 and client.get("health").is_success
        assert client.get("docs?token=secret", follow_redirects=True).is_success


def test_waiting_requests_are_batched_and_overload_is_refused(
    model, monkeypatch, cold_cache, tmp_path
):
    with serving(model, capacity=4) as client, ThreadPoolExecutor(4) as clients:
        go, sizes, ask = threading.Event(), [], client.classifier.ask

        def held(memes):
            sizes.append(len(memes))
            go.wait(30)
            return ask(memes)

        monkeypatch.setattr(client.classifier, "ask", held)
        answers = [clients.submit(upload, client) for _ in range(4)]
        while "memehub_queue_memes 4" not in client.get("metrics").text:
            time.sleep(0.02)
        refused = upload(client)
        go.set()
        assert refused.status_code == 429 and refused.headers["Retry-After"]
        assert [answer.result().status_code for answer in answers] == [200] * 4
        assert len(sizes) <= 2
    assert not (tmp_path / "cold").exists()


def test_documentation_needs_no_other_host(client):
    assert "/v1/moderations" in client.get("openapi.json").json()["paths"]
    assert "/v1/classify" in (page := client.get("docs").text) and "//" not in page
