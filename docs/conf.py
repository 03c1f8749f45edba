"""The docs site. From the top folder: sphinx-build -W -c docs . site"""

import shutil
from pathlib import Path

from qiskit_genbound import __version__

project, release = "qiskit-genbound", __version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["*.md", "docs/**", "notebooks/*.ipynb", "hardware_jobs/*.md"]

# The tests run the notebooks. No page has typeset formulas, so none loads MathJax.
nb_execution_mode = "off"
myst_heading_anchors = 3

smartquotes = False  # they would turn --groups into a dash
default_role = "code"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 90
python_use_unqualified_type_names = True
napoleon_use_ivar = True
strip_signature_backslash = True  # keeps the underscore of certificate_
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = html_css_files = ["site.css"]

CONTENTS = {
    "Start here": ["docs/ideas", "notebooks/*"],
    "How to": [
        "docs/cli",
        "docs/models",
        "docs/certificates",
        "docs/rows",
        "docs/comparing",
        "docs/qfim",
        "docs/qfim-from-shots",
        "docs/hardware",
        "hardware_jobs/README",
    ],
    "Theory": ["docs/theorems", "docs/published-statements", "docs/reproduction"],
    "Benchmarks": ["docs/benchmarks/*"],
    "Reference": ["docs/api", "docs/reference", "docs/limits", "docs/formats"],
    "Project": ["CHANGELOG", "CONTRIBUTING"],
}


def add_contents(app, name, source) -> None:
    """The README gets the site's menu here, since a code host would show it as text."""
    for caption, pages in CONTENTS.items() if name == root_doc else ():
        source[0] += "\n".join(
            ["\n```{toctree}", ":hidden:", ":glob:", f":caption: {caption}", *pages, "```\n"]
        )


def add_index(app, error) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def parsable_defaults(app, what, name, obj, options, signature, returns):
    """A dataclass's `<factory>` is no Python, so Sphinx would print the signature raw."""
    return (signature.replace("<factory>", "..."), returns) if signature else None


def setup(app) -> None:
    app.connect("autodoc-process-signature", parsable_defaults)
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
