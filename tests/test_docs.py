"""The manual's links and paths lead somewhere, and its commands have flags that exist."""

import re
import shlex
from pathlib import Path

import click
import pytest

from morphtok_jobs.cli import morphtok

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


def unknown_flags(page):
    blocks = "".join(re.findall(r"(?ms)^```\w*\n(.*?)^```", page.read_text("utf-8")))
    for line in re.findall(
        r"(?<!\.)\b(?:morphtok|submit\.py) +([a-z].*)", blocks.replace("\\\n", "")
    ):
        name, *words = shlex.split(line, comments=True)
        command = morphtok.get_command(click.Context(morphtok), name)
        if command is None:
            yield name
            continue
        known = {flag for parameter in command.params for flag in parameter.opts}
        yield from (f"{name} {w}" for w in words if w.startswith("--") and w not in known)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_flags_that_exist(page):
    assert list(unknown_flags(page)) == []


def test_a_wrong_command_or_flag_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("```sh\nmorphtok run --portable \\\n  --size 9  # --why\nmorphtok walk\n```\n")
    assert list(unknown_flags(page)) == ["run --size", "walk"]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_script_and_recipe_exists(page):
    paths = re.findall(r"(?<![\w/])(?:scripts|conf|infra)/[\w./-]*\w", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []
