"""What the plots of training and of scores have in common."""

import io

from matplotlib.figure import Figure

from morphtok_core import storage


def plain_label(name: str) -> str:
    """Between dollar signs, a name would be read as mathematics."""
    return name.replace("$", r"\$")


def save_plot(figure: Figure, url: storage.Location) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    storage.write_bytes(url, image.getvalue())
