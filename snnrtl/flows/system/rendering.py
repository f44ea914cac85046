"""Every page comes from `templates/`. In HTML and SVG, a user's text is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_TEMPLATES = Environment(
    loader=PackageLoader("snnrtl.flows"),
    autoescape=select_autoescape(("html", "svg")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["number"] = "{:,.0f}".format


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
