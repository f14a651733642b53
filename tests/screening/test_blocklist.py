import pytest

from morphtok_core import MorphtokError
from morphtok_core.screening.blocklist import name_entries, read_blocklist


@pytest.fixture
def listing(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "list.txt").write_text(text, encoding)
        return [str(tmp_path / "list.txt")]

    return write


@pytest.mark.parametrize(
    ("entry", "listed", "others"),
    [
        (
            "example.com",
            ["HTTPS://Blog.Example.COM:8080/a?b#c", "example.com", "ftp://me:pw@example.com./"],
            ["http://notexample.com", "http://example.com.org", "http://a.org/example.com"],
        ),
        ("http://Example.com:80/", ["https://a.b.example.com/x"], ["http://example.com@a.org/"]),
        ("*.example.com  # all of it", ["http://a.example.com", "<http://example.com/>"], []),
        ("www.example.com", ["http://www.example.com/a"], ["http://blog.example.com"]),
        (
            '"https://example.com/Año/"',
            ["http://example.com:81/a%C3%B1o", "//example.com/AÑO/#top"],
            ["http://example.com", "http://example.com/año/2", "http://a.example.com/año"],
        ),
        ("example.com/?p=1", ["http://example.com?p=1"], ["http://example.com/?p=12"]),
        ("Straße.de", ["http://xn--strae-oqa.de/"], ["http://strasse.de"]),
        ("[::1]", ["http://[::1]:8000/a"], ["http://[::2]/"]),
    ],
)
def test_what_an_entry_covers(listing, entry, listed, others):
    rows, entries, missing = read_blocklist(listing(entry)).match([*listed, *others])
    assert (rows.tolist(), set(entries), missing) == ([*range(len(listed))], {0}, 0)


def test_what_is_no_url_is_counted(listing):
    rows, _, missing = read_blocklist(listing("a.org")).match([None, "", "not known", "a.org"])
    assert (rows.tolist(), missing) == ([3], 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_may_be_saved_in_any_way(listing, encoding):
    clean = read_blocklist(listing("españa.es\nb.org/a\n")).digest
    text = "# takedowns\r\n\r\n  b.org/a \r\nespaña.es\r\nB.ORG/a"
    assert read_blocklist(listing(text, encoding)).digest == clean


@pytest.mark.parametrize(
    "line",
    [
        "0.0.0.0 a.org",
        "a.org,b.org",
        "a.org/x\tspam",
        "a*.org",
        "http://",
        "me@a.org",
        "a.org/#!/7",
        "a.org/u/*",
        "a…org",
    ],
)
def test_a_line_that_is_no_entry_is_refused(listing, line):
    with pytest.raises(MorphtokError, match=r"list\.txt, line 3: .* is not a URL or a domain"):
        read_blocklist(listing(f"a.org\n\n{line}\n"))


def test_entries_are_named_as_they_were_written(listing):
    files = listing("A.org\nb.org\nc.org\nhttp://d.org/\n")
    blocklist = read_blocklist(files)
    _, (matched,), _ = blocklist.match(["b.org/x"])
    others = blocklist.keys[blocklist.keys != blocklist.keys[matched]]
    assert name_entries(files, others, 2) == ["A.org", "c.org"]
