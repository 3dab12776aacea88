"""Send a Mastodon server's new pictures to memehub, and report likely harm to its moderators.

    pip install Mastodon.py httpx
    MASTODON_URL=https://your.server MASTODON_TOKEN=… python bot.py

The token needs the scopes read:statuses and write:reports, so the bot cannot delete anything.
MEMEHUB_URL and MEMEHUB_TOKEN say where `memehub serve` is.
"""

import html
import logging
import os
import re
import time
from pathlib import Path
from typing import Any

import httpx
from mastodon import Mastodon, MastodonError, MastodonNotFoundError

LIKELY = 0.5  # the harm from which a picture is reported
LAST_SEEN = Path("last-status.txt")


def caption(status: Any) -> str:
    text = re.sub(r"<[^>]*>", "", re.sub(r"<br\s*/?>|</p>", "\n", status.content))
    return f"{status.spoiler_text}\n{html.unescape(text)}".strip()[:20_000]


def concerns(status: Any, memehub: httpx.Client) -> list[str]:
    found = []
    for media in status.media_attachments:
        if media.type not in ("image", "gifv", "video") or not media.url:
            continue
        picture = httpx.get(media.url, follow_redirects=True, timeout=60)  # with no token
        if picture.is_client_error and picture.status_code != 429:  # deleted since
            continue
        files = {"files": (str(media.id), picture.raise_for_status().content)}
        answer = memehub.post("v1/classify", files=files, data={"caption": caption(status)})
        if answer.status_code == 413 or (row := answer.raise_for_status().json()[0]).get("error"):
            logging.warning("Could not check an attachment of %s", status.url)
            continue
        tasks = {name: task for name, task in row["tasks"].items() if task["harm"] is not None}
        if not tasks:
            raise SystemExit("The model has no benign label. Give `memehub serve` --benign.")
        for name, task in tasks.items():
            earlier = row.get("match", {}).get("labels", {}).get(name, task["label"])
            if task["harm"] < LIKELY and earlier != task["label"]:
                found.append(f"a possible repost of a meme that was labelled {earlier}")
            elif task["harm"] >= LIKELY:
                doubt = ", ".join(task["review_reasons"]) or "none"
                found.append(f"{task['label']} (harm {task['harm']:.0%}; doubts: {doubt})")
    return found


def check_new_posts(mastodon: Mastodon, memehub: httpx.Client) -> int:
    """Oldest first, so that after any failure the next call goes on from the same post."""
    last = LAST_SEEN.read_text() if LAST_SEEN.exists() else None
    statuses = mastodon.timeline_local(min_id=last, limit=40, only_media=True)
    for status in reversed(statuses):
        if found := concerns(status, memehub):
            comment = f"Automatic report, which may be wrong. memehub found: {'; '.join(found)}"
            try:
                mastodon.report(status.account.id, [status.id], comment[:1000], category="other")
            except MastodonNotFoundError:
                logging.info("%s was deleted meanwhile", status.url)
        (partial := LAST_SEEN.with_suffix(".partial")).write_text(str(status.id))
        partial.replace(LAST_SEEN)
    return len(statuses)


def main() -> None:
    url, token = os.environ["MASTODON_URL"], os.environ["MASTODON_TOKEN"]
    mastodon = Mastodon(api_base_url=url, access_token=token)
    memehub = httpx.Client(
        base_url=os.environ.get("MEMEHUB_URL", "http://127.0.0.1:8000"),
        headers={"Authorization": f"Bearer {os.environ.get('MEMEHUB_TOKEN', 'none')}"},
        timeout=300,
    )
    while True:
        try:
            if check_new_posts(mastodon, memehub):
                continue
        except (httpx.HTTPError, MastodonError) as error:
            logging.warning("Will try again: %s", error)
        time.sleep(30)


if __name__ == "__main__":
    main()
