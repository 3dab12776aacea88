"""`serve` under 16 clients on loopback, beside the command line on the same memes.

python benchmarks/load.py IMAGES --model DIR [--rounds 3]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

CLIENTS = 16
MEMEHUB = [sys.executable, "-m", "memehub"]


def command_line(images: Path, model: str) -> float:
    """Memes a second, from the end of the first batch."""
    with tempfile.TemporaryDirectory() as cache:
        command = [*MEMEHUB, "classify", str(images), "--model", model]
        cold = os.environ | {"MEMEHUB_CACHE": cache}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=cold) as process:
            ends = [time.perf_counter() for _ in process.stdout or ()]
    return (len(ends) - 16) / (ends[-1] - ends[15])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    usual = command_line(given.images, given.model)
    print(f"command line: {usual:.2f} memes a second")
    files = [path.read_bytes() for path in sorted(given.images.iterdir())]
    command = [*MEMEHUB, "serve", "--model", given.model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(m[0] for line in server.stderr or () if (m := re.search(r"http\S+", line)))
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:

                def post(data: bytes) -> int:
                    return client.post("v1/classify", files={"files": ("a.jpg", data)}).status_code

                for _ in range(given.rounds):
                    started = time.perf_counter()
                    with ThreadPoolExecutor(CLIENTS) as clients:
                        statuses = dict(Counter(clients.map(post, files)))
                    rate = len(files) / (time.perf_counter() - started)
                    memory = psutil.Process(server.pid).memory_info().rss / 1e9
                    print(f"serve: {rate:.2f} ({rate / usual:.0%}), {statuses}, {memory:.2f} GB")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
