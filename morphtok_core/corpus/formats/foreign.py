"""Files that hold documents in a form that morphtok would misread. Each is refused by name."""

import re
from collections.abc import Iterable
from typing import Any

from morphtok_core.corpus.fields import field_names, find_text_field
from morphtok_core.corpus.splits import InputFile
from morphtok_core.errors import MorphtokError

_TO_JSON_LINES = 'to_json(PATH, orient="records", lines=True)'
_ARCHIVE = re.compile(rb"\s*(WARC/\d+\.\d+\r?\n|filedesc://)")
_MARKUP = {
    rb"\s*(<\?xml [^>]*>\s*)?<mediawiki\b": "is a MediaWiki XML dump. Extract its articles first",
    rb"\s*<\?xml\s": "is XML. Extract its text to JSON Lines first",
    rb'\s*<doc id="': "has WikiExtractor's <doc> tags. Extract it again with --json",
}


def refuse_web_archive(file: InputFile, head: bytes) -> None:
    if _ARCHIVE.match(head):
        raise MorphtokError(
            f"{file.name}: is a WARC archive (such as Common Crawl's WET), whose headers would be "
            "read as text. Convert it to JSON Lines first, as datatrove's WarcReader and "
            "JsonlWriter do."
        )


def refuse_markup(file: InputFile, head: bytes) -> None:
    for start, problem in _MARKUP.items():
        if re.match(start, head):
            raise MorphtokError(
                f"{file.name}: {problem}, or give --documents to read it with its tags."
            )


def refuse_table_in_an_object(file: InputFile, whole: dict[str, Any], name: str | None) -> None:
    """Refuse a file's only JSON object if it holds many records, lest it pass for metadata."""
    if orient := _pandas_orient(whole, name):
        raise MorphtokError(
            f'{file.name}: is a whole table in one JSON object, as pandas writes with orient="'
            f'{orient}". Write it again with {_TO_JSON_LINES}.'
        )
    for key, value in whole.items():
        items = value if isinstance(value, list) else []
        is_texts = _has_prose(items) and _is_text_name(key.removesuffix("s"), name)
        if _has_documents(items, name) or is_texts:
            raise MorphtokError(
                f"{file.name}: holds its documents in a list, under {field_names([(key,)])}. "
                f"Write them one a line, as pandas does with {_TO_JSON_LINES}, or join them first."
            )


def not_objects(file: InputFile, reason: str) -> MorphtokError:
    return MorphtokError(
        f"{file.name}: its first records are not JSON objects ({reason}). Each should look like "
        f'{{"text": "..."}}, as pandas writes with {_TO_JSON_LINES}. '
        "To read plain text, name the file .txt and give --documents."
    )


def _pandas_orient(whole: dict[str, Any], name: str | None) -> str | None:
    values = list(whole.values())
    if isinstance(whole.get("data"), list):
        if whole.keys() & {"columns", "index"}:
            return "split"
        if isinstance(whole.get("schema"), dict):
            return "table"
    cells = [cell for row in values for cell in (row.values() if isinstance(row, dict) else [row])]
    # A classifier's labels are numbered too, but have no spaces.
    if (_is_numbered(whole) and _has_prose(cells)) or _has_documents(values, name):
        return "index"
    columns = [value for value in values if isinstance(value, dict) and "dtype" not in value]
    if len(columns) < len(values) or len({tuple(column) for column in columns}) != 1:
        return None
    of_strings = [key for key in whole if any(isinstance(v, str) for v in whole[key].values())]
    has_text = any(_is_text_name(key, name) for key in of_strings)
    return "columns" if has_text or (_is_numbered(columns[0]) and _has_prose(cells)) else None


def _is_numbered(mapping: dict[str, Any]) -> bool:
    return all(key.isdecimal() for key in mapping)


def _has_prose(values: Iterable[object]) -> bool:
    return any(isinstance(value, str) and " " in value for value in values)


def _has_documents(records: Iterable[object], name: str | None) -> bool:
    return any(
        isinstance(value, str) and _is_text_name(key, name)
        for record in records
        if isinstance(record, dict)
        for key, value in record.items()
    )


def _is_text_name(key: str, name: str | None) -> bool:
    return find_text_field([(key,)], name and name.rpartition(".")[2]) is not None
