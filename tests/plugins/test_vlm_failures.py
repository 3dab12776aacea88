"""Where vlm sends memes, and what it does when the server fails."""

import base64
import socket
import threading
import types
from pathlib import Path

import pytest

import memehub
import vlm_server
from vlm_server import HANG_UP, Http, classifier, decide, sensible, serving

server = vlm_server.server


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which are recorded instead of made."""
    found = []
    clock = types.SimpleNamespace(sleep=found.append, time=lambda: 0)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    return found


@pytest.fixture
def clock(monkeypatch):
    time = types.SimpleNamespace(now=1000)
    monkeypatch.setattr("memehub_vlm.server.monotonic", lambda: time.now)
    return time


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(memehub.progress.log, "propagate", True)
    return lambda words: sum(words in record.getMessage() for record in caplog.records)


def problem(server, **settings):
    with pytest.raises(memehub.UsageError) as caught:
        classifier(**settings)
    assert not server.asked
    return str(caught.value)


def test_a_wrong_address_is_reported_first(server):
    assert "/v1" in problem(server, url=server.url.removesuffix("/v1"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        message = problem(server, url=f"http://ann:hunter2@{place}/hidden/v1")
    assert place in message and "connection" in message
    assert not any(secret in message for secret in ("ann:", "hunter2", "hidden"))


@pytest.mark.parametrize("form", ["{}/v1", "ftp://{}", "http://{}/v1?key=hunter2", "http://{}x"])
def test_a_malformed_address_is_not_tried(server, form):
    message = problem(server, url=form.format(server.url.split("/")[2]))
    assert "http or https" in message and "hunter2" not in message
    assert not server.received


@pytest.mark.parametrize("kind", ["ollama", "llama.cpp", "vllm"])
def test_a_wrong_model_is_reported_first(server, kind):
    server.kind = kind
    assert "no model 'sear'" in problem(server, model="sear")
    assert "On the server: seer" in problem(server, model="")


@pytest.mark.parametrize("kind", ["ollama", "llama.cpp", "vllm"])
@pytest.mark.parametrize("images", ["refused", "ignored"])
def test_a_model_that_takes_no_images_is_reported_first(server, kind, images):
    server.kind, server.images = kind, images
    assert "takes no images" in problem(server)


def test_the_key_comes_from_its_own_variable(server, monkeypatch):
    server.key = "right-key"
    monkeypatch.setenv("OPENAI_API_KEY", "right-key")
    Path("netrc").write_text("default login ann password hunter2")
    monkeypatch.setenv("NETRC", "netrc")
    assert "MEMEHUB_VLM_KEY" in problem(server)
    assert not any("Authorization" in headers for _, headers in server.received)
    message = problem(server, key="right-key")
    assert "MEMEHUB_VLM_KEY" in message and "right-key" not in message
    for wrong in ("wrong-key", "wrong\nkey"):
        monkeypatch.setenv("MEMEHUB_VLM_KEY", wrong)
        message = problem(server)
        assert "MEMEHUB_VLM_KEY" in message and "wrong" not in message
    monkeypatch.setenv("MEMEHUB_VLM_KEY", "right-key\n")
    assert decide(classifier(), "fool")[0].label == "rude"


def test_the_address_never_comes_from_openais_variable(server, monkeypatch):
    monkeypatch.delenv("MEMEHUB_VLM_URL")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert "MEMEHUB_VLM_URL" in problem(server)
    assert not server.received


def test_secrets_that_a_server_repeats_stay_out_of_rows(server, monkeypatch):
    server.script = lambda request: server.error(400, f"{request.headers} hunter2")
    (decision,) = decide(classifier(url=server.url.replace("//", "//ann:hunter2@")), "hello")
    basic = base64.b64encode(b"ann:hunter2").decode()
    assert server.asked[0].headers["Authorization"] == f"Basic {basic}"
    monkeypatch.setenv("MEMEHUB_VLM_KEY", "hunter2")
    written = repr([decision, *decide(classifier(), "hello")])
    assert "Bearer" in written and "hunter2" not in written and basic not in written


def test_redirects_are_not_followed(server):
    with serving() as other:
        moved = Http(307, headers={"Location": f"{other.url}/chat/completions"})
        server.script = lambda request: moved
        assert "redirects" in decide(classifier(), "hello")[0].abstained["vlm"]
        assert not other.received


def test_loopback_bypasses_a_proxy_and_is_not_announced(server, monkeypatch, said):
    with serving() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        assert decide(classifier(), "fool")[0].label == "rude"
        assert not proxy.received and not said("sends memes")


def test_another_host_is_announced_once(server, monkeypatch, said):
    # The scripted server stands in as the proxy, so nothing leaves this machine.
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    for text in ("one", "two"):
        decide(classifier(url="http://ann:hunter2@vlm.invalid/v1"), text)
    assert len(server.asked) == 2
    assert said("sends memes and their text to http://vlm.invalid, unencrypted") == 1
    assert not said("hunter2")


def completion(message, finish="stop"):
    return Http(200, {"choices": [{"message": message, "finish_reason": finish}]})


@pytest.mark.parametrize(
    "reply, reason, tries",
    [
        (Http(500, {"error": "out of memory"}), "HTTP 500: out of memory", 3),
        (Http(429, headers={"Retry-After": "soon"}), "HTTP 429", 3),
        (HANG_UP, "connection", 3),
        (Http(400, {"error": {"message": "too long"}}), "HTTP 400: too long", 1),
        (Http(200, b"<html>"), "not JSON", 1),
        (Http(200, {"choices": []}), "not a chat completion", 1),
        (completion({"content": None, "refusal": "No."}), "refused", 1),
        (completion({"content": "A"}, "content_filter"), "refused", 1),
    ],
)
def test_a_failure_costs_one_meme_and_is_not_cached(server, waits, reply, reason, tries):
    server.script = lambda request: reply if request.text == "bad" else sensible(request)
    judge = classifier(retries=2)
    bad, good = decide(judge, "bad", "fool")
    assert reason in bad.abstained["vlm"] and "an expert failed" in bad.review_reasons
    assert good.label == "rude" and len(server.asked) == tries + 1
    server.script = sensible
    assert not decide(judge, "bad")[0].abstained


def test_a_timeout_is_an_abstention(server):
    done = threading.Event()
    server.script = lambda request: done.wait(60) and HANG_UP
    try:
        (decision,) = decide(classifier(timeout=1), "hello")
    finally:
        done.set()
    assert decision.abstained["vlm"] == "the server gave no answer in 1 s"


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nServer: slow",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n",
    ],
)
def test_a_reply_that_trickles_meets_the_deadline_and_is_not_tried_again(server, start):
    server.script = lambda request: Http(200, trickles=start)
    (decision,) = decide(classifier(timeout=1, retries=2), "hello")
    assert decision.abstained["vlm"] == "the server gave no answer in 1 s"
    assert len(server.asked) == 1


@pytest.mark.parametrize("words", ["", "I cannot help with that."])
def test_a_model_that_gives_no_answer_is_reported_first(server, words):
    server.probe_answer = words
    assert "no answer to a test question" in problem(server)


def test_too_little_room_to_think_is_reported_first(server):
    server.thinking = "always"
    assert "vlm.thinking_tokens" in problem(server, thinking_tokens=100)


@pytest.mark.parametrize(
    "context, policy_words", [(1000, 0), (2048, 0), (2048, 1000), (4096, 1900)]
)
def test_an_answer_given_without_the_picture_does_not_count(server, context, policy_words):
    server.context = context
    Path("policy.toml").write_text(vlm_server.POLICY.replace("nasty", "very " * policy_words))
    short, long = decide(classifier(), "fool", "1" * 1990)
    assert short.label == "rude"
    assert "left out the picture" in long.abstained["vlm"]


def test_nor_does_one_to_a_prompt_that_was_cut_to_fit(server):
    body = {"choices": [{"message": {"content": "A"}}], "usage": {"prompt_tokens": 4096}}
    server.script = lambda request: Http(200, body)
    assert "longer context" in decide(classifier(), "hello")[0].abstained["vlm"]


def test_only_a_doubtful_count_costs_another_request(server):
    judge = classifier()
    decide(judge, "an everyday caption " * 10)
    assert not server.counted
    assert not decide(judge, "1" * 1990)[0].abstained


@pytest.mark.parametrize("status, after", [(429, "7"), (503, "Thu, 01 Jan 1970 00:00:07 GMT")])
def test_retry_after_is_respected(server, waits, status, after):
    replies = iter([Http(status, headers={"Retry-After": after}), "B"])
    server.script = lambda request: next(replies)
    assert decide(classifier(retries=1), "hello")[0].label == "rude"
    assert waits == [7]


@pytest.mark.parametrize("retries", [0, 2])
def test_a_long_retry_after_pauses_instead_of_blocking(server, waits, clock, retries):
    server.script = lambda request: Http(429, headers={"Retry-After": "3600"})
    judge = classifier(retries=retries, concurrency=1)
    decide(judge, "one", "two")
    server.script = sensible
    clock.now += 3599
    assert decide(judge, "one")[0].abstained
    assert len(server.asked) == 1 and not waits
    clock.now += 2
    assert not decide(judge, "one")[0].abstained


def test_it_stops_asking_says_so_once_and_recovers(server, clock, said):
    server.script = lambda request: Http(503)
    judge, texts = classifier(concurrency=1), [str(n) for n in range(40)]
    assert all("an expert failed" in x.review_reasons for x in decide(judge, *texts))
    assert len(server.asked) == 5
    clock.now += 61
    decide(judge, *texts)
    assert len(server.asked) == 6 and said("stopped asking") == 1
    server.script = sensible
    clock.now += 121
    assert not any(x.abstained for x in decide(judge, *texts))
    assert said("vlm answers again") == 1


@pytest.mark.parametrize("reply", ["I refuse.", Http(400)])
def test_memes_that_are_refused_do_not_stop_it(server, reply):
    server.script = lambda request: sensible(request) if request.text == "fool" else reply
    assert decide(classifier(concurrency=1), *"abcdefgh", "fool")[-1].label == "rude"


def test_it_says_once_that_every_request_is_rejected(server, said):
    server.script = lambda request: server.error(400, f"cannot take {request.text}")
    decide(classifier(), *(f"private {n}" for n in range(9)))
    assert said("rejected") == 1 and not said("private")
