"""Every figure of speed, with the processor's name. Run it on a quiet machine.

    python benchmarks/speed.py IMAGES --model DIR [--parts ratios,ways,review,store,training]

`ratios` sets memehub, with the model and with none, beside a plain loop of RapidOCR and SigLIP 2
in fp32. Each has its own process, is warmed up on 16 memes, and is timed on the rest with no stored
results. `--rivals paper` adds the LT-EDI paper's pipeline, which needs EasyOCR; its ViT-L/14 has
random weights, which time the same.

`ways` times each way in, from the start of its process. The 10,000 posts repeat the pictures, so
the cache answers for the networks, and what is left is the cost of everything else.
"""

import argparse
import json
import os
import platform
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

# The parts that other benchmarks measure.
OTHERS = {
    "review": [
        "review_latency.py --memes 15000 --decisions 3000",
        "review_latency.py --memes 2000 --decisions 200 --keys 20",
        "review_latency.py --memes 2000 --decisions 200 --keys 20 --store-inside",
    ],
    "store": ["store.py"],
    "training": ["scale.py --train 30000"],
}
WARM_UP, POSTS = 16, 10_000
API = "import memehub, sys; memehub.classify(*sys.argv[1:])"

Work = Callable[[Sequence[Path]], None]


def processor() -> str:
    from memehub import toolkit

    about = {"model name": platform.processor(), "cpu family": "?", "flags": ""}
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        about |= {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    flags = [x for x in ("avx2", "avx_vnni", "avx512_vnni", "amx_int8") if x in about["flags"]]
    name = f"{about['model name']} (family {about['cpu family']})"
    return ", ".join([name, f"cores: {toolkit.threads()}", *flags])


def ours(model: str | None) -> Work:
    import memehub

    classifier = memehub.Classifier(memehub.load(model) if model else memehub.zero_shot())

    def work(paths: Sequence[Path]) -> None:
        memes = [memehub.Meme.from_bytes(path.read_bytes(), path.name) for path in paths]
        for row in classifier.classify(memes):
            assert not row.error, row.error
            json.dumps(row.to_dict())

    return work


def rival(paper: bool) -> Work:
    import torch
    import transformers
    from PIL import Image

    import memehub
    from memehub import toolkit
    from ocr import stock_easyocr, stock_rapidocr

    read = (stock_easyocr if paper else stock_rapidocr)("en")
    if paper:
        large = {"hidden_size": 1024, "intermediate_size": 4096, "patch_size": 14}
        large |= {"num_hidden_layers": 24, "num_attention_heads": 16}
        tower = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(**large)).eval()
        prepare = transformers.CLIPImageProcessor()
    else:
        folder = memehub.pretrained_folder(
            "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
        )
        tower = toolkit.open_pretrained("AutoModel", folder, dtype="float32").vision_model
        prepare = toolkit.open_pretrained("AutoImageProcessor", folder)

    def work(paths: Sequence[Path]) -> None:
        for path in paths:
            read(path)
            with torch.inference_mode():
                tower(**prepare(images=Image.open(path).convert("RGB"), return_tensors="pt"))

    return work


