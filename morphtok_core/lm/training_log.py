"""A run's log, one JSON object a step, and its plot."""

import json
import logging
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.plots import plain_label, save_plot
from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 1
LOG = "log.jsonl"
PLOT = "training.png"
_SECONDS_BETWEEN_LINES = 10
_PANELS = {
    "loss": "training loss, nats a token",
    "bits_per_byte": "validation, bits per byte",
    "tokens_per_second": "tokens a second",
}

Entry = dict[str, Any]
logger = logging.getLogger(__name__)


def read_log(out: Path) -> list[Entry]:
    path = out / LOG
    # The text after the last newline is empty, or was cut short by a kill.
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    try:
        return [parse_versioned(line, path, FORMAT_VERSION) for line in lines]
    except ValueError as error:
        raise MorphtokError(
            f"{path}: is damaged or not morphtok's. Move it away, or choose another --out."
        ) from error


class TrainingLog:
    def __init__(self, out: Path, step: int, total_steps: int) -> None:
        """Open the log of a run that has made `step` steps, forgetting any later ones."""
        self._out, self._total_steps = out, total_steps
        self._next_line = 0.0
        kept = (json.dumps(entry) + "\n" for entry in read_log(out) if entry["step"] <= step)
        storage.write_bytes(out / LOG, "".join(kept).encode())

    def add(self, entry: Entry) -> None:
        with (self._out / LOG).open("a") as file:
            file.write(json.dumps({"format_version": FORMAT_VERSION, **entry}) + "\n")
        if "bits_per_byte" in entry or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            line = f"step {entry['step']}/{self._total_steps}  loss {entry['loss']:.4f}"
            line += f"  {entry['tokens_per_second']:,.0f} tokens/s"
            if "bits_per_byte" in entry:
                line += f"  validation {entry['bits_per_byte']:.4f} bits per byte"
            logger.info(line)
            for source, bits in bits_by_source(entry).items():
                logger.info(f"  {bits:.4f} bits per byte on {source}")

    def plot(self) -> None:
        save_plot(draw_log(read_log(self._out)), self._out / PLOT)


def draw_log(entries: list[Entry]) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    panels = dict(zip(_PANELS, figure.subplots(1, len(_PANELS)), strict=True))
    for key, axes in panels.items():
        _draw_curve(axes, {entry["tokens"]: entry[key] for entry in entries if key in entry})
        axes.set(title=_PANELS[key], xlabel="million tokens")
    sources: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for entry in entries:
        for source, bits in bits_by_source(entry).items():
            sources[source][entry["tokens"]] = bits
    if sources:
        axes = panels["bits_per_byte"]
        for points in sources.values():
            _draw_curve(axes, points)
        labels = ["all sources", *map(plain_label, sources)]
        figure.legend(axes.lines, labels, loc="outside lower center", ncols=2)
    return figure


def bits_by_source(entry: Entry) -> dict[str, float]:
    """Return each source's bits per byte, if the entry has them and there are several."""
    figures: dict[str, float] = entry.get("source_bits_per_byte", {})
    return figures if len(figures) > 1 else {}


def _draw_curve(axes: Axes, points: dict[int, float]) -> None:
    millions = [tokens / 1e6 for tokens in points]
    axes.plot(millions, list(points.values()), ".-" if len(points) < 50 else "-")
