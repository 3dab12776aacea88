"""Oversized input is refused by a process that has too little memory and time to take it in."""

import os
import resource
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest

from helpers import csv_bytes, picture, write_files, write_zip


def png_claiming(width, height):
    data = bytearray(picture(0, 0))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def sparse_file():
    with open("in.jpg", "wb") as stream:
        stream.truncate(4 * 2**30)
    return "in.jpg"


def inflating(name, member):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(member, "w") as stream:
            for _ in range(300):
                stream.write(bytes(2**20))
    return name


def table(data):
    return write_files("in", {"a.png": picture(0, 0), "t.csv": data}) / "t.csv"


CASES = {
    "pixels": lambda: write_files("in", {"a.png": png_claiming(10_000, 9_000)}),
    "many pixels": lambda: write_files("in", {"a.png": png_claiming(60_000, 60_000)}),
    "file": sparse_file,
    "archive entry": lambda: inflating("in.zip", "a.jpg"),
    "workbook": lambda: inflating("in.xlsx", "xl/sharedStrings.xml"),
    "cell": lambda: table(csv_bytes([["image", "text"], ["a.png", "word " * 2_000_000]])),
    "columns": lambda: table(b"image,text\na.png" + b"," * 30_000_000 + b"x"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def ocr(source):
    return subprocess.run(
        [sys.executable, "-m", "memehub", "ocr", source],
        capture_output=True,
        text=True,
        preexec_fn=capped,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )


@pytest.mark.parametrize("case", CASES)
def test_the_limit_is_named(case):
    done = ocr(CASES[case]())
    assert done.returncode in (2, 3) and "limit" in done.stderr, done.stderr


def test_an_archive_entry_is_never_written_out():
    Path("deep").mkdir()
    assert ocr(write_zip("deep/in.zip", {"../escaped.png": b"x"})).returncode == 3
    assert not list(Path().rglob("escaped.png"))
