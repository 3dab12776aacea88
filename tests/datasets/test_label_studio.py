"""Each of Label Studio's exports gives the same data set."""

import json

import pytest

import memehub
from helpers import csv_bytes, picture, write_files
from memehub.registry.sources import open_inputs

EXPORTS = ["full.json", "min.json", "flat.csv"]


def found(path):
    (dataset,) = open_inputs(path, "train", memehub.DataOptions())
    return dataset


def exported(tasks):
    """Each task is a list of annotations: a choice, or None if skipped, and typed lines."""
    nested, flat = [], []
    for number, annotations in enumerate(tasks, 1):
        data = {"image": f"/data/upload/1/0a1b2c3d-m{number}.png"}
        nested.append({"id": number, "data": data, "annotations": []})
        for person, (choice, lines) in enumerate(annotations):
            result = [
                {"type": "choices", "from_name": "tone", "value": {"choices": [choice]}},
                {"type": "textarea", "from_name": "transcription", "value": {"text": lines}},
            ]
            nested[-1]["annotations"].append({"result": result, "was_cancelled": not choice})
            typed = json.dumps({"text": lines}) if len(lines) > 1 else "".join(lines)
            about = {"annotator": person, "annotation_id": len(flat), "lead_time": person + 0.5}
            flat.append(data | {"id": number, "tone": choice or "", "transcription": typed} | about)
    files = {f"m{number}.png": picture(0, number) for number in range(1, len(tasks) + 1)}
    table = csv_bytes([list(flat[0]), *(list(row.values()) for row in flat)])
    contents = [json.dumps(nested).encode(), json.dumps(flat).encode(), table]
    return write_files("data", files | dict(zip(EXPORTS, contents, strict=True)))


@pytest.mark.parametrize("export", EXPORTS)
def test_annotators_who_agree_give_one_meme_with_the_fullest_transcription(export):
    tasks = [
        [("kind", ["good"]), ("kind", ["good", "morning"])],
        [(None, []), ("rude", ["[sigh] go away"])],
        [("kind", [])],
    ]
    dataset = found(exported(tasks) / export)
    assert dataset.labels == {"tone": ["kind", "rude", "kind"]}
    assert [meme.text for meme in dataset.memes] == ["good\nmorning", "[sigh] go away", None]


@pytest.mark.parametrize("export", EXPORTS)
def test_annotators_who_disagree_are_a_question(export):
    folder = exported([[("kind", [])], [("kind", []), ("rude", [])]])
    with pytest.raises(memehub.MemehubError, match="task 2 disagree on 'tone'"):
        found(folder / export)
