import json
from pathlib import Path

import pytest

import memehub
from helpers import Rude, labelled_folder, labelled_table, run

TOY = ("--encoder", "toy", "--experts", "rude")
POLICY = """
[rule]
benign = "fine"
[rule.labels]
fine = "an ordinary meme"
banned = "a meme that we do not allow"
"""


@pytest.fixture(autouse=True)
def _quick_expert(install):
    install(experts=[Rude])


@pytest.fixture(scope="module")
def backlog(tmp_path_factory):
    """One meme in six is both red and rude, and that is banned."""
    header, *rows = labelled_table(120)
    table = [[*header, "verdict"]]
    table += [[*row, "out" if row[2:] == ["red", "rude"] else "in"] for row in rows]
    return labelled_folder(tmp_path_factory.mktemp("backlog"), 120, table=table)


def simulated(backlog, *options):
    result = run("simulate", backlog, "-o", "order.jsonl", *options)
    return result, [json.loads(line) for line in Path("order.jsonl").read_text().splitlines()]


def test_it_learns_a_rule_that_no_expert_knows_and_writes_every_meme(backlog):
    Path("policy.toml").write_text(POLICY)
    options = ("--policy", "policy.toml", "--map", "in=fine,out=banned", "--report", "curve.html")
    result, rows = simulated(backlog, *options, *TOY)
    assert sorted(Path(row["source"]).name for row in rows) == sorted(
        path.name for path in backlog.glob("images/*")
    )
    assert {tuple(row["labels"]) for row in rows} == {("verdict",)}
    assert sum(row["spot_check"] for row in rows) == 12
    assert rows[-1]["remaining"] == {"low": 0, "estimate": 0, "high": 0}
    finds = [turn for turn, row in enumerate(rows, 1) if row["harmful"]]
    assert len(finds) == 20 and finds[15] <= 40
    assert ["80%", f"{finds[15] / 120:.0%}", "77%"] in map(str.split, result.stdout.splitlines())
    page = Path("curve.html").read_text()
    assert "--policy policy.toml" in page and "--map out=banned" in page
    assert page.count("<svg") == 2 and f"<td>{finds[15] / 120:.0%}</td>" in page


def test_labels_play_no_part_until_their_memes_are_offered(backlog):
    _, rows = simulated(backlog, "--tasks", "tone", "--benign", "kind", *TOY)
    seen = {row["id"] for row in rows[:30]}
    header, *table = labelled_table(120)
    table = [row if row[0] in seen else [*row[:3], "rude"] for row in table]
    changed = labelled_folder("changed", 120, table=[header, *table])
    _, again = simulated(changed, "--tasks", "tone", "--benign", "kind", *TOY)
    assert [(row["id"], row["remaining"]) for row in again[:30]] == [
        (row["id"], row["remaining"]) for row in rows[:30]
    ]


@pytest.mark.parametrize(
    ("column", "kind", "rude"),
    [("hateful", "0", "1"), ("is_safe", "yes", "no"), ("label", "not offensive", "offensive")],
)
def test_plain_labels_are_taken_as_the_two_of_a_policy(column, kind, rude):
    rows = labelled_table(12)[1:]
    table = [["image", "text", column], *([*x[:2], rude if x[3] == "rude" else kind] for x in rows)]
    result, steps = simulated(labelled_folder("in", 12, table=table), "--policy", "hate", *TOY)
    assert f"'{kind}' as 'not hateful'" in result.output
    assert {x["id"] for x in steps if x["harmful"]} == {x[0] for x in rows if x[3] == "rude"}


def test_the_page_names_the_model_and_keeps_the_warnings(sure_model):
    table = labelled_table(20, start=145)
    table[-1][3] = ""
    folder = labelled_folder("new", 20, 145, table)
    said = run("simulate", folder, "--model", sure_model, "--report", "curve.html").stderr
    page = Path("curve.html").read_text()
    for warning in ("The model was trained on 5 memes of these", "Left out 1 meme with no label"):
        assert warning in said and warning in page
    assert f"{memehub.load(sure_model).id} in <b>model<" in page and "<img" not in page


def test_it_starts_from_a_model(sure_model):
    simulation = memehub.simulate(labelled_folder("new", 30, start=600), sure_model)
    assert all(step.harmful for step in simulation.steps[:10] if not step.spot_check)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tasks", "colour"], "--benign LABEL"),
        (["--policy", "hate", "--tasks", "verdict"], "--map"),
        (["--policy", "hate", "--model", "somewhere"], "not both"),
        (["-o", "order.txt"], ".jsonl"),
    ],
)
def test_what_cannot_be_simulated_is_refused_with_the_remedy(backlog, options, message):
    assert message in run("simulate", backlog, *options, *TOY, code=2).output
