"""The files that the page hands out: pictures, sound, exports and the overview."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from memehub.toolkit import UnreadableError, as_webp, decode
from memehub.toolkit import sound as sound_of
from memehub_moderation.review.session import ReviewSession
from memehub_moderation.store import export

_SIZES = {"small": (320, 640), "large": (1400, 14_000)}


def routes(session: ReviewSession) -> APIRouter:
    router = APIRouter(prefix="/api")

    # Both are encoded anew, so that the browser never parses a stranger's file.
    @router.get("/picture/{digest}")
    def picture(digest: str, size: Literal["small", "large"] = "large") -> Response:
        try:
            data = as_webp(decode(session.read(digest)), _SIZES[size])
        except UnreadableError as error:
            raise HTTPException(404, str(error)) from error
        return Response(data, media_type="image/webp")

    @router.get("/sound/{digest}")
    def sound(digest: str) -> Response:
        try:
            return Response(sound_of(session.read(digest)), media_type="audio/wav")
        except UnreadableError as error:
            raise HTTPException(404, str(error)) from error

    @router.get("/export")
    def decisions(kind: Literal["csv", "zip"] = "csv") -> Response:
        folder = tempfile.mkdtemp(prefix="memehub-")
        path = Path(folder, f"decisions.{kind}")
        try:
            if kind == "zip":
                export.export_zip(session.store, session.inbox.memes, path)
            else:
                export.export_table(session.store, session.inbox.memes, path, copies=False)
        except BaseException:
            shutil.rmtree(folder)
            raise
        removal = BackgroundTask(shutil.rmtree, folder)
        return FileResponse(path, filename=path.name, background=removal)

    @router.get("/overview.csv")
    def overview() -> Response:
        saved_as = {"Content-Disposition": 'attachment; filename="overview.csv"'}
        return Response(session.oversight.csv(), headers=saved_as, media_type="text/csv")

    return router
