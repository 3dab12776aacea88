import html
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import memehub
from helpers import (
    COLOURS,
    QUICK,
    Rude,
    csv_bytes,
    labelled_folder,
    labelled_table,
    read_csv,
    rows,
    run,
    write_files,
)

CAPTION = "go away you fool <script>alert(1)</script> " + "and so on " * 40 + "the end"
NOT_ASKED = "not asked, since the quick experts were sure"
POLICY = """
[tone]
benign = "kind"
review_words = ["pineapple"]
labels = { kind = "a kind meme", rude = "a rude meme" }
"""


@pytest.fixture
def scores(sure_model):
    table = labelled_table(60, start=200)
    table[1][1], table[1][3] = CAPTION, "kind"
    table[2][1], table[2][3] = "have a lovely day indeed", "rude"
    folder = labelled_folder("test", 60, 200, table)
    return json.loads(
        run("evaluate", folder, "--model", sure_model, "--report", "r.html", "--json").stdout
    )


def test_the_report_stands_alone_and_keeps_text_as_text(scores):
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page and page.count("<script") == 1 and "http:" not in page
    assert all(
        part in page for part in (scores["model"], "text alone", "the end", "data:image/jpeg")
    )
    assert page.index("Missed harm: 1") < page.index("Wrong accusations: 1")


@pytest.mark.system
def test_on_a_phone_it_fits_and_agrees_with_the_json(scores, phone):
    phone.get(Path("r.html").absolute().as_uri())
    tone = scores["tasks"]["tone"]
    assert phone.execute_script("return document.documentElement.scrollWidth") <= 375
    for figure in ("accuracy", "macro_f1", "auroc", "average_precision"):
        cell = phone.find_element("css selector", f".scores [data-figure={figure}]")
        assert cell.get_attribute("textContent").startswith(f"{tone['ensemble'][figure]:.3f}")
    share = phone.find_element("css selector", ".points input")
    share.clear()
    share.send_keys("10")
    lines = phone.find_elements("css selector", ".cards tbody tr")
    for line, point in zip(lines, scores["operating_points"], strict=True):
        rate = {name: x["count"] / x["of"] for name, x in point.items() if name.startswith("harm")}
        expected = [100 * (1 - rate["harmful_cleared"]), 100 * rate["harmful_cleared"]]
        expected += [900 * rate["harmless_flagged"]]
        expected += [100 * rate["harmful_reviewed"] + 900 * rate["harmless_reviewed"]]
        cells = [
            cell.text.split()[0].replace(",", "")
            for cell in line.find_elements("tag name", "output")
        ]
        assert list(map(float, cells)) == pytest.approx(expected, abs=0.51)
    picture = phone.find_element("css selector", ".mistakes img")
    small = picture.size["height"]
    picture.click()
    assert picture.size["height"] > small


@pytest.mark.system
def test_options_are_copied_as_one_line_and_back_leaves_no_stale_figures(scores, browser):
    page = Path("r.html").absolute().as_uri()
    browser.get(page)
    browser.find_element("css selector", ".current .options").click()
    copied = browser.execute_script("return getSelection().toString()")
    assert copied == "--max-error 10% --max-missed 10% --max-accused 10%"
    share = browser.find_element("css selector", ".points input")
    share.clear()
    share.send_keys("2")
    browser.get("about:blank")
    browser.back()
    harm = float(browser.find_element("css selector", ".points input").get_property("value"))
    caught, missed, *_ = browser.find_elements("css selector", ".current output")
    shown = sum(float(cell.text.split()[0]) for cell in (caught, missed))
    assert shown == pytest.approx(10 * harm, abs=1)


def report_rows():
    """Each row's options, and its HTML."""
    (_, table) = Path("r.html").read_text().split('<table class="cards">')
    table = table.split("</table>")[0]
    for row in table.split("<tr")[2:]:
        options = re.search(r'<code class="options">(.*?)</code>', row, re.DOTALL)[1]
        yield shlex.split(html.unescape(re.sub("<.*?>", "", options))), row


class Costly(memehub.Expert):
    """Right about the tone wherever the text tells it."""

    name = "slow"
    costly = opt_in = True

    class Settings(memehub.Settings):
        key: memehub.Local[str] = ""

    def fit(self, memes, targets):
        pass

    def predict_proba(self, memes):
        rude = np.array([0.95 if "fool" in text else 0.05 for text in memes.texts()])
        even = {task.name: np.full((len(memes), 3), 1 / 3) for task in self.tasks}
        return even | {"tone": np.transpose([1 - rude, rude])}


def noisy(folder, size, start):
    table = labelled_table(size, start)
    for n, row in enumerate(table[1:]):
        row[1] = row[1].split()[-1] if n % 7 == 0 else row[1]
        row[1] += " pineapple" if n % 5 == 0 else ""
        row[2] = "blue" if n % 11 == 0 else row[2]
    return labelled_folder(folder, size, start, table)


