import base64
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from helpers import QUICK, Rude, Uniform, labelled_folder, picture, rows, run, wait_for, write_files
from memehub import limits

RED = picture(0, 500)
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n' + RED


@pytest.fixture
def client(serve, sure_model):
    return serve(sure_model)


def upload(client, content=RED, **options):
    return client.post("v1/classify", files={"files": ("a.png", content)}, **options)


def image_part(url):
    return {"type": "image_url", "image_url": {"url": url}}


def data_url(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def connect(client, sent):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    connection.sendall(sent)
    return connection


def test_uploads_give_the_command_lines_rows(client, sure_model):
    files = {"a.png": RED, "b.png": b"broken"}
    write_files(".", files)
    expected = rows(run("classify", *files, "--model", sure_model, "--reader", "silent", code=3))
    answer = client.post("v1/classify", files=[("files", file) for file in files.items()])
    assert answer.json() == expected


def test_a_caption_is_added_and_a_decision_explained(client):
    fields = {"text": "look", "caption": "go away you fool", "explain": "true"}
    (row,) = upload(client, data=fields).json()
    assert row["text"] == "look\ngo away you fool"
    assert '"rude"' in row["tasks"]["tone"]["explanation"]["message"]
    assert "explanation" in upload(client, params={"explain": 1}).json()[0]["tasks"]["tone"]
    assert "explanation" not in upload(client).json()[0]["tasks"]["tone"]
    metrics = client.get("metrics").text
    assert 'memehub_labels_total{label="rude",task="tone"}' in metrics
    assert f'memehub_model_info{{model="{row["model"]}"}}' in metrics


def test_the_openai_client_works(client):
    import openai

    official = openai.OpenAI(base_url=f"{client.base_url}v1", api_key="unused", max_retries=0)

    def moderate(text):
        parts = [image_part(data_url(RED)), {"type": "text", "text": text}]
        return official.moderations.create(input=parts, model="omni-moderation-latest")

    rude, kind = moderate("go away you fool"), moderate("have a lovely day")
    assert rude.results[0].flagged and rude.results[0].categories.rude
    assert not kind.results[0].flagged and kind.results[0].category_scores.rude < 0.5
    assert rude.model == client.get("health").json()["model"]
    for refused, cause in (
        ([image_part(f"{client.base_url}health")], "data URLs"),
        ("hi", "image"),
    ):
        with pytest.raises(openai.BadRequestError, match=cause):
            official.moderations.create(input=refused)


def test_flagging_asks_for_a_benign_label(serve, model):
    answer = serve(model).post("v1/moderations", json={"input": data_url(RED)})
    assert answer.status_code == 400 and "--benign" in answer.text


def test_bad_requests_get_a_cause_and_are_counted(client):
    one, long = {"files": ("a.png", RED)}, "a" * (limits.TEXT_CHARACTERS + 1)
    cases = [
        ("classify", {"json": {}}, 415, "multipart"),
        ("classify", {"content": b"x", "headers": MULTIPART}, 400, "well-formed"),
        ("classify", {"content": PART, "headers": MULTIPART}, 400, "closing boundary"),
        ("classify", {"files": one, "data": {"captoin": "x"}}, 400, "no field 'captoin'"),
        ("classify", {"files": one, "params": {"verbose": 1}}, 400, "verbose"),
        ("classify", {"files": one, "data": {"text": long}}, 413, "characters"),
        ("classify", {"files": [("files", ("a.png", RED))] * 33}, 413, "32 images"),
        ("classify", {"content": b"x" * (limits.REQUEST_BYTES + 1)}, 413, "MiB"),
        ("moderations", {"content": (b" " * limits.MIB for _ in range(33))}, 413, "MiB"),
        ("moderations", {"content": b"[" * 100_000}, 400, "JSON"),
        ("moderations", {"json": {"input": data_url(RED), "user": 1}}, 400, "no field 'user'"),
        (
            "moderations",
            {"json": {"input": [data_url(RED), {"type": "text", "text": long}]}},
            413,
            "characters",
        ),
        (
            "moderations",
            {"json": {"input": [image_part("data:image/png;base64,é")]}},
            400,
            "base64",
        ),
        ("moderations", {"json": {"input": data_url(b"hi")}}, 400, "not an image"),
        ("decisions", {"files": one}, 404, "Not Found"),
    ]
    for path, request, status, cause in cases:
        answer = client.post(f"v1/{path}", **request)
        assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True), (
            cause
        )
    assert 'path="/v1/classify",status="413"} 3' in client.get("metrics").text


