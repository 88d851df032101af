"""The viewer's pages as the output of a notebook's cell."""

import html
from collections.abc import Callable

from ._errors import Error


def cell(page: Callable[[], str], text: str) -> str:
    """The page in a frame whose scripts cannot reach the notebook; in a build without the viewer, the text."""
    try:
        source = html.escape(page())
    except Error:
        return f"<pre>{html.escape(text)}</pre>"
    style = "width: 100%; height: 640px; border: 0; resize: vertical"
    rights = 'sandbox="allow-scripts" allow="clipboard-write"'
    return f'<iframe title="Tautomer" {rights} style="{style}" srcdoc="{source}"></iframe>'
