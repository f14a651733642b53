"""Every relative link in the manual leads to a file, and to a heading that the file has."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number after a repeated heading."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{n}" if n else name for name in names for n in range(names.count(name))}


def broken_links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", text):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# `score` and llama.cpp\n```sh\n# comment\n```\n"
        "[a](#score-and-llamacpp) [b](a.md) [c](https://example.com) `[d](code)`\n"
        "[e](b.md) [f](a.md#comment) ![g](c.png)\n"
    )
    assert list(broken_links(page)) == ["b.md", "a.md#comment", "c.png"]