def test_other_sites_may_link_to_the_docs_and_do_nothing_else(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert client.get("docs", headers=link).status_code == 200
    assert client.get("docs", headers=link | {"Sec-Fetch-Mode": "cors"}).status_code == 403
    for headers in ({"Origin": "http://site.example"}, {"Host": "site.example"}, link):
        assert upload(client, headers=headers).status_code == 403


def test_a_token_is_required_off_loopback_and_then_checked(serve, sure_model):
    assert "MEMEHUB_TOKEN" in run("serve", "--host", "0.0.0.0", code=2).stderr
    client = serve(sure_model, "secret")
    assert upload(client, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert upload(client, headers={"Authorization": "Bearer secret"}).status_code == 200
    assert client.get("metrics").status_code == 401 and client.get("health").is_success


def test_waiting_requests_are_batched_and_overload_is_refused(
    serve, sure_model, cold_cache, tmp_path
):
    client = serve(sure_model, capacity=4)
    with ThreadPoolExecutor(4) as clients:
        with client.deployment.engine:
            answers = [clients.submit(upload, client) for _ in range(4)]
            wait_for(lambda: "memehub_queue_memes 4" in client.get("metrics").text)
            refused = upload(client)
            assert refused.status_code == 429 and refused.headers["Retry-After"]
            assert (client.get("ready").status_code, client.get("health").status_code) == (503, 200)
        assert [answer.result(60).status_code for answer in answers] == [200] * 4
    assert "memehub_batch_memes_count 1.0" in client.get("metrics").text
    assert {path.suffix for path in tmp_path.iterdir()} == {".toml"}  # and so no cache


def test_stalled_clients_hold_up_nobody_and_are_cut_off(client, monkeypatch):
    stalled = (
        "POST /v1/classify HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {limits.REQUEST_BYTES}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
    ).encode()
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(connect(client, stalled))
        wait_for(lambda: "memehub_held_bytes 100.0" in client.get("metrics").text)
        assert upload(client).status_code == 200
    monkeypatch.setattr(limits, "HEADER_SECONDS", 0.5)
    monkeypatch.setattr(limits, "PAUSE_SECONDS", 0.2)
    with connect(client, stalled) as body, connect(client, stalled[:40]) as headers:
        assert b" 408 " in body.recv(1000) and headers.recv(1000) == b""


def test_what_nobody_judged_is_null_and_never_flagged(serve, install):
    import jsonschema

    install(experts=[Rude])
    Path("policy.toml").write_text(
        '[rule]\nbenign = "ok"\nhostile = ["insult"]\n[rule.labels]\n'
        'ok = "a kind meme"\ninsult = "an insult"\nspam = "a red picture"\n'
    )
    client = serve("policy.toml", experts=["rude"])
    rows = [upload(client, data=fields).json()[0] for fields in ({}, {"caption": "you fool"})]
    found = [(x["tasks"]["rule"]["label"], x["tasks"]["rule"]["unjudged"]) for x in rows]
    assert found == [(None, ["insult", "spam"]), ("insult", ["spam"])]
    schema = client.get("openapi.json").json() | {"$ref": "#/components/schemas/Row"}
    for row in rows:
        jsonschema.validate(row, schema)
    assert upload(client, data={"explain": "true"}).is_success

    def moderate(*parts):
        return client.post("v1/moderations", json={"input": parts}).json()["results"][0]

    wordless, insult = moderate(data_url(RED)), moderate(data_url(RED), "you fool")
    assert not wordless["flagged"] and wordless["needs_review"]
    assert wordless["category_applied_input_types"] == {"insult": [], "spam": []}
    assert wordless["category_scores"] == {"insult": 0, "spam": 0}
    assert insult["flagged"] and insult["categories"] == {"insult": True, "spam": False}
    assert insult["category_applied_input_types"] == {"insult": ["image", "text"], "spam": []}


def test_memes_that_quick_experts_settle_do_not_wait_for_a_costly_one(serve, install):
    asked, free = threading.Event(), threading.Event()

    class Slow(Uniform):
        name, costly = "slow", True

        def predict_proba(self, memes):
            asked.set()
            assert free.wait(60)
            return super().predict_proba(memes)

    install(experts=[Slow])
    free.set()
    options = "--tasks tone --benign kind --max-accused 10% --experts slow -o model".split()
    run("train", labelled_folder("data", 150), *QUICK, *options)
    client = serve("model", capacity=4)
    asked.clear()
    free.clear()

    def doubted():
        return upload(client, data={"text": "qqq"})

    with ThreadPoolExecutor(2) as clients:
        try:
            waiting = [clients.submit(doubted) for _ in range(2)]
            assert asked.wait(30)
            fields = {"text": "have a lovely day", "explain": "true"}
            assert not upload(client, data=fields).json()[0]["tasks"]["tone"]["needs_review"]
            wait_for(lambda: "memehub_queue_memes 2" in client.get("metrics").text)
            assert doubted().status_code == 429  # they may take only half of the queue
            assert not any(answer.done() for answer in waiting)
        finally:
            free.set()
        assert all("slow" in x.result(60).json()[0]["tasks"]["tone"]["experts"] for x in waiting)
