"""Send a Mastodon server's new pictures to memehub, and report harm to the server's moderators.

    pip install Mastodon.py httpx
    MASTODON_URL=https://your.server MASTODON_TOKEN=… WEBHOOK_SECRET=… python bot.py

Under Administration > Webhooks, send status.created and status.updated to http://127.0.0.1:8002/,
and copy that page's signing secret. The token needs only the scope write:reports, so the bot cannot
delete anything. MEMEHUB_URL and MEMEHUB_TOKEN say where `memehub serve --decisions` is.

It reports what people confirm on memehub's review page, and what a model finds with no need of
review. Posts that are for followers only, and private mentions, are never looked at.
Mastodon's webhooks fire only for local posts, so those from other servers are not seen either.
"""

import hashlib
import hmac
import html
import json
import logging
import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
from mastodon import Mastodon, MastodonError, MastodonNotFoundError

ADDRESS = ("127.0.0.1", 8002)
STATE = Path("bot-state")  # posts that wait to be checked, the feed's cursor, and what was reported
MOST_BYTES = 2**20
PREFIX = "mastodon/"  # other clients' posts may be in the same feed


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_suffix(".partial")).write_text(text, encoding="utf-8")
    partial.replace(path)


def webhook(secret: str, address: tuple[str, int]) -> ThreadingHTTPServer:
    """It only notes each post, since Mastodon waits no more than 10 seconds for an answer."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            body = self.rfile.read(min(int(length), MOST_BYTES)) if length.isdecimal() else b""
            signature = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
            given = self.headers.get("X-Hub-Signature", "")
            if not hmac.compare_digest(given.encode(), signature.encode()):
                return self.send_error(401, "the signature does not fit WEBHOOK_SECRET")
            status = json.loads(body)["object"]
            if status.get("visibility") in ("public", "unlisted") and status["media_attachments"]:
                save(
                    STATE / f"waiting/{time.time_ns()}-{int(status['id'])}.json", json.dumps(status)
                )
            self.send_response(204)
            return self.end_headers()

    return ThreadingHTTPServer(address, Handler)


def caption(status: Any) -> str:
    text = re.sub(r"<[^>]*>", "", re.sub(r"<br\s*/?>|</p>", "\n", status["content"]))
    return f"{status['spoiler_text']}\n{html.unescape(text)}".strip()[:20_000]


def report(mastodon: Mastodon, post_id: str, url: str, finding: str, comment: str) -> None:
    """Once for each finding about a post."""
    done = STATE / "reported" / hashlib.sha256(f"{post_id} {finding}".encode()).hexdigest()
    if done.exists():
        return
    account, _, status = post_id.removeprefix(PREFIX).partition("/")
    # Mastodon will not attach the post if its author blocks the bot, so the comment links to it.
    for attached in ([status], None):
        try:
            mastodon.report(account, attached, f"{url}\n{comment}"[:1000], category="other")
            break
        except MastodonNotFoundError:
            logging.info("Mastodon did not find %s", url if attached else "its author")
    save(done, "")


def check(status: Any, mastodon: Mastodon, memehub: httpx.Client) -> None:
    post_id, url = f"{PREFIX}{status['account']['id']}/{status['id']}", status["url"]
    for media in status["media_attachments"]:
        if media["type"] not in ("image", "gifv", "video") or not media["url"]:
            continue
        picture = httpx.get(media["url"], follow_redirects=True, timeout=60)  # with no token
        if picture.is_client_error and picture.status_code != 429:  # deleted since
            continue
        files = {"files": (media["id"], picture.raise_for_status().content)}
        fields = {"caption": caption(status), "post_id": post_id, "url": url}
        fields |= {
            "author": status["account"].get("acct", ""),
            "time": status.get("created_at", ""),
        }
        answer = memehub.post("v1/classify", files=files, data=fields)
        if answer.status_code == 413 or (row := answer.raise_for_status().json()[0]).get("error"):
            logging.warning("Could not check an attachment of %s", url)
            continue
        decided = row.get("match", {}).get("labels", {})
        for name, task in row["tasks"].items():
            # A doubted or unjudged meme comes back through the feed, and so does a repost.
            if task["needs_review"] or task["label"] is None or name in decided:
                continue
            if task["harm"] is None:
                logging.warning("'%s' has no benign label. Give `memehub serve` --benign.", name)
            elif task["harm"] >= 0.5:
                comment = f"Automatic report, which may be wrong. memehub found: {task['label']}."
                report(mastodon, post_id, url, f"automatic {task['label']}", comment)


def check_waiting(mastodon: Mastodon, memehub: httpx.Client) -> None:
    """A post that fails stays for the next round, and does not hold up the rest."""
    for path in sorted(STATE.glob("waiting/*.json")):
        try:
            check(json.loads(path.read_text(encoding="utf-8")), mastodon, memehub)
            path.unlink()
        except (httpx.HTTPError, MastodonError) as error:
            logging.warning("Will try %s again: %s", path.name, error)


def report_confirmed(mastodon: Mastodon, memehub: httpx.Client) -> None:
    """Only the last word on a meme counts, so a slip that was undone meanwhile is not reported."""
    saved = STATE / "cursor"
    cursor, latest = saved.read_text() if saved.exists() else "0", {}
    while True:
        page = memehub.get("v1/decisions", params={"after": cursor}).raise_for_status().json()
        if not page["decisions"]:
            break
        cursor = page["next"]
        for event in page["decisions"]:
            for post in event["posts"]:
                if (post["post_id"] or "").startswith(PREFIX):
                    latest[post["post_id"], event["repost_of"] or event["meme"]] = post, event
    for post, event in latest.values():
        if harmful := ", ".join(event["harmful"]):
            comment = f"{event['reviewer'] or 'A moderator'} confirmed: {harmful}. {event['note']}"
            report(mastodon, post["post_id"], post["url"], f"confirmed {harmful}", comment.strip())
    save(saved, str(cursor))


def main() -> None:
    url, token = os.environ["MASTODON_URL"], os.environ["MASTODON_TOKEN"]
    mastodon = Mastodon(api_base_url=url, access_token=token)
    memehub = httpx.Client(
        base_url=os.environ.get("MEMEHUB_URL", "http://127.0.0.1:8000"),
        headers={b"Authorization": f"Bearer {os.environ.get('MEMEHUB_TOKEN', 'none')}".encode()},
        timeout=300,
    )
    server = webhook(os.environ["WEBHOOK_SECRET"], ADDRESS)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    while True:
        check_waiting(mastodon, memehub)
        try:
            report_confirmed(mastodon, memehub)
        except (httpx.HTTPError, MastodonError) as error:
            logging.warning("Will read memehub's decisions again: %s", error)
        time.sleep(30)


if __name__ == "__main__":
    main()
