import json
from pathlib import Path

import pytest

from helpers import (
    labelled_folder,
    labelled_table,
    run,
)

CAPTION = "go away you fool <script>alert(1)</script> " + "and so on " * 40 + "the end"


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
    assert page.index("Missed harm: 1") < page.index("False alarms: 1")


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
    for line, point in zip(lines, tone["operating_points"], strict=True):
        rate = {name: own["count"] / own["of"] for name, own in point.items() if name != "limits"}
        expected = [100 * (1 - rate["harmful_cleared"]), 100 * rate["harmful_cleared"]]
        expected += [900 * rate["harmless_flagged"]]
        expected += [100 * rate["harmful_reviewed"] + 900 * rate["harmless_reviewed"]]
        cells = [
            own.text.split()[0].replace(",", "") for own in line.find_elements("tag name", "output")
        ]
        assert list(map(float, cells)) == pytest.approx(expected, abs=0.51)
    picture = phone.find_element("css selector", ".mistakes img")
    small = picture.size["height"]
    picture.click()
    assert picture.size["height"] > small
