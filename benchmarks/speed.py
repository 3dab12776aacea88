"""memehub beside the LT-EDI paper's pipeline and a plain loop, each in its own process.

    python benchmarks/speed.py IMAGES --model DIR [--rivals paper,plain] [--most N]

Every cache is cold, so memehub's start-up and peak memory include preparing its networks. Start-up
is the time to the end of the first 16 memes, less their share of steady time. The last line is a
later command for one new meme. The paper's pipeline needs EasyOCR; its ViT-L/14 has random
weights, which time the same.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

STARTED = time.perf_counter()
WARM_UP = 16
TORCH_IMPORT = "import torch; from transformers import SiglipModel"
stages: Counter[str] = Counter()


def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        try:
            return function(*arguments, **options)
        finally:
            stages[stage] += time.perf_counter() - started  # type: ignore[assignment]

    return run


def ours(paths: list[Path], model: str) -> Iterator[object]:
    import memehub

    classifier = memehub.Classifier(memehub.load(model))
    features: Any = classifier.features
    features.inspect = timed("decode and read", features.inspect)
    encoder = features.encoder
    encoder.embed_images = timed("embed images", encoder.embed_images)
    encoder.embed_texts = timed("embed texts", encoder.embed_texts)
    memes = (memehub.Meme.from_bytes(path.read_bytes(), path.name) for path in paths)
    for row in classifier.classify(memes):
        assert not row.error, row.error
        yield json.dumps(row.to_dict())


def rival(paths: list[Path], paper: bool) -> Iterator[object]:
    import torch
    import transformers
    from PIL import Image

    import memehub
    from memehub import toolkit
    from ocr import stock_easyocr, stock_rapidocr

    read = timed("read", (stock_easyocr if paper else stock_rapidocr)("en"))
    if paper:
        large = {"hidden_size": 1024, "intermediate_size": 4096, "patch_size": 14}
        large |= {"num_hidden_layers": 24, "num_attention_heads": 16}
        tower = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(**large)).eval()
        processor = transformers.CLIPImageProcessor()
    else:
        name = "google/siglip2-base-patch16-224"
        tower = transformers.AutoModel.from_pretrained(name, dtype="float32").vision_model
        processor = toolkit.open_pretrained("AutoImageProcessor", memehub.pretrained_folder(name))
    for path in paths:
        pixels = processor(images=Image.open(path).convert("RGB"), return_tensors="pt")
        with torch.inference_mode():
            yield read(path), timed("embed images", tower)(**pixels)


def measure(rows: Iterator[object], warm_up: int) -> dict[str, Any]:
    ends = []
    for _ in rows:
        ends.append(time.perf_counter())
        if len(ends) == warm_up:
            stages.clear()
            warm = time.process_time()
    steady = len(ends) - warm_up
    each = (ends[-1] - ends[warm_up - 1]) / steady
    stages["the rest"] = each * steady - sum(stages.values())  # type: ignore[assignment]
    return {
        "each": each,
        "cpu": (time.process_time() - warm) / steady,
        "start": ends[warm_up - 1] - STARTED - warm_up * each,
        "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "stages": ", ".join(f"{name} {1000 * s / steady:.0f}" for name, s in stages.items()),
    }


def best_time(arguments: list[str], cache: Path) -> float:
    """Of a new process with no stored results. The first run, which compiles, is not counted."""
    environment = os.environ | {"MEMEHUB_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    times = []
    for _ in range(3):
        (cache / "cache.sqlite").unlink(missing_ok=True)
        started = time.perf_counter()
        command = [sys.executable, *arguments]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--rivals", default="paper,plain")
    parser.add_argument("--most", type=int, help="Use only the first N memes.")
    parser.add_argument("--paper-python", default=sys.executable, help="One that has EasyOCR.")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    given = parser.parse_args()
    paths = sorted(given.images.iterdir())[: given.most]
    if len(paths) <= WARM_UP:
        parser.error(f"it takes more than {WARM_UP} memes")
    if given.child in ("paper", "plain"):
        return print(json.dumps(measure(rival(paths, given.child == "paper"), 2)))
    if given.child:
        return print(json.dumps(measure(ours(paths, given.model), WARM_UP)))
    found = {}
    with tempfile.TemporaryDirectory() as cache:
        for name in ["memehub", "cached", *filter(None, given.rivals.split(","))]:
            python = given.paper_python if name == "paper" else sys.executable
            command = [python, *sys.argv, "--child", name]
            done = subprocess.check_output(command, env=os.environ | {"MEMEHUB_CACHE": cache})
            found[name] = own = json.loads(done.splitlines()[-1])
            print(
                f"{name:8} {1000 * own['each']:7.1f} ms a meme ({own['stages']}); "
                f"{1000 * own['cpu']:.0f} ms of CPU; "
                f"{own['each'] / found['memehub']['each']:.2f} times memehub's; "
                f"start-up {own['start']:.1f} s; peak {own['peak']:.2f} GB",
                flush=True,
            )
        command = ["-m", "memehub", "classify", str(paths[0]), "--model", given.model]
        one, imports = (best_time(own, Path(cache)) for own in (command, ["-c", TORCH_IMPORT]))
    print(f"one new meme {one:.1f} s; importing torch and transformers' SigLIP {imports:.1f} s")
    return None


if __name__ == "__main__":
    main()
