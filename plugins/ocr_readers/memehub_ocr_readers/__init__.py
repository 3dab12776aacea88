"""Readers that turn a meme's picture into text."""

from __future__ import annotations

import memehub


@memehub.hookimpl
def memehub_readers() -> list[type[memehub.Reader]]:
    from memehub_ocr_readers.easy import EasyOcr, Longest
    from memehub_ocr_readers.rapid import RapidOcr
    from memehub_ocr_readers.tesseract import Tesseract

    return [RapidOcr, Tesseract, EasyOcr, Longest]
