"""How results show themselves in a terminal and in Jupyter."""

import html


class Readable:
    """Gives a result one summary, its `__str__`, for `repr` and for notebooks."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        headline, _, details = html.escape(str(self)).partition("\n")
        return f'<p><b>{headline}</b></p><pre style="white-space:pre-wrap">{details}</pre>'
