"""The stand-in follows Mastodon's Webhooks::DeliveryWorker and ReportService."""

import hmac
import json
import runpy
import threading
from types import SimpleNamespace
from typing import Annotated

import httpx
import pytest
from fastapi import FastAPI, Form, HTTPException, Response
from mastodon import Mastodon

from helpers import ROOT, listening, picture
from store_helpers import STORE, reviewing

BLOCKER = "72"


@pytest.fixture
def site():
    bot = SimpleNamespace(**runpy.run_path(ROOT / "examples/mastodon_bot/bot.py"))
    app, reports = FastAPI(), []

    @app.post("/api/v1/reports/")
    def report(
        account_id: Annotated[str, Form()],
        comment: Annotated[str, Form()],
        ids: Annotated[list[str] | None, Form(alias="status_ids[]")] = None,
    ):
        if ids and account_id == BLOCKER:
            raise HTTPException(404)
        reports.append((account_id, ids, comment))
        return {"id": "1", "action_taken": False}

    @app.get("/media/{seed}")
    def media(seed: int):
        return Response(picture(0, seed))

    def post(number, text, seed=None, secret=b"secret", visibility="public"):
        status = {"id": str(number), "url": f"{url}{number}", "account": {"id": f"7{number}"}}
        status |= {"content": f"<p>{text}</p>", "spoiler_text": "", "visibility": visibility}
        media = {"id": "9", "type": "image", "url": f"{url}media/{seed or number}"}
        event = {"event": "status.created", "object": status | {"media_attachments": [media]}}
        body = json.dumps(event).encode()
        signature = {"X-Hub-Signature": f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}"}
        address = f"http://127.0.0.1:{hook.server_port}/"
        return httpx.post(address, content=body, headers=signature, trust_env=False).status_code

    def run(memehub):
        clients = Mastodon(api_base_url=url, access_token="made-up"), memehub
        reports.clear()
        bot.check_waiting(*clients)
        bot.report_confirmed(*clients)
        return list(reports)

    with listening(app) as url, bot.webhook("secret", ("127.0.0.1", 0)) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        yield SimpleNamespace(post=post, run=run)
        hook.shutdown()


def test_it_reports_what_moderators_confirmed_once(serve, model, site):
    client = serve(model, decisions=STORE, tasks=["tone"], benign=["kind"])
    for number in (1, 2, 3, 4):
        assert site.post(number, "go away you fool") == 204
    site.post(5, "go away you fool", visibility="direct")
    assert site.post(6, "go away you fool", secret=b"another") == 401
    assert site.run(client) == []
    with reviewing(model=model, reader="silent", benign=["kind"]) as page:
        waiting = {}
        for _ in range(4):
            meme = page.next()
            waiting[meme["posts"][0]["post_id"][-1]] = meme
            page.call("skip")
        assert sorted(waiting) == ["1", "2", "3", "4"]
        for number, label in (("1", "rude"), ("2", "rude"), ("3", "kind"), ("4", "rude")):
            page.label(waiting[number], label, reviewer="Ann", note="A jab.")
        page.call("undo")
    first, blocker = site.run(client)
    assert first[:2] == ("71", ["1"]) and "Ann confirmed: rude. A jab." in first[2]
    assert blocker[:2] == (BLOCKER, None) and "/2\n" in blocker[2]
    site.post(1, "go away you fool")
    site.post(8, "go away you fool", seed=1)
    assert [report[:2] for report in site.run(client)] == [("78", ["8"])]


def test_it_reports_what_a_model_found_alone_and_says_so(serve, sure_model, site):
    client = serve(sure_model, decisions=STORE)
    site.post(1, "have a lovely day")
    site.post(3, "go away you fool")
    ((account, _, comment),) = site.run(client)
    assert account == "73" and "Automatic report" in comment
