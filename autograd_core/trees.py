"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

# None for a leaf; otherwise (type, keys, the children's structures).
Structure = tuple[type, tuple[Any, ...], tuple[Any, ...]] | None


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """A tree's leaves in order, and its structure. `None` is an empty branch, not a leaf."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """The tree of that structure with those leaves."""
    return _put_together(structure, iter(leaves))


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """A tree of the same structure, with `function` applied to each leaf."""
    leaves, structure = flatten(tree)
    return unflatten(structure, map(function, leaves))


def leaves_like(structure: Structure, tree: Any) -> list[Any]:
    """What `tree` has where `structure` has leaves. Dicts match by key; lists match tuples."""
    if structure is None:
        return [tree]
    return [leaf for pair in _paired(structure, tree) for leaf in leaves_like(*pair)]


def spread_over(structure: Structure, tree: Any) -> list[Any]:
    """Like `leaves_like`, but one leaf of `tree`, or None, may stand for a whole branch."""
    if structure is None or not isinstance(tree, dict | list | tuple):
        return [tree] * len(leaf_paths(structure))
    return [leaf for pair in _paired(structure, tree) for leaf in spread_over(*pair)]


def _paired(structure: Any, tree: Any) -> Iterator[tuple[Structure, Any]]:
    """Each branch of a structure, with the child that `tree` has in its place."""
    kind, keys, branches = structure
    if kind is dict and isinstance(tree, dict) and set(tree) == set(keys):
        children = [tree[key] for key in keys]
    elif kind is not dict and isinstance(tree, list | tuple) and len(tree) == len(branches):
        children = list(tree)
    elif kind is type(None) and tree is None:
        children = []
    else:
        content = f"the keys {list(keys)}" if kind is dict else f"{len(branches)} items"
        raise ValueError(f"expected a {kind.__name__} with {content}, got {tree!r}.")
    return zip(branches, children, strict=True)


def leaf_paths(structure: Structure) -> list[str]:
    """The subscripts that lead to each leaf, such as `[0]['w']`."""
    if structure is None:
        return [""]
    _, keys, branches = structure
    pairs = zip(keys or range(len(branches)), branches, strict=True)
    return [f"[{key!r}]{path}" for key, branch in pairs for path in leaf_paths(branch)]


def graft(outer: Structure, inner: Structure) -> Structure:
    """The structure `outer`, with `inner` in place of each leaf."""
    if outer is None:
        return inner
    kind, keys, branches = outer
    return kind, keys, tuple(graft(branch, inner) for branch in branches)


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple(_take_apart(child, leaves) for child in tree.values())
    if isinstance(tree, list | tuple) or tree is None:
        return type(tree), (), tuple(_take_apart(child, leaves) for child in tree or ())
    leaves.append(tree)
    return None


def _put_together(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, branches = structure
    children = [_put_together(branch, leaves) for branch in branches]
    if kind is dict:
        return dict(zip(keys, children, strict=True))
    if kind is type(None):
        return None
    return kind(*children) if hasattr(kind, "_fields") else kind(children)
