"""Nested lists, tuples and dicts, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

# None for a leaf; otherwise (type, keys, the children's structures).
Structure = tuple[type, tuple[Any, ...], tuple[Any, ...]] | None


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """Take a tree apart into its leaves and its structure.

    Parameters
    ----------
    tree : nested lists, tuples and dicts
        Anything else in it is a leaf, except None, which is an empty branch.

    Returns
    -------
    leaves : list
        The leaves, in order.
    structure
        What `unflatten` needs to build the tree again.

    Examples
    --------
    >>> ag.extend.flatten({"w": [1, 2], "b": 3})[0]
    [1, 2, 3]
    """
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """Build a tree from a structure and its leaves.

    Parameters
    ----------
    structure
        The second result of `flatten`.
    leaves : iterable
        One value for each leaf, in order.

    Returns
    -------
    tree

    Examples
    --------
    >>> _, structure = ag.extend.flatten({"w": [1, 2]})
    >>> ag.extend.unflatten(structure, "ab")
    {'w': ['a', 'b']}
    """
    return _put_together(structure, iter(leaves))


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to each leaf of a tree.

    Parameters
    ----------
    function : callable
        It takes one leaf.
    tree : nested lists, tuples and dicts
        The input, which is not edited.

    Returns
    -------
    tree
        It has the same structure, and holds the function's results.

    Examples
    --------
    >>> ag.extend.map_leaves(abs, {"w": [-1, 2]})
    {'w': [1, 2]}
    """
    leaves, structure = flatten(tree)
    return unflatten(structure, map(function, leaves))


def leaves_like(structure: Structure, tree: Any) -> list[Any]:
    """What `tree` has where `structure` has leaves. Dicts match by key; lists match tuples."""
    if structure is None:
        return [tree]
    return [leaf for pair in _paired(structure, tree) for leaf in leaves_like(*pair)]


def spread_over(structure: Structure, tree: Any) -> list[Any]:
    """Like `leaves_like`, but one leaf of `tree`, or None, may apply to a whole branch."""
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
