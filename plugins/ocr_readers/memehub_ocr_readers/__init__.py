"""Readers that turn a meme's picture into text."""

import memehub
from memehub_ocr_readers.easy import EasyOcr
from memehub_ocr_readers.longest import Longest
from memehub_ocr_readers.rapid import RapidOcr
from memehub_ocr_readers.tesseract import Tesseract


@memehub.hookimpl
def memehub_readers() -> list[type[memehub.Reader]]:
    return [RapidOcr, Tesseract, EasyOcr, Longest]
