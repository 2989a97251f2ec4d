"""Decides what runs in place of each function that adapted code calls."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from functools import cache, partial, wraps
from importlib import import_module
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any, TypeVar

import numpy as np

from ..engine.errors import TraceError
from ..engine.mode import current_mode, raising_refusals, remembered
from ..engine.operand import Operand, pack
from ..ops import require
from ..ops.composed.sparse import matmul
from ..ops.views import VIEWS
from ..tensors.advice import ADAPT
from ..tensors.variable import Variable
from ..tracing.calls import is_watched, unwatched
from ..tracing.known import ORIGINALS, OWN_PACKAGES, STANDARD, is_in, is_users
from ..tracing.refusals import shown, users_line
from ..trees import flatten, map_leaves
from . import buffers, swaps
from .rewriting import rewritten

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

LIBRARIES = {"numpy", "scipy", "pandas", "math", "cmath", "statistics"}
DISPATCHER = type(np.sum)  # of the NumPy functions that hand a Tensor to us
NO_VERSION = "it has no differentiable version. Write it with other functions, or use ag.primitive."
SEARCH = "a search has no derivative. Use ag.root, on the equation or on the gradient."
LIMITS = "ag.adapt does not reach properties, operators, or arrays that were made before the call."

_copies: dict[int, tuple[CodeType, CodeType | str]] = {}  # by id: the code, and `rewritten` of it


def adapt(f: F) -> F:
    """Make a function's NumPy, SciPy and `math` calls differentiable, without editing it.

    Use it when `ag.grad(f)` refuses `np.asarray(x)`, `float(x)`, `math.exp(x)`, `X.dot(x)`,
    `scipy.stats`, or an assignment to an array from `np.zeros`. The Python functions that f calls
    are adapted too. No module is changed, and on plain arrays f itself runs.

    Parameters
    ----------
    f : callable
        A function, a lambda, a method or a callable object. Its source must be in a file or in a
        notebook's cell.

    Returns
    -------
    callable
        A function with the same arguments, for `ag.grad`, `ag.jit` and the other transforms.

    Examples
    --------
    >>> from scipy.optimize import rosen  # it starts with `asarray(x)`
    >>> ag.grad(ag.adapt(rosen))(np.array([0.0, 1.0]))
    array([ -2., 200.])
    """
    if not callable(f):
        raise TypeError(f"adapt: expected a function, got {type(f).__name__}. Write adapt(f)(x).")

    @wraps(f, updated=())
    def adapted(*args: Any, **keywords: Any) -> Any:
        is_transformed = current_mode().transforming or current_mode().tracer is not None
        given = buffers.operands_in(flatten((args, keywords))[0])
        if not is_transformed and not given:
            return f(*args, **keywords)
        with raising_refusals(), buffers.adapting():
            try:
                result = callee(f)(*args, **keywords)
            except Exception as error:
                for refusal in current_mode().refusals or ():
                    if ADAPT in str(refusal):  # the user has taken that advice already
                        refusal.args = (str(refusal).replace(ADAPT, LIMITS) + _last_line(error),)
                raise
        has_tensors = any(isinstance(x, Variable) for x in given)
        return result if has_tensors else map_leaves(_as_array, result)

    return adapted  # type: ignore[return-value]


def _as_array(x: Any) -> Any:
    """A buffer as an array again, for a caller such as `vmap` that has passed no Tensor."""
    return x._read() if isinstance(x, Variable) and not x.requires_grad else x


def callee(f: Any) -> Any:
    """What adapted code calls in place of f."""
    return unwatched(_choose, f) if buffers.is_adapting() else f


def _choose(f: Any) -> Any:
    always, on_tracked = _tables(
        tuple(x for x in (*swaps.SWAPS, "scipy.integrate") if x in sys.modules)
    )
    owner = f.__self__ if type(f) in (MethodType, BuiltinFunctionType) else None
    if id(f) in always:
        return always[id(f)]
    if id(f) in on_tracked:
        return partial(_call_library, f, on_tracked[id(f)])
    if type(f) is partial:
        return partial(_choose(f.func), *f.args, **f.keywords)
    if isinstance(owner, Operand):
        ours = swaps.METHODS.get(f.__name__)
        return partial(_guarded, f, partial(ours, owner) if ours else f)
    if type(owner) is np.ndarray and f.__name__ in ("dot", "clip", "take", "searchsorted"):
        return partial(_call_library, f, partial(getattr(np, f.__name__), owner))
    module = _module_of(f)
    if is_in(module, {"scipy.optimize"}) and type(f) is FunctionType:
        return partial(_search, f)
    if is_in(module, LIBRARIES) and not is_in(module, {"scipy._lib"}):  # its `xp.zeros` is there
        return partial(_call_library, f, None)
    if not callable(f) or is_in(module, OWN_PACKAGES) or is_in(module, STANDARD):
        return f
    copy = _copy_of(f)
    return partial(_call_library, f, None) if type(copy) is str else copy


def _module_of(f: Any) -> str | None:
    """Where a callable comes from. A decorator's wrapper counts as the function that it wraps."""
    if type(f) is MethodType:
        return _module_of(f.__func__)
    if type(f) is FunctionType:
        home = f.__globals__.get("__name__")
        return home if is_in(home, OWN_PACKAGES) else f.__module__
    if type(f) is BuiltinFunctionType:
        return f.__module__ or type(f.__self__).__module__
    return f.__module__ if isinstance(f, type) else type(f).__module__


