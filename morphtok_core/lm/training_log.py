"""A run's log, one JSON object a step, and its plot."""

import io
import json
import sys
import time
from pathlib import Path

from matplotlib.figure import Figure

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 1
_LOG = "log.jsonl"
_SECONDS_BETWEEN_LINES = 10
_PANELS = {
    "loss": "training loss, nats a token",
    "bits_per_byte": "validation, bits per byte",
    "tokens_per_second": "tokens a second",
}

Entry = dict[str, float]


def read_log(out: Path) -> list[Entry]:
    path = out / _LOG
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
        storage.write_bytes(out / _LOG, "".join(kept).encode())

    def add(self, entry: Entry) -> None:
        with (self._out / _LOG).open("a") as file:
            print(json.dumps({"format_version": FORMAT_VERSION, **entry}), file=file)
        if "bits_per_byte" in entry or time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            line = f"step {entry['step']}/{self._total_steps}  loss {entry['loss']:.4f}"
            line += f"  {entry['tokens_per_second']:,.0f} tokens/s"
            if "bits_per_byte" in entry:
                line += f"  validation {entry['bits_per_byte']:.4f} bits per byte"
            print(line, file=sys.stderr)

    def plot(self) -> None:
        entries = read_log(self._out)
        figure = Figure(figsize=(12, 3.5), layout="constrained")
        for axes, key in zip(figure.subplots(1, len(_PANELS)), _PANELS, strict=True):
            shown = [entry for entry in entries if key in entry]
            millions = [entry["tokens"] / 1e6 for entry in shown]
            axes.plot(millions, [entry[key] for entry in shown], ".-" if len(shown) < 50 else "-")
            axes.set(title=_PANELS[key], xlabel="million tokens")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=130)
        storage.write_bytes(self._out / "training.png", image.getvalue())
