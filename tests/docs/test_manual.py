"""The manual stays short, and a reader who follows the README's order misses no page."""

import re

import pages
from locations import ROOT

MOST_WORDS = 27_000
GENERATED = ROOT / "docs/commands.md"
DOCS = sorted(ROOT.glob("docs/**/*.md"))


def test_the_manual_is_within_its_word_limit():
    """Counts all that stands between white space, so code and a table's bars are words too."""
    words = {page.name: len(page.read_text().split()) for page in [pages.README, *DOCS] if page != GENERATED}
    assert sum(words.values()) <= MOST_WORDS, words


def test_the_readme_leads_to_every_page():
    section = pages.prose_of(pages.README).split("\n## What it answers\n")[1]
    listed = {ROOT / target for target in re.findall(r"\]\(([^)#]+)", section)}
    assert [page for page in DOCS if page not in listed] == []