def _copy_of(f: Any) -> Any:
    """A callable like f whose Python code is rewritten, or else the reason why there is none."""
    if type(f) is MethodType:
        copy = _copy_of(f.__func__)
        return copy if type(copy) is str else MethodType(copy, f.__self__)
    if type(f) is FunctionType:
        return _copy_of_function(f)
    if type(type(f).__call__) is FunctionType:
        return _copy_of(MethodType(type(f).__call__, f))
    if isinstance(f, type) and type(start := f.__init__) is FunctionType:  # type: ignore[misc]
        copy = _copy_of_function(start)
        is_usual = f.__new__ is object.__new__ and type(copy) is not str
        return partial(_construct, f, copy) if is_usual else f
    return f if isinstance(f, type) and is_users(f.__module__) else NO_VERSION


def _copy_of_function(f: FunctionType) -> Any:
    code = f.__code__
    if id(code) in ORIGINALS or is_in(f.__globals__.get("__name__"), OWN_PACKAGES):
        return f  # it is ours, or adapted code has defined it
    if id(code) not in _copies:
        _copies.setdefault(id(code), (code, rewritten(code, f.__globals__, Hooks)))
    if isinstance(new := _copies[id(code)][1], str):
        return new
    copy = FunctionType(new, f.__globals__, f.__name__, f.__defaults__, f.__closure__)
    copy.__kwdefaults__ = f.__kwdefaults__
    return copy


def _construct(cls: type, start: Function, /, *args: Any, **keywords: Any) -> Any:
    instance: Any = object.__new__(cls)
    start(instance, *args, **keywords)
    return instance


@cache
def _tables(modules: tuple[str, ...]) -> tuple[dict[int, Function], dict[int, Function]]:
    """The swaps by the id of the function, for the modules that the program has imported."""

    def by_id(table: dict[str, dict[str, Function]]) -> dict[int, Function]:
        pairs = [(sys.modules[x], table[x]) for x in modules if x in table]
        return {id(getattr(x, name)): ours for x, names in pairs for name, ours in names.items()}

    always, on_tracked = by_id(swaps.ALWAYS), by_id(swaps.SWAPS)
    for f in (getattr(np, name) for name in swaps.BUFFERS):
        always[id(f)] = partial(_call_for_buffer, f, on_tracked.get(id(f)))
    for f in (map, np.apply_along_axis):
        always[id(f)] = partial(_call_with_callback, f)
    if "scipy.integrate" in modules:
        for name in swaps.INTEGRATORS:
            ours = getattr(import_module("autograd_core.scipy.integrate"), name)
            always[id(getattr(sys.modules["scipy.integrate"], name))] = partial(_integrate, ours)
    return always, on_tracked


def _call_for_buffer(f: Function, ours: Any, /, *args: Any, **keywords: Any) -> Any:
    f = {np.empty: np.zeros, np.empty_like: np.zeros_like}.get(f, f)  # type: ignore[assignment]
    return buffers.as_buffer(_call_library(f, ours, *args, **keywords))


def _call_with_callback(f: Function, callback: Any, /, *args: Any, **keywords: Any) -> Any:
    return f(callee(callback), *args, **keywords)


def _integrate(ours: Function, /, *args: Any, **keywords: Any) -> Any:
    """Call our integrator. It calls the right-hand side itself, so we adapt that first."""
    keywords |= {key: adapt(keywords[key]) for key in ("func", "fun") if key in keywords}
    try:
        return ours(*map(adapt, args[:1]), *args[1:], **keywords)
    except Exception as error:  # SciPy might have gone on, so no `except` may hide this
        remembered(error)
        raise


