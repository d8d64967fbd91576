"""HTML by which results show themselves in a notebook."""

import base64
import html
import io
from collections.abc import Iterable, Sequence

from PIL import Image

from quantize.options.checks import fitted_size

_SIDE = 1024  # A larger picture is shown smaller.
_ROW = '<div style="display:flex;flex-wrap:wrap;gap:8px;align-items:flex-start">{}</div>'


def png_of(image: Image.Image) -> bytes:
    shown = image.convert("RGBA").resize(fitted_size(image.size, (_SIDE, _SIDE)), reducing_gap=2)
    shown.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def figures(pictures: dict[str, bytes]) -> str:
    """PNG files side by side, by their captions."""
    return _ROW.format(
        "".join(
            f'<figure style="margin:0;flex:0 1 auto;max-width:{98 // len(pictures)}%">'
            f'<img src="data:image/png;base64,{base64.b64encode(data).decode()}" '
            f'alt="{html.escape(caption)}" style="max-width:100%">'
            f"<figcaption>{html.escape(caption)}</figcaption></figure>"
            for caption, data in pictures.items()
        )
    )


def swatches(labelled: Iterable[tuple[str, str]]) -> str:
    """Of hex colours, each with a label."""
    return _ROW.format(
        "".join(
            f'<div><div style="width:80px;height:56px;border:1px solid #8886;background:{code}">'
            f"</div><code>{code}</code><br>{html.escape(label)}</div>"
            for code, label in labelled
        )
    )


def table(caption: str, head: Sequence[str], rows: Iterable[Iterable[float]]) -> str:
    titles = "".join(f"<th>{html.escape(title)}</th>" for title in head)
    body = "".join(f"<tr>{''.join(f'<td>{value:.6g}</td>' for value in row)}</tr>" for row in rows)
    return f"<table><caption>{html.escape(caption)}</caption><tr>{titles}</tr>{body}</table>"
