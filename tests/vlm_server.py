"""A scripted OpenAI-compatible server on loopback, in the shapes of real ones."""

import base64
import io
import json
import math
import os
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

import memehub
from helpers import picture

MODEL = "seer"
HANG_UP = object()
POLICY = """
[tone]
benign = "kind"
hostile = ["rude"]
questions = ["Is it about cats?", "Does it insult someone?"]

[tone.labels]
kind = ["a friendly meme"]
rude = ["a meme that is nasty to someone"]
"""


@dataclass
class Http:
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def parts(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return json.loads(self.parts[-2]["text"].partition(": ")[2])

    @property
    def prompt(self):
        return self.parts[-1]["text"]

    @property
    def picture(self):
        if self.parts[0]["type"] != "image_url":
            return None
        data = self.parts[0]["image_url"]["url"].removeprefix("data:image/jpeg;base64,")
        return Image.open(io.BytesIO(base64.b64decode(data)))

    @property
    def is_probe(self):
        return "which colour fills" in self.prompt


def sensible(request):
    """Takes "fool" for an insult. A script gives token probabilities, words, or an `Http`."""
    rude = "fool" in request.text
    if "short sentence" in request.prompt:
        return "It calls someone a fool." if rude else "It is friendly."
    if "Question about" in request.prompt:
        yes = rude and "insult" in request.prompt
        return {"Yes": 0.9, "No": 0.1} if yes else {"No": 0.9, "Yes": 0.1}
    letters = dict(x[::-1] for x in re.findall(r"^([A-Z]+)\. ([^:\n]+)", request.prompt, re.M))
    if "rude" not in letters:
        return {"A": 0.9, "B": 0.1}
    return {letters["rude"]: 0.9 if rude else 0.1, letters["kind"]: 0.1 if rude else 0.9}


class ScriptedServer:
    """`kind` is ollama, old ollama, llama.cpp, vllm, old vllm or transformers."""

    def __init__(self, kind="ollama"):
        self.kind, self.script = kind, sensible
        self.key = None
        self.images = "seen"  # or "refused" or "ignored"
        self.thinking = None  # or "optional", "always" or "inline"
        self.received = []  # everything, as (path, headers)
        self.probes, self.asked = [], []
        self.url = ""

    def respond(self, path, headers, body):
        self.received.append((path, headers))
        if self.key and headers.get("Authorization") != f"Bearer {self.key}":
            return self.error(401, f"Invalid API Key: {headers.get('Authorization')}")
        if path.endswith("/v1/models"):
            names = [f"{MODEL}:latest", "other:7b"] if "ollama" in self.kind else [MODEL]
            return Http(200, {"object": "list", "data": [{"id": name} for name in names]})
        if not path.endswith("/v1/chat/completions"):
            return Http(404, b"404 page not found")
        request = Request(body, headers)
        (self.probes if request.is_probe else self.asked).append(request)
        if refusal := self._refusal(request):
            return refusal
        if request.is_probe:
            said = {"C": 0.9, "A": 0.1} if self.images == "seen" else {"A": 0.9, "C": 0.1}
        else:
            said = self.script(request)
        return self._completion(request, said) if isinstance(said, str | dict) else said

    def error(self, status, message):
        if self.kind == "old vllm":
            return Http(status, {"object": "error", "message": message, "code": status})
        if self.kind == "transformers":
            return Http(status, {"detail": message})
        return Http(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def _refusal(self, request):
        body = request.body
        if self.kind != "llama.cpp" and body["model"] not in (MODEL, "other:7b"):
            return self.error(404, f"model '{body['model']}' not found")
        if self.kind == "old vllm" and body.get("reasoning_effort") == "none":
            return self.error(400, "('body', 'reasoning_effort'): Input should be 'low' or 'high'")
        if self.kind == "transformers" and "chat_template_kwargs" in body:
            return self.error(422, "Unexpected fields in the request: {'chat_template_kwargs'}")
        if body.get("top_logprobs", 0) > 20:
            return self.error(400, "top_logprobs must be between 0 and 20")
        if self.images == "refused" and request.picture:
            if self.kind == "llama.cpp":
                return self.error(500, "image input is not supported - hint: provide the mmproj")
            if "vllm" in self.kind:
                return self.error(400, f"{MODEL} is not a multimodal model")
            return self.error(500, "this model is missing data required for image input")
        return None

    def _completion(self, request, said):
        body = request.body
        content = said if isinstance(said, str) else max(said, key=said.get)
        tokens = [self._token(content, said if isinstance(said, dict) else {content: 1, "?": 1e-9})]
        if "response_format" in body and self.kind != "transformers":
            schema = body["response_format"]["json_schema"]["schema"]
            assert content in schema["properties"]["answer"]["enum"]
            content = json.dumps({"answer": content})
        message, finish = {"role": "assistant", "content": content}, "stop"
        if self._thinks(body):
            if body["max_tokens"] < 500:
                message["content"], finish = "", "length"
            if self.thinking == "inline":
                end = "</think>\n" if finish == "stop" else ""
                message["content"] = f"<think>A, or B?{end}{message['content']}"
            else:
                name = "reasoning_content" if self.kind == "llama.cpp" else "reasoning"
                message[name] = "A, or B?"
            tokens.insert(0, self._token("A", {"A": 0.99, "B": 0.01}))
        choice = {"index": 0, "message": message, "finish_reason": finish}
        if body.get("logprobs") and self.kind not in ("old ollama", "transformers"):
            choice["logprobs"] = {"content": tokens}
        elif "vllm" in self.kind:
            choice["logprobs"] = None
        words = len(f"{request.text} {request.prompt}".split())
        seen = 64 if request.picture and self.images == "seen" else 5
        return Http(200, {"choices": [choice], "usage": {"prompt_tokens": words + seen}})

    def _thinks(self, body):
        if self.thinking != "optional":
            return bool(self.thinking)
        if "ollama" in self.kind:
            return body.get("reasoning_effort") != "none"
        return body.get("chat_template_kwargs") != {"enable_thinking": False}

    def _token(self, chosen, probabilities):
        def entry(token, logprob):
            own = {"token": token, "logprob": logprob, "bytes": list(token.encode())}
            return own | {"id": 7} if self.kind == "llama.cpp" else own

        top = [entry(token, math.log(p)) for token, p in probabilities.items()]
        if "vllm" in self.kind:
            top.append(entry("!", -9999.0))
        return entry(chosen, math.log(probabilities[chosen])) | {"top_logprobs": top}


@contextmanager
def serving(kind="ollama"):
    scripted = ScriptedServer(kind)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = scripted.respond(self.path, dict(self.headers), json.loads(data or "null"))
            if reply is HANG_UP:
                return
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(ConnectionError):  # the client may have timed out
                self.send_response(reply.status)
                for name, value in (reply.headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        scripted.url = f"http://127.0.0.1:{http.server_port}/v1"
        threading.Thread(target=http.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield scripted
        finally:
            http.shutdown()


@pytest.fixture
def server(monkeypatch, cold_cache):
    """Also writes policy.toml, and makes this server the environment's."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("MEMEHUB_VLM_"):
            monkeypatch.delenv(name)
    Path("policy.toml").write_text(POLICY, encoding="utf-8")
    with serving() as scripted:
        monkeypatch.setenv("MEMEHUB_VLM_URL", scripted.url)
        yield scripted


def classifier(**settings):
    settings = {"model": MODEL, "retries": 0} | settings
    model = memehub.zero_shot("policy.toml")
    return memehub.Classifier(model, experts=["vlm"], settings={"vlm": settings})


def decide(judge, *texts):
    memes = [memehub.Meme.from_bytes(picture(0, 0), str(n), x) for n, x in enumerate(texts)]
    return [row.tasks["tone"] for row in judge.classify(memes)]
