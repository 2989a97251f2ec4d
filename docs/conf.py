"""Settings of the site. From the project's folder: sphinx-build -W -c docs . build/site

The source folder is the whole project, so that a link from one Markdown file to another, or to a
notebook, works both in the site and in the repository.
"""

import inspect
import sys
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent))

import autograd_core as ag  # noqa: E402
from docs import public_api  # noqa: E402

project = "autograd-core"
release = ag.__version__
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "notebooks/*", "nn/datasets/CREDITS.md"]
exclude_patterns = [".*", "build"]

myst_enable_extensions = ["amsmath", "dollarmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
nb_execution_mode = "off"  # the tests run the notebooks; the site shows their stored outputs

default_role = "code"
autodoc_typehints = "none"  # the docstrings give each type, with its shape
autodoc_preserve_defaults = True
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = False
html_show_copyright = False


def entry(name, thing):
    """The reference's entry for one function or class, as lines of reStructuredText."""
    if not inspect.isclass(thing):
        return [f".. autofunction:: {name}", ""]
    # A method is described once, in the first public class that has it.
    inherited = [
        member
        for base in thing.__mro__[1:]
        if base in PUBLIC_CLASSES
        for member in public_api.members(base).values()
    ]
    signature = "" if public_api.is_constructed(thing) else "()"
    lines = [f".. autoclass:: {name}{signature}"]
    if base := next((base for base in thing.__mro__[1:] if base in PUBLIC_CLASSES), None):
        lines += ["", f"   It also has the methods of :class:`~{PUBLIC_CLASSES[base]}`."]
    for key, member in public_api.members(thing).items():
        if member not in inherited:
            lines += ["", f"   .. auto{'method' if callable(member) else 'property'}:: {key}"]
    return [*lines, ""]


def reference_page(module_name):
    """A table of a module's public names, and then an entry for each."""
    module, things = import_module(module_name), public_api.public(module_name)
    lines = [module_name, "=" * len(module_name), "", f".. automodule:: {module_name}", ""]
    lines += [".. autosummary::", "   :nosignatures:", "", *[f"   {name}" for name in things], ""]
    for name, thing in things.items():
        lines += entry(name, thing)
    for name, text in public_api.CONSTANTS.items():
        if name in module.__all__:
            lines += [f".. data:: {name}", "", f"   {text}", ""]
    return "\n".join(lines)


PUBLIC_CLASSES = {
    thing: f"{module}.{name}"
    for module in public_api.MODULES
    for name, thing in public_api.public(module).items()
    if inspect.isclass(thing)
}


def write_reference(app):
    (DOCS / "api").mkdir(exist_ok=True)
    for module in public_api.MODULES:
        path, text = DOCS / "api" / f"{module}.rst", reference_page(module)
        if not path.exists() or path.read_text("utf-8") != text:  # or Sphinx would read it again
            path.write_text(text, "utf-8")


def write_front_page(app, error):
    """Sends a visitor of the site's top folder to the first page."""
    redirect = f'<!doctype html><meta http-equiv="refresh" content="0; url={root_doc}.html">'
    Path(app.outdir, "index.html").write_text(redirect, "utf-8")


def setup(app):
    app.connect("builder-inited", write_reference)
    app.connect("build-finished", write_front_page)
