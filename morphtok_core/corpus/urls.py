"""Finding the field that holds a record's URL, for `--exclude`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from morphtok_core.corpus.fields import field_names, find_field, holds_text, plain_name
from morphtok_core.corpus.formats.probe import Probe
from morphtok_core.corpus.splits import FieldPath
from morphtok_core.errors import MorphtokError

# FineWeb's, datatrove's, and OSCAR's in each of its releases. An `author.url` is no page's own.
_USUAL = re.compile(r"(meta(data)?\.)?ur[li]|(.*\.)?warctargeturi")


def check_url_field(probes: Sequence[Probe], name: str) -> None:
    known = [path for probe in probes for path in probe.fields]
    if not find_field(known, name):
        raise MorphtokError(
            f"--url-field: the input has no field {name}. Found: {field_names(known)}."
        )


def bind_urls(probes: Sequence[Probe], name: str | None, source: str) -> list[Probe]:
    """Give each file of a source its URL field: the one called `name`, or else the usual one."""
    paths = [_find(probe, name) for probe in probes]
    if not (elsewhere := next(filter(None, paths), None)):
        known = field_names(path for probe in probes for path in probe.fields)
        raise MorphtokError(
            f"--exclude: {source} has no URL field, so nothing could be left out of it. Found: "
            f"{known}. Name the field with --url-field, or write this source to its own output."
        )
    # A file's first records may lack a field that its later ones have.
    return [
        replace(probe, file=probe.file.read_as(url_field=path or elsewhere))
        if probe.fields
        else probe
        for probe, path in zip(probes, paths, strict=True)
    ]


def _find(probe: Probe, name: str | None) -> FieldPath | None:
    usual = [path for path in probe.fields if _USUAL.fullmatch(plain_name(".".join(path)))]
    found = [path] if name and (path := find_field(probe.fields, name)) else usual
    if rivals := [path for path in found if len(path) == min(map(len, found))]:
        if rivals[1:]:
            raise MorphtokError(
                f"{probe.file.name}: {field_names(rivals)} could each hold a page's URL. Name one "
                "with --url-field."
            )
        path = rivals[0]
        is_text = path not in probe.types or holds_text(probe.types[path])
        if path == probe.file.layout.text_field or not is_text:
            raise MorphtokError(
                f"{probe.file.name}: its field {field_names([path])} does not hold URLs. Name the "
                "right one with --url-field."
            )
        return path
    return None
