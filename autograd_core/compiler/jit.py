"""`jit`: finds the executable for a call's arguments, compiling one if there is none."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from types import MethodType
from typing import Any

import numpy as np

from ..engine.errors import TraceError
from ..engine.graph import Node
from ..engine.mode import PLAIN, current_mode
from ..engine.tensor import Tensor
from ..engine.value import Value
from ..interop.trees import map_leaves
from ..tracing.arguments import Arguments
from ..tracing.guards import DELETED
from .executable import FAILED, Executable, native_form
from .passes.listing import listing

MAX_SIGNATURES = 64  # kept for one function
MAX_RECENT = 3  # of those, how many a call tries before it works out its signature


@functools.cache
def can_compile() -> bool:
    """Whether llvmlite is installed. If it is not, says so once."""
    if find_spec("llvmlite") is None:
        message = (
            "llvmlite is not installed, so nothing is compiled: code runs eagerly, and slower."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return False
    return True


class Jitted:
    """A compiled function. See `jit`."""

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnums: Sequence[int] = (),
        check: bool = False,
        *,
        ignored: Sequence[tuple[Any, str]] = (),
        flush_subnormals: bool = False,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._static, self._check = function, static_argnums, check
        self._ignored, self._flush_subnormals = ignored, flush_subnormals
        self._executables: dict[Any, Executable] = {}
        self._recent: dict[int, list[Executable]] = {}  # by their number of plain arguments
        self._repeated: dict[Any, Executable] = {}

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if not keywords and current_mode() is PLAIN:
            for executable in self._recent.get(len(args), ()):
                try:
                    inputs = executable.shortcut(*args)
                except DELETED:
                    continue
                if inputs is not None and (result := executable.run(inputs)) is not FAILED:
                    return result
        return self._call(args, keywords)

    def _call(self, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        mode = current_mode()
        if mode.transforming or mode.tracer is not None or mode.watcher is not None:
            return self._function(*args, **keywords)
        arguments = Arguments(args, keywords, self._static)
        if mode.recording and any(
            isinstance(x, Node) and x.requires_grad for x in arguments.dynamic
        ):
            return self._function(*args, **keywords)  # the caller wants the graph
        if not can_compile():
            result = self._function(*args, **keywords)
            return map_leaves(
                lambda x: x.detach().data if isinstance(x, Tensor | Value) else x, result
            )

        inputs = [native_form(x._read() if isinstance(x, Node) else x) for x in arguments.dynamic]
        executable = self._executable(arguments)
        result = executable.run((*inputs, *executable.state()))
        if result is FAILED:
            # Tracing computes with these very values, so it raises the error that eager code would.
            executable = self._executables[arguments.signature] = self._compile(arguments)
            result = executable.run((*inputs, *executable.state()))
            if result is FAILED:
                executable.run_eagerly(arguments.dynamic)
                raise ValueError(
                    "a check failed in compiled code but passes eagerly, so a value is within "
                    "rounding of its limit. Give the check some room, or run without jit."
                )
        is_plain = all(type(x) in (float, np.ndarray) for x in args) and not keywords
        if is_plain and not (self._static or self._check or executable.has_integers):
            others = [each for each in self._recent.get(len(args), ()) if each is not executable]
            self._recent[len(args)] = [executable, *others][:MAX_RECENT]
        return result

    def _executable(self, arguments: Arguments) -> Executable:
        executable = self._executables.get(arguments.signature)
        if executable is None or not executable.guard.holds():
            executable = self._compile(arguments)
            if len(self._executables) >= MAX_SIGNATURES:
                self._executables, self._repeated = {}, {}
            self._executables[arguments.signature] = executable
        elif self._check and self._compile(arguments).program != executable.program:
            del self._executables[arguments.signature]
            raise TraceError(
                "jit(check=True): the function now traces to a different program, so it reads "
                "state that jit cannot see. Pass that state as an argument, or keep it in a Tensor."
            )
        return executable

    def _compile(self, arguments: Arguments) -> Executable:
        of_leaves, names = arguments.bind(self._function), arguments.names(self._function)
        roots = [self._function, *arguments.fixed]
        return Executable(
            of_leaves, arguments.dynamic, names, roots, self._ignored, self._flush_subnormals
        )

    def _repeat(self, stacked: Sequence[Any], shared: Sequence[Any], completed: list[int]) -> Any:
        """`f(*rows, *shared)` for each row of the `stacked` arrays, in one native call.

        The rows of a vector of float64 arrive as Python floats. It stops early if a check fails,
        and adds the number of calls that it made to `completed[0]`.
        """
        stacked, shared = list(map(native_form, stacked)), list(map(native_form, shared))
        key = tuple(
            [(x.shape[1:], x.dtype) for x in stacked] + [(x.shape, x.dtype) for x in shared]
        )
        executable = self._repeated.get(key)
        if executable is None or not executable.guard.holds():
            rows = [x[0].item() if type(x[0]) is np.float64 else x[0] for x in stacked]
            executable = self._executable(Arguments([*rows, *shared], {}, ()))
            self._repeated[key] = executable
        return executable.repeat(stacked, shared, completed)

    def program(self, *args: Any, **keywords: Any) -> str:
        """The fused program for these arguments, as text. It is not run."""
        return listing(self._executable(Arguments(args, keywords, self._static)).plan)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name  # made by `@jit`, so the module has it under the function's name
        return Jitted, (self._function, self._static, self._check)  # machine code does not travel


def jit(
    f: Callable[..., Any], static_argnums: int | Sequence[int] = (), check: bool = False
) -> Jitted:
    """Compile `f` to native code on its first call with each combination of shapes and types.

    Arrays, numbers and captured Tensors are run-time inputs; the arguments at `static_argnums` are
    fixed, so `f` may branch on them. Results are plain arrays and numbers. Given a tracked
    argument, or under `grad` and its like, it simply runs `f`. With `check=True` every call is
    traced again and compared, which finds state that `jit` cannot see. `.program(*args)` is the
    fused program as text.

    >>> jit(lambda x, k: k * x)(np.arange(3.0), 2)
    array([0., 2., 4.])
    """
    if not callable(f):
        raise TypeError(f"jit: expected a function, got {type(f).__name__}. Write jit(f)(x).")
    static = (static_argnums,) if isinstance(static_argnums, int) else tuple(static_argnums)
    return Jitted(f, static, check)
