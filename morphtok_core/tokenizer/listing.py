"""Tokens' names for people: in a line, or as `vocab.tsv` for scripts and spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable

from morphtok_core.tokenizer.encoding import Encoding, Role

# pandas reads these as missing values, in quotation marks or not.
_MISSING = {"", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "None", "<NA>", "#NA", "#N/A"}


def list_tokens(encoding: Encoding) -> str:
    text = io.StringIO()
    writer = csv.writer(text, csv.excel_tab, lineterminator="\n")
    writer.writerow(["id", "token", "role"])
    for token, (name, role) in enumerate(zip(encoding.names, encoding.roles, strict=True)):
        writer.writerow([token, _cell(name), Role(role).name.lower()])
    return text.getvalue()


def in_a_line(names: Iterable[str]) -> str:
    """Join tokens' names with spaces, quoting any that holds a space or a line end itself."""
    return " ".join(
        name if name.isprintable() and " " not in name else json.dumps(name, ensure_ascii=False)
        for name in names
    )


def _cell(name: str) -> str:
    """Write as a Python literal whatever a reader would lose, or take for a formula."""
    is_plain = name.isprintable() and not name.lstrip().startswith(tuple("=+-@＝＋－＠'"))
    return name if is_plain and name not in _MISSING and not name.isspace() else repr(name)
