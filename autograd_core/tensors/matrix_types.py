"""Constant sparse matrices and pandas objects on either side of `@`.

Their own `@` turns its right side into an array, and never asks that side for the product. So when
either library is imported, its `@` and `dot` are wrapped to hand over to an operand of ours. With
any other right side they do what they did.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from importlib.machinery import ModuleSpec
from typing import Any

import numpy as np

from .. import ops
from ..engine.operand import Operand, as_array, shape_of
from ..ops.indexing import ARRAY, scatter
from ..ops.products import mismatch

_CLASSES = {"pandas": ("DataFrame", "Series"), "scipy.sparse": ("csr_array", "coo_array")}


def matmul(a: Any, b: Any) -> Any:
    """`a @ b`, where one side may be sparse."""
    if not hasattr(type(a), "tocoo") and not hasattr(type(b), "tocoo"):
        return ops.matmul(a, b)
    left, right = shape_of(a), shape_of(b)
    if not left or not right or left[-1] != right[max(len(right) - 2, 0)]:
        raise mismatch(a, b)
    if hasattr(type(a), "tocoo"):
        return _sparse_product(a, b)
    if len(left) == 1 or len(right) == 1:
        return _sparse_product(b.T, a if len(left) == 1 else a.mT)
    return _sparse_product(b.T, a.mT).mT


def _sparse_product(sparse: Any, x: Any) -> Any:
    """Each stored entry takes its row of x, scales it, and adds it to its row of the result."""
    if sparse.ndim > 2:
        raise ValueError(f"matmul: expected a sparse vector or matrix, got shape {sparse.shape}.")
    entries, axis = sparse.tocoo(), max(x.ndim - 2, 0)
    x = ops.moveaxis(x, axis, 0) if axis else x
    terms = x[entries.coords[-1]] * as_array(entries.data).reshape(-1, *[1] * (x.ndim - 1))
    if sparse.ndim == 1:
        return ops.sum(terms, 0)
    shape = (sparse.shape[0], *x.shape[1:])
    product = scatter(terms, np.asarray(entries.coords[0]), pattern=(ARRAY,), shape=shape)
    return ops.moveaxis(product, 0, axis) if axis else product


def _handing_over(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def product(self: Any, other: Any) -> Any:
        return matmul(self, other) if isinstance(other, Operand) else method(self, other)

    return product


def _wrap(module: Any) -> None:
    for cls in {base for name in _CLASSES[module.__name__] for base in getattr(module, name).mro()}:
        for name in vars(cls).keys() & {"__matmul__", "dot"}:
            setattr(cls, name, _handing_over(vars(cls)[name]))


class _AfterImport:
    """Finds nothing itself: it asks the other finders, and wraps what their loader has loaded."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _CLASSES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is not None and spec.loader is not None:
            spec.loader = _Wrapping(spec.loader)  # type: ignore[assignment]
        return spec


class _Wrapping:
    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        _wrap(module)


sys.meta_path.insert(0, _AfterImport())
for _name in _CLASSES.keys() & sys.modules.keys():
    if hasattr(sys.modules[_name], _CLASSES[_name][0]):  # it may be blocked, with None
        _wrap(sys.modules[_name])
