"""The public names of the project, and what their docstrings leave out.

    python docs/public_api.py             lists what is missing, file by file
    python docs/public_api.py nn/optim    only in the files whose path contains this text

The reference of the site is made from the same list of names.
"""

import inspect
import sys
from collections import defaultdict
from dataclasses import is_dataclass
from functools import cached_property
from importlib import import_module

from numpydoc.docscrape import NumpyDocString

from autograd_core.engine.op import Op
from autograd_core.ops import on_demand

MODULES = [
    "autograd_core",
    "autograd_core.linalg",
    "autograd_core.random",
    "autograd_core.scipy.integrate",
    "autograd_core.scipy.linalg",
    "autograd_core.scipy.special",
    "autograd_core.extend",
    "nn",
    "nn.datasets",
    "nn.plots",
    "nn.perceptron",
    "nn.sklearn",
    "nn.distributed",
]
# These cannot hold a docstring.
CONSTANTS = {
    "Data": "The type of anything that an op takes.",
    "Key": "The type of a random key.",
    "NUMBERS": "Python's three kinds of number.",
    "REGISTRY": "The built-in ops that have been loaded, by name.",
}
# Users receive instances of these classes, and never construct one.
RESULTS = {"Animation", "Estimate"}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").split(".")[0] in ("autograd_core", "nn")


def public(module_name):
    """The functions and classes that a module exports, by name."""
    module = import_module(module_name)
    names = {*module.__all__, *(on_demand.FUNCTIONS if module_name == "autograd_core" else ())}
    things = {name: getattr(module, name) for name in sorted(names, key=lambda x: (x.lower(), x))}
    return {
        name: thing
        for name, thing in things.items()
        if name not in CONSTANTS and not inspect.ismodule(thing)
    }


def members(cls):
    """The public methods and properties that this project gives to a class, by name."""
    found = {}
    for base in filter(is_ours, reversed(cls.__mro__)):
        for name, member in vars(base).items():
            if isinstance(member, property | cached_property):
                found[name] = member
            elif inspect.isroutine(member) and is_ours(getattr(cls, name)):
                found[name] = getattr(cls, name)
    return {name: found[name] for name in dir(cls) if name in found and name[0] != "_"}


def documented(thing):
    """The names in the Parameters sections of a docstring, in order."""
    sections = NumpyDocString(inspect.getdoc(thing) or "")
    entries = sections["Parameters"] + sections["Other Parameters"]
    if is_dataclass(thing):  # its parameters are its attributes
        entries += sections["Attributes"]
    return [name.strip(" *\\") for entry in entries for name in entry.name.split(",")]


def is_constructed(cls):
    return not issubclass(cls, Exception) and cls.__name__ not in RESULTS


def missing(thing):
    """What the docstring of a function or class leaves out."""
    if not inspect.getdoc(thing):
        return ["a docstring"]
    if not callable(thing) or (inspect.isclass(thing) and not is_constructed(thing)):
        return []
    if isinstance(thing, Op):  # its inputs have positions, but no names
        return [] if len(documented(thing)) >= len(thing.rules) else ["its inputs"]
    known = {"self", "cls", *documented(thing)}
    if inspect.isclass(thing) and thing.__init__ is object.__init__:
        known |= {"args", "kwargs"}
    return [name for name in inspect.signature(thing).parameters if name not in known]


def file_of(thing):
    thing = getattr(thing, "fget", None) or getattr(thing, "func", thing)
    if isinstance(thing, Op):
        return "autograd_core/ops"
    if inspect.isclass(thing):  # its __module__ is the public name, which pickles use
        methods = [each for each in vars(thing).values() if inspect.isfunction(each)]
        thing = next((each for each in methods if is_ours(each)), thing)
    module = getattr(inspect.unwrap(thing), "__globals__", {}).get("__name__", thing.__module__)
    return module.replace(".", "/")


def undocumented():
    """For each file, lines such as ``nn.fit: epochs, seed``."""
    things = {}
    for module in MODULES:
        for name, thing in public(module).items():
            things.setdefault(thing, f"{module}.{name}")
            if inspect.isclass(thing):
                for key, member in members(thing).items():
                    things.setdefault(member, f"{module}.{name}.{key}")
    report = defaultdict(list)
    for thing, name in things.items():
        if lacking := missing(thing):
            report[file_of(thing)].append(f"{name}: {', '.join(lacking)}")
    return dict(sorted(report.items()))


if __name__ == "__main__":
    wanted = sys.argv[1].removesuffix(".py") if sys.argv[1:] else ""
    report = {file: lines for file, lines in undocumented().items() if wanted in file}
    for file, lines in report.items():
        print(file, *lines, sep="\n    ")
    sys.exit(bool(report))
