"""The styles and scripts of the pages."""

from functools import cache
from importlib.resources import files

VIEWER_STYLE = ("viewer/viewer.css",)
VIEWER_SCRIPT = tuple(f"viewer/{name}.js" for name in ("dom", "diff", "lines", "passage", "viewer"))


@cache
def joined(*names: str) -> str:
    return "\n".join((files(__package__) / "pages" / name).read_text(encoding="utf-8") for name in names)