def _search(f: Function, /, *args: Any, **keywords: Any) -> Any:
    """Call a solver of SciPy's. The derivative of its steps is not that of the solution."""

    def untracked(objective: Any) -> Any:
        @wraps(objective, updated=())
        def checked(*args: Any, **keywords: Any) -> Any:
            if buffers.any_followed(result := objective(*args, **keywords)):
                raise remembered(TypeError(f"{_refusal(f)}{SEARCH}\n{users_line()}"))
            return result

        return checked if callable(objective) else objective

    keywords = {key: untracked(x) for key, x in keywords.items()}
    return _call_library(f, None, *map(untracked, args), **keywords)


def _call_library(f: Any, ours: Function | None, /, *args: Any, **keywords: Any) -> Any:
    """Call a library's function, or one with no source. Only tracked arguments change anything."""
    if type(f) is BuiltinFunctionType and is_watched():  # `jit` has to learn whose call this is
        sys.getprofile()(sys._getframe(1), "c_call", f)  # type: ignore[misc]
    operands = buffers.operands_in((args, [*keywords.values()]))
    if buffers.any_followed(operands):
        return _guarded(f, ours or unwatched(_for_tracked, f, operands[0]), *args, **keywords)
    if not operands or (type(f) is DISPATCHER and f.__name__ in VIEWS):
        return f(*args, **keywords)
    return buffers.call_on_arrays(f, args, keywords)


def _for_tracked(f: Any, x: Any) -> Function:
    """What to call for a function that is not in the table, when x is among its arguments."""
    # NumPy does not look inside a list for Tensors, as in np.exp([a, b]).
    if type(f) is np.ufunc:
        return lambda *args, **keywords: f(*map(pack, args), **keywords)
    if type(f) is DISPATCHER:
        return lambda *args, **keywords: x.__array_function__(f, (), args, keywords)
    if type(f) is np.vectorize:
        return partial(swaps.call_vectorized, f, _choose(f.pyfunc))
    if not is_in(_module_of(f), {"numpy", "scipy"}):
        return f
    ours = type(f) is MethodType and swaps.distribution_method(f.__self__, f.__name__)
    return ours or (f if type(copy := _copy_of(f)) is str else copy)


def _guarded(f: Any, function: Function, /, *args: Any, **keywords: Any) -> Any:
    """Call `function` in place of f. If it cannot take a Tensor, no `except` may hide that."""
    try:
        with raising_refusals():
            return function(*args, **keywords)
    except TypeError as error:
        if not isinstance(error, TraceError) and not str(error).startswith("ag.adapt"):
            why = str(error)
            if function is f and ADAPT in why:
                copy = NO_VERSION if is_in(_module_of(f), LIBRARIES) else unwatched(_copy_of, f)
                why = copy if type(copy) is str else why
            why = why.replace(ADAPT, LIMITS)
            error.args = (f"{_refusal(f)}{why}\n{users_line()}",)
        remembered(error)
        raise


def _refusal(f: Any) -> str:
    return f"ag.adapt cannot follow the call of `{getattr(f, '__name__', type(f).__name__)}`: "


def _last_line(error: Exception) -> str:
    """The user's innermost line in the traceback. NumPy may have hidden our error with its own."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [(x.f_code.co_filename, n) for x, n in frames if is_users(x.f_globals.get("__name__"))]
    return f"\n{shown(places[-1])}" if places else ""


class Hooks:
    """What the rewritten code calls. rewriting.py says where."""

    callee = staticmethod(callee)
    plain = staticmethod(swaps.plain)
    editable = staticmethod(buffers.editable)

    @staticmethod
    def product(a: Any, b: Any) -> Any:
        """`a @ b`. A sparse matrix does not leave that to a Tensor."""
        return matmul(a, b) if hasattr(type(a), "tocoo") and isinstance(b, Operand) else a @ b

    @staticmethod
    def indexed(x: Any) -> Any:
        """Our version of `np.r_` or `np.c_`."""
        return swaps.Joiner(x) if x is np.r_ or x is np.c_ else x

    @staticmethod
    def checked(condition: Any, raises_if: bool) -> Any:
        """A condition that decides whether to raise. In a trace it becomes the program's check."""
        is_traced = current_mode().tracer is not None and isinstance(condition, Operand)
        if not is_traced or condition.size != 1 or not buffers.any_followed(condition):
            return condition
        message = (
            f"a check of the function failed, as its condition is {{}}:\n{unwatched(users_line)}"
        )
        try:
            require((condition != 0) != raises_if, condition, message=message)
        except ValueError:
            return raises_if
        return not raises_if

    @staticmethod
    def caught() -> None:
        """Refuse to go on after an error that only a Tensor has, since arrays take another path."""
        error = sys.exception()
        if not isinstance(error, AttributeError) or not isinstance(error.obj, Operand):
            return
        if hasattr(swaps.plain(error.obj), str(error.name)):
            raise remembered(error)