@pytest.mark.slow
def test_to_review_is_what_classify_does_with_the_rows_options(install):
    install(experts=[Costly])
    Path("policy.toml").write_text(POLICY)
    experts = ["--experts", "clip_tfidf,precedents,slow", "--policy", "policy.toml"]
    run("train", noisy("data", 200, 0), "--encoder", "toy", *experts, *QUICK[-2:])
    folder = noisy("test", 40, 300)
    chosen = ["--experts", "clip_tfidf,slow", "--weights", "clip_tfidf=1,slow=2.5"]
    run("evaluate", folder, *chosen, "--set", "slow.key=hunter2", "--report", "r.html")
    page, counts, reasons = Path("r.html").read_text(), [], set()
    assert "hunter2" not in page and "slow.key" in page
    for options, row in report_rows():
        assert options[:4] == chosen
        classified = [x["tasks"].values() for x in rows(run("classify", folder, *options))]
        counts.append(sum(any(x["needs_review"] for x in tasks) for tasks in classified))
        assert f"<small>{counts[-1]} of 40 here" in row
        for decision in (decision for tasks in classified for decision in tasks):
            reasons |= {*decision["review_reasons"], *decision.get("abstained", {}).values()}
    assert len(set(counts)) > 1 and {'the policy lists "pineapple"', NOT_ASKED} <= reasons


def test_a_broken_limit_is_marked_and_a_row_that_automates_nothing_says_why(sure_model):
    table = labelled_table(60, start=200)
    for row in table[1:31]:
        row[3] = "rude"
    folder = labelled_folder("test", 60, 200, table)
    shown = run("evaluate", folder, "--model", sure_model, "--report", "r.html").stdout
    assert "Over the limit of --max-missed 10%" in shown
    assert "--metric accuracy; 0 not judged" in Path("r.html").read_text()
    cautious, *others = (row for _, row in report_rows())
    assert "60 of 60 here" in cautious and "more harmful memes" in cautious
    assert "% to " not in cautious and "Over the limit" not in cautious
    (current,) = (row for row in others if "In use" in row)
    assert "Over the limit of --max-missed 10%" in current and "--max-accused 10%:" not in current


def per_thousand(row, column, harm):
    """What the page shows in a cell, for traffic with this share of harm."""
    cell = re.search(f'data-name="{column}"><output(.*?)>', row)[1]
    rates = dict(re.findall(r'data-(\w+)="\[([^,]+),', cell))
    return 1000 * sum(
        float(rates.get(kind, 0)) * share
        for kind, share in (("harmful", harm), ("harmless", 1 - harm))
    )


@pytest.mark.slow
def test_with_two_tasks_each_figure_is_by_meme_and_holds_on_traffic_with_less_harm():
    benign = ["--benign", "kind", "--benign", "red", "--benign", "green"]
    limits = ["--max-error", "30%", "--max-missed", "30%", "--max-accused", "10%"]
    run("train", noisy("data", 240, 0), *QUICK, *benign, *limits)
    header, *table = read_csv(noisy("test", 90, 300) / "labels.csv")
    for row in table[::4]:  # slips of both kinds
        row[3] = "kind" if row[3] == "rude" else "rude"
    test = labelled_folder("test", 90, 300, [header, *table])
    run("evaluate", test, "--report", "r.html")
    page = Path("r.html").read_text()
    harmful = {row[0] for row in table if row[2] == "blue" or row[3] == "rude"}
    harmless = [row for row in table if row[0] not in harmful]
    files = {row[0]: (test / "images" / row[0]).read_bytes() for row in harmless}
    files["labels.csv"] = csv_bytes([header, *harmless])
    more = [write_files(f"more{n}", files) for n in range(5)]
    options, row = list(report_rows())[-1]
    traffic = rows(run("classify", test, *more, *options))
    share, found = len(harmful) / len(traffic), Counter()
    for meme in traffic:
        decisions = meme["tasks"].values()
        reviewed = any(x["needs_review"] for x in decisions)
        flagged = any(x["label"] in ("blue", "rude") and not x["needs_review"] for x in decisions)
        found["To review"] += reviewed
        found["Harm missed"] += Path(meme["source"]).name in harmful and not (reviewed or flagged)
        found["Wrong accusations"] += Path(meme["source"]).name not in harmful and flagged
    assert share < 0.3 and all(0 < memes < len(traffic) for memes in found.values())
    for column, memes in found.items():
        assert per_thousand(row, column, share) == pytest.approx(1000 * memes / len(traffic))
    assert "In use" in row and f"Missed harm: {found['Harm missed']}<" in page


