"""The names under which pickle stores our classes and functions.

Pickle stores a class as its `__module__` and its name. `nn.Linear` is defined in
`nn.modules.layers`, so moving that file would break every pickle of a model. `publish` makes
pickle write `nn` instead. `redirect` opens older pickles, which do name files.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from typing import Any

_published: dict[str, Mapping[str, str]] = {}


class _ModuleName(str):
    """The name of the module that defines something. It is pickled as a public module's name.

    A plain `__module__ = "nn"` would hide the source from `inspect`, IPython and doctest.
    """

    public: str

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self.public,)


def publish(namespace: str, elsewhere: Mapping[str, str] = {}) -> None:
    """Make pickle store the classes and functions of a public module under that module's name.

    This holds from pickle's protocol 4, the default, upwards. It imports nothing, so call it
    again after loading more of the package.

    Parameters
    ----------
    namespace : str
        The name of the public module, which has been imported.
    elsewhere : mapping of str to str
        Further names, each with the module that holds it. They are added to the public module
        once their own module has been imported.

    Examples
    --------
    >>> import pickle
    >>> b"nn.modules" in pickle.dumps(nn.Linear)  # nn has called publish("nn")
    False
    """
    _published[namespace] = elsewhere
    for public, homes in list(_published.items()):  # one module's code may load another's classes
        names = vars(sys.modules[public])
        for name, home in homes.items():
            if name not in names and hasattr(sys.modules.get(home), name):
                names[name] = getattr(sys.modules[home], name)
        for name, thing in list(names.items()):
            if callable(thing) and getattr(thing, "__qualname__", None) == name:
                _store_under(public, thing)


def _store_under(public: str, thing: Any) -> None:
    """Give a class or function its public module, unless it has one or is another package's."""
    home = getattr(thing, "__module__", None) or ""
    if isinstance(home, _ModuleName) or not home.startswith(public.partition(".")[0] + "."):
        return
    if isinstance(thing, type) and issubclass(thing, Warning):
        return  # pytest-xdist sends a warning's `__module__` in a format for plain strings only
    line = vars(thing).get("__firstlineno__")
    thing.__module__ = name = _ModuleName(home)
    name.public = public
    if line is not None:  # Python 3.13 deletes this when `__module__` is set; `inspect` needs it
        thing.__firstlineno__ = line


def redirect(paths: Iterable[str], namespace: str) -> None:
    """Let pickles that name these modules find their classes and functions in another module.

    Parameters
    ----------
    paths : iterable of str
        Modules that no longer exist, or that have been imported and have lost some names.
    namespace : str
        The module that has those names now. It is imported when a pickle asks for one.

    Examples
    --------
    >>> import pickle
    >>> ag.extend.redirect(["old_layers"], "nn")
    >>> pickle.loads(b"cold_layers\\nLinear\\n.") is nn.Linear
    True
    """
    for path in paths:
        module = sys.modules.setdefault(path, module_from_spec(ModuleSpec(path, None)))
        vars(module)["__getattr__"] = partial(_look_up, path, namespace)


def _look_up(path: str, namespace: str, name: str) -> object:
    """The `__getattr__` of an old module. Tools that ask it for `__file__` import nothing."""
    if not name.startswith("__") and hasattr(module := import_module(namespace), name):
        return getattr(module, name)
    raise AttributeError(f"module {path!r} has no attribute {name!r}")
