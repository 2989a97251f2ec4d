"""Writes reference.md from `__all__` and the docstrings: python docs/make_reference.py"""

import inspect
import re
from importlib import import_module
from pathlib import Path

from autograd_core.engine.op import Op

MODULES = [
    "autograd_core",
    "autograd_core.linalg",
    "autograd_core.random",
    "autograd_core.extend",
    "nn",
    "nn.datasets",
    "nn.plots",
    "nn.perceptron",
    "nn.sklearn",
    "nn.distributed",
]
CONSTANTS = {
    "Data": "The type of anything that an op takes.",
    "Key": "The type of a key.",
    "NUMBERS": "Python's three kinds of number.",
    "REGISTRY": "The built-in ops that have been loaded, by name.",
}  # these cannot hold a docstring
RESULTS = {"Animation", "Estimate"}  # classes that users receive, and never construct
HEAD = """# Reference

Every public name, with the first paragraph of its docstring; `help(name)` has the rest. The other
functions of NumPy and SciPy are in [Ops](ops.md). Any other name is internal and may change.
`python docs/make_reference.py` writes this page.
"""


def public(module_name):
    module = import_module(module_name)
    things = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    return {name: thing for name, thing in things.items() if name not in CONSTANTS}


def summary(thing):
    paragraph = (thing.__doc__ or inspect.getdoc(thing)).strip().split("\n\n")[0]
    return " ".join(paragraph.split()).replace("|", r"\|")


class Shown(str):
    __repr__ = str.__str__


def call(name, thing):
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    if inspect.ismodule(thing) or is_error or name in RESULTS:
        return name
    if isinstance(thing, Op):
        return f"{name}({['x', 'a, b', 'condition, a, b'][len(thing.rules) - 1]})"
    parameters = [
        p.replace(annotation=p.empty, default=Shown(p.default.__name__))
        if inspect.isfunction(p.default)
        else p.replace(annotation=p.empty)
        for p in inspect.signature(thing).parameters.values()
    ]
    return name + re.sub(r" at 0x\w+", "", str(inspect.Signature(parameters)))


def members(thing):
    """A class's public base, and the methods and properties that this project adds to that."""
    if not inspect.isclass(thing):
        return ""
    exported = [each for module in MODULES for each in public(module).values()]
    base = next((c for c in thing.__mro__[1:] if c in exported), object)
    ours = [c for c in thing.__mro__ if c.__module__.split(".")[0] in ("autograd_core", "nn")]
    names = {name for c in ours for name in vars(c) if not name.startswith(("_", "set_"))}
    added = ", ".join(f"`{name}`" for name in sorted(names - set(dir(base))))
    return f" Extends `{base.__name__}`." * (base is not object) + f" Has {added}." * bool(added)


def page():
    lines = [HEAD]
    for module in MODULES:
        lines += [f"## `{module}`\n", "| name | what it is |", "|---|---|"]
        for name, thing in public(module).items():
            lines.append(f"| `{call(name, thing)}` | {summary(thing)}{members(thing)} |")
        exported = import_module(module).__all__
        lines += [f"| `{name}` | {text} |" for name, text in CONSTANTS.items() if name in exported]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(page(), "utf-8")