def test_harm_that_reaches_a_person_for_another_task_is_not_missed():
    limits = ["--benign", "kind", "--max-accused", "10%"]
    table = labelled_table(150)
    for n, row in enumerate(table[1:]):  # a colour that cannot be learned
        row[2] = COLOURS[n // 7 % 3]
    run("train", labelled_folder("data", 150, table=table), *QUICK, *limits)
    table = labelled_table(12, start=200)
    table[1][1], table[1][3] = "have a lovely day indeed", "rude"
    folder = labelled_folder("test", 12, 200, table)
    for tasks, missed in (("tone", 1), ("tone,colour", 0)):
        result = run("evaluate", folder, "--tasks", tasks, "--report", "r.html", "--json")
        tone = json.loads(result.stdout)["tasks"]["tone"]["automatic"]
        assert tone["outcomes"]["harmful_cleared"]["count"] == missed
        assert ("Missed harm: 1" in Path("r.html").read_text()) == bool(missed)
    assert all("colour: No meme is decided with no review" in row for _, row in report_rows())


@pytest.mark.parametrize(("wrong", "chance"), [(5, ""), (2, ", which may be chance (p = 0.34)")])
def test_whether_a_broken_limit_may_be_chance_goes_by_the_binomial_test(sure_model, wrong, chance):
    table = labelled_table(6, start=204)
    for row in table[1 : 1 + wrong]:
        row[3] = "kind" if row[3] == "rude" else "rude"
    folder = labelled_folder("test", 6, 204, table)
    limits = {"max_error": 0.2, "max_missed": 0.9, "max_accused": 0.9}
    tone = memehub.evaluate(folder, sure_model, **limits).tasks["tone"]
    assert tone.automatic.outcomes.broken["max_error"].endswith(f"({wrong} of 6){chance}.")


def test_the_option_that_is_blamed_is_one_that_helps_when_loosened():
    table = labelled_table(180)
    table[1][1] = "go away you fool " * 3  # a kind meme that looks ruder than any other
    options = {"encoder": "toy", "experts": ["clip_tfidf"], "benign": "kind"}
    data = memehub.DataOptions(tasks=["tone"])
    model = memehub.train(labelled_folder("data", 180, table=table), data=data, **options)
    folder = labelled_folder("test", 12, 200)

    def why_not(**limits):
        return memehub.evaluate(folder, model, **limits).tasks["tone"].automatic.why_not

    (reason,) = why_not(max_accused=0.04)
    assert "called harmful" in reason and "--max-accused 4%" in reason
    assert why_not(max_accused=0.1) == []
    assert all("--max-accused" not in x for x in why_not(max_accused=0.1, max_error=0.01))


@pytest.mark.parametrize(
    ("column", "kind", "rude", "options", "task"),
    [
        ("offensive", "not offensive", "offensive", [], "offensive"),
        ("is_safe", "yes", "no", ["--tasks", "is_safe"], "is_safe"),
        ("verdict", "in", "out", ["--map", "in=not hateful,out=hateful"], "verdict"),
        ("label", "not hateful", "hateful", [], "hateful"),
    ],
)
def test_a_policy_takes_what_simulate_takes_and_is_recorded(
    install, column, kind, rude, options, task
):
    install(experts=[Rude])
    memes = labelled_table(12)[1:]
    table = [
        ["image", "text", column],
        *([*x[:2], rude if x[3] == "rude" else kind] for x in memes),
    ]
    folder = labelled_folder("in", 12, table=table)
    options = ["--policy", "hate", "--encoder", "toy", "--experts", "rude", *options]
    run("simulate", folder, *options)
    result = json.loads(run("evaluate", folder, *options, "--report", "r.html", "--json").stdout)
    assert result["tasks"][task]["ensemble"]["accuracy"] == 1
    assert (f"{rude}=hateful" in Path("r.html").read_text()) == (rude != "hateful")
    ((shown, row),) = report_rows()
    assert shown[:2] == ["--policy", "hate"] and "12 of 12 here" in row
    assert len(rows(run("classify", folder, *shown))) == 12


def test_a_rows_options_read_the_captions_as_the_report_did(sure_model):
    header, *table = labelled_table(12, start=200)
    folder = labelled_folder("test", 12, 200, [["image", "what was said", *header[2:]], *table])
    model = ["--model", sure_model]
    chosen = ["--caption-column", "what was said", "--reader", "silent"]
    run("evaluate", folder, *model, *chosen, "--report", "r.html")
    options, _ = next(report_rows())
    assert rows(run("classify", folder, *model, *options))[0]["text"] == table[0][1]


def test_the_report_keeps_the_warnings_about_the_memes(sure_model):
    table = labelled_table(12, start=200)
    table[1][3] = ""
    folder = write_files(labelled_folder("test", 12, 200, table), {"images/201.png": b"junk"})
    run("evaluate", folder, "--model", sure_model, "--report", "r.html", code=3)
    page = Path("r.html").read_text()
    assert "1 meme with no label: 200.png" in page and "could not be seen:\n  201.png" in page
