import re
import runpy

from helpers import ROOT


def test_the_command_reference_is_current():
    script = runpy.run_path(ROOT / "docs/make_commands.py")
    current = script["PAGE"].read_text(encoding="utf-8") == script["page"]()
    assert current, "run: python docs/make_commands.py"


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]
    broken = []
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            text = target.read_text(encoding="utf-8") if anchor and target.is_file() else ""
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {link}")
    assert not broken
