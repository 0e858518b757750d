"""A result made readable, for the web pages and for `bratscore score --report`.

Nothing here needs the `server` extra.
"""

from pathlib import Path

STYLESHEET = Path(__file__).parent / "report.css"