def steady(name: str, paths: list[Path], model: str) -> dict[str, float]:
    is_rival = name in ("plain", "paper")
    work = rival(name == "paper") if is_rival else ours(None if name == "untrained" else model)
    work(paths[: 2 if is_rival else WARM_UP])
    rest, wall, cpu = paths[WARM_UP:], time.perf_counter(), time.process_time()
    work(rest)
    return {
        "wall": 1000 * (time.perf_counter() - wall) / len(rest),
        "cpu": 1000 * (time.process_time() - cpu) / len(rest),
        "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    }


def forget_results() -> None:
    """The prepared networks stay."""
    Path(os.environ["MEMEHUB_CACHE"], "cache.sqlite").unlink(missing_ok=True)


def ratios(given: argparse.Namespace) -> None:
    found: dict[str, dict[str, float]] = {}
    for name in [*given.rivals.split(","), "untrained", "trained", "cached"]:
        if name != "cached":
            forget_results()
        python = given.paper_python if name == "paper" else sys.executable
        printed = subprocess.check_output([python, *sys.argv, "--child", name])
        own = found[name] = json.loads(printed.splitlines()[-1])
        first, rival = next(iter(found.items()))
        print(
            f"{name:10}{own['wall']:7.1f} ms a meme, {rival['wall'] / own['wall']:5.1f} times as "
            f"fast as {first}; {own['cpu']:4.0f} ms of CPU; peak {own['peak']:.2f} GB"
        )


def timed(label: str, *arguments: Any, memes: int = 1) -> None:
    started, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    wall, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - before
    each = f", {1000 * wall / memes:.1f} ms each" if memes > 1 else ""
    print(f"{label:50}{wall:6.1f} s{each} ({cpu:.1f} s of CPU)")


def repeated_posts(paths: list[Path], folder: Path) -> tuple[Path, Path]:
    """As a folder and as Telegram's export."""
    (photos := folder / "photos").mkdir(parents=True)
    messages = []
    for number in range(POSTS):
        path = paths[number % len(paths)]
        if number < len(paths):
            shutil.copy(path, folder / path.name)
        os.link(folder / path.name, photo := photos / f"{number}{path.suffix}")
        message = {"id": number, "type": "message", "date": "2026-03-02T10:00:00", "text": ""}
        messages.append(
            message | {"from_id": f"user{number % 99}", "photo": f"photos/{photo.name}"}
        )
    chat = {"type": "private_supergroup", "id": 1, "messages": messages}
    (export := folder / "result.json").write_text(json.dumps(chat))
    return photos, export


def ways(paths: list[Path], model: str, scratch: Path) -> None:
    classify, trained = ["-m", "memehub", "classify"], ["--model", model]
    forget_results()
    shutil.rmtree(scratch / "networks", ignore_errors=True)
    timed("command, first use", *classify, paths[0], *trained)
    timed("command, one new meme", *classify, paths[1], *trained)
    timed("command, one new meme, no model", *classify, paths[2])
    timed("Python, one new meme", "-c", API, paths[3], model)
    timed("command, new memes", *classify, *paths[4:], *trained, memes=len(paths) - 4)
    photos, export = repeated_posts(paths, scratch / "chat")
    output = ["-o", scratch / "rows.jsonl"]
    timed(f"command, {POSTS:,} known memes", *classify, photos, *trained, *output, memes=POSTS)
    timed(f"Python, {POSTS:,} known memes", "-c", API, photos, model, memes=POSTS)
    timed(f"command, a chat export of {POSTS:,} known memes", *classify, export, memes=POSTS)
    over_http(paths, model, scratch / "log")


def over_http(paths: list[Path], model: str, log: Path) -> None:
    from load import ready_client

    command = [sys.executable, "-m", "memehub", "serve", "--model", model, "--port", "0"]
    started = time.perf_counter()
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            client = ready_client(log)
            print(f"{'HTTP, until ready':50}{time.perf_counter() - started:6.1f} s")

            def ask(path: Path) -> None:
                client.post("v1/classify", files={"files": path.read_bytes()}).raise_for_status()

            for clients, own in ((1, paths[:WARM_UP]), (16, paths[WARM_UP:])):
                started = time.perf_counter()
                with ThreadPoolExecutor(clients) as pool:
                    list(pool.map(ask, own))
                each = 1000 * (time.perf_counter() - started) / len(own)
                print(f"{f'HTTP, new memes, {clients} at a time':50}{each:6.1f} ms each")
        finally:
            server.terminate()


def measure(part: str, given: argparse.Namespace, paths: list[Path], scratch: Path) -> None:
    if part == "ratios":
        ratios(given)
    elif part == "ways":
        ways(paths, given.model, scratch)
    else:
        for script, *options in map(str.split, OTHERS[part]):
            print(script, *options)
            subprocess.run([sys.executable, Path(__file__).with_name(script), *options], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--parts", default=",".join(["ratios", "ways", *OTHERS]))
    parser.add_argument("--most", type=int, default=96, help="Use only the first N memes.")
    parser.add_argument("--rivals", default="plain", help="plain, paper or both")
    parser.add_argument("--paper-python", default=sys.executable, help="One that has EasyOCR.")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    given = parser.parse_args()
    paths = sorted(given.images.iterdir())[: given.most]
    if len(paths) <= WARM_UP:
        parser.error(f"it takes more than {WARM_UP} memes")
    if given.child:
        print(json.dumps(steady(given.child, paths, given.model)))
        return
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    print(processor())
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMEHUB_CACHE"] = scratch
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):  # users' packages are compiled
            os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{scratch}/bytecode")
        failed = []
        for part in given.parts.split(","):
            print(f"\n{part}")
            try:
                measure(part, given, paths, Path(scratch))
            except Exception:  # the other parts' figures are still worth having
                traceback.print_exc()
                failed.append(part)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
