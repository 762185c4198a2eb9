"""A picture of a result."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from interpret_core.errors import InputError

Spec: TypeAlias = dict[str, Any]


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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an SVG or PNG file, as its name says."""
        file = Path(path)
        suffix = file.suffix.lower()
        if suffix not in (".svg", ".png"):
            raise InputError("invalid_params", f"End the name {file.name!r} in .svg or .png.")
        file.write_bytes(self.to_png() if suffix == ".png" else self.to_svg().encode())

    def _repr_svg_(self) -> str:
        return self.to_svg()
