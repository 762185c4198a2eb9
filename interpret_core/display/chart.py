"""A picture of a result."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from interpret_core.display.text import printable
from interpret_core.errors import InputError

Spec: TypeAlias = dict[str, Any]
_MOST_PIXELS = 5_000


@dataclass(frozen=True, repr=False)
class Chart:
    """A Vega-Lite chart. `spec` holds its data, and any Vega-Lite tool can restyle it."""

    spec: Spec

    def to_svg(self) -> str:
        import vl_convert

        return vl_convert.vegalite_to_svg(self.spec, allowed_base_urls=[])

    def to_png(self) -> bytes:
        import vl_convert

        return vl_convert.svg_to_png(self.to_svg(), scale=2)

    def to_pdf(self) -> bytes:
        import vl_convert

        return vl_convert.svg_to_pdf(self.to_svg())

    def styled(
        self, *, width: int | None = None, height: int | None = None, title: str | None = None
    ) -> "Chart":
        """Give a copy with a title, or with each panel's plotting area at this size in pixels."""
        spec = deepcopy(self.spec)
        for side, pixels in (("width", width), ("height", height)):
            if pixels is not None:
                require_count(side, pixels, _MOST_PIXELS)
                for panel in spec.get("concat", [spec]):
                    _stretch(list(_views(panel)), side, pixels)
        if title is not None and "concat" in spec:
            spec["title"] = {"text": printable(title), "fontSize": 17, "offset": 14, "limit": 0}
        elif title is not None:
            spec["title"] = spec.get("title", {}) | {"text": printable(title), "limit": 0}
        return Chart(spec)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an SVG, PNG or PDF file, as its name says."""
        file = Path(path)
        forms = {".svg": lambda: self.to_svg().encode(), ".png": self.to_png, ".pdf": self.to_pdf}
        if (draw := forms.get(file.suffix.lower())) is None:
            raise InputError("invalid_params", f"End the name {file.name!r} in .svg, .png or .pdf.")
        file.write_bytes(draw())

    def _repr_svg_(self) -> str:
        return self.to_svg()


def require_count(name: str, value: object, most: int) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        message = f"{name} is {value!r}. Give a whole number from 1 to {most:,}."
        raise InputError("invalid_params", message, option=name)


def _views(panel: Spec) -> Iterator[Spec]:
    """A panel may have several views, such as a curve above a histogram."""
    if "width" in panel:
        yield panel
    for part in (*panel.get("vconcat", ()), *panel.get("hconcat", ())):
        yield from _views(part)


def _stretch(views: list[Spec], side: str, pixels: int) -> None:
    """Resize the main view, and those that share its axis."""
    largest = max((view[side] for view in views), default=0)
    for view in views:
        if view[side] == largest:
            view[side] = int(pixels)
