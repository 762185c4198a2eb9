"""Sections as one HTML file. The charts are drawn here, so the page reads without any script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from xml.etree import ElementTree

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from interpret_core.display.chart import Spec
from interpret_core.display.sections import Opening, Section, as_chart
from interpret_core.display.text import printable, shorten

STYLE = files(__package__).joinpath("static/page.css").read_text("utf-8")
SCRIPT = files(__package__).joinpath("static/tooltips.js").read_text("utf-8")


def script_source(script: str) -> str:
    """Gives the hash by which a content security policy allows exactly this script."""
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"


POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    f"form-action 'none'; script-src {script_source(SCRIPT)}"
)


def page(
    title: str,
    subtitles: Sequence[str],
    opening: Opening,
    sections: Sequence[Section],
    provenance: Mapping[str, str | None],
) -> str:
    """Any text may be a user's, and stays text."""
    return _TEMPLATES.get_template("page.html").render(
        title=title,
        subtitles=subtitles,
        verdict=opening.verdict,
        findings=opening.findings,
        sections=sections,
        warnings=opening.warnings,
        provenance=provenance,
    )


def _svg(spec: Spec, prefix: str) -> Markup:
    """Draws a chart with ids of its own, since all the charts of a page share one document."""
    root = ElementTree.fromstring(as_chart(spec).to_svg())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        for name in ("id", "clip-path", "fill", "stroke"):
            if value := element.get(name):
                own = prefix + value if name == "id" else value.replace("url(#", f"url(#{prefix}")
                element.set(name, own)
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _breakable(name: str) -> Markup:
    return Markup("_<wbr>").join(printable(name).split("_"))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "static"),
    autoescape=True,
    finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"svg": _svg, "breakable": _breakable, "shorten": shorten}
_TEMPLATES.globals.update(policy=Markup(POLICY), style=Markup(STYLE), script=Markup(SCRIPT))
