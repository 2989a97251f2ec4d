"""Splits groups that have too many boxes to read, after grouping by meaning is done."""

from __future__ import annotations

from collections import defaultdict

from ..entries import Entry
from ..numbers import count
from .tree import Group, Part, entries_in, walk

FEWEST_BOXES = 10
STRETCHES = 4  # a long sequence of ops is cut into this many parts, which fit side by side
WHOLE_NEURON = 80  # a neuron with up to this many boxes is not split


def drop_exponents(root: Group) -> None:
    """Remove the boxes of constant exponents: the 2 of x² is written in the op's own box."""
    for group in walk(root):
        group.parts = [part for part in group.parts if not is_exponent(part)]


def is_exponent(x: Part) -> bool:
    if isinstance(x, Group) or x.role != "constant" or x.node is not None:
        return False
    return x.users[0].op_name == "power" and x.users[0].inputs[1] is x


def fold_crowds(root: Group, most: int) -> None:
    """Add groups until none has more than `most` parts."""
    for group in walk(root):
        limit = max(most, WHOLE_NEURON) if group.kind in ("neuron", "example") else most
        has_layers = group.kind == "root" and bool(group.groups)
        if len(group.parts) > limit or group.rounds > 1 or has_layers:
            _bundle_leaves(group, together=False)
        if len(group.parts) > limit:
            _cut_into_stretches(group)
        if len(group.parts) > limit:
            _bundle_leaves(group, together=True)


def _leaves(group: Group) -> list[Part]:
    return [p for p in group.parts if (p.role != "op" if isinstance(p, Entry) else not p.ops)]


def _bundle_leaves(group: Group, together: bool) -> None:
    """Put leaves that feed the same boxes into one group, or all leaves if `together`."""
    if not group.ops:
        return
    part_of = {x: part for part in group.parts for x in entries_in(part)}
    alike: dict[object, list[Part]] = defaultdict(list)
    for leaf in _leaves(group):
        x = entries_in(leaf)[0]
        alike[together or (x.role, frozenset(part_of.get(user) for user in x.users))].append(leaf)
    group.adopt(_bundle(leaves) for leaves in alike.values() if len(leaves) > 3)


def _bundle(leaves: list[Part]) -> Group:
    bundle = Group("", "leaves", leaves)
    bundle.title = counted(entries_in(bundle))
    return bundle


def counted(entries: list[Entry]) -> str:
    """Count entries by their role, as in `3 parameters`."""
    roles = {x.role for x in entries}
    return count(len(entries), "value" if len(roles) > 1 or "op" in roles else roles.pop())


def _cut_into_stretches(group: Group) -> None:
    """Cut the ops into consecutive parts, each with the leaves that only it uses."""
    leaves = _leaves(group) if group.ops else []
    aside = set(leaves)
    run = [part for part in group.parts if part not in aside]
    if group.kind == "root" and group.ops:
        run.pop()  # the result stays in view
    if len(run) <= STRETCHES:
        return
    pieces = min(STRETCHES, len(run) // 2)
    cuts = [run[k * len(run) // pieces : (k + 1) * len(run) // pieces] for k in range(pieces)]
    stretches = [_stretch(parts) for parts in cuts]
    stretch_of = {x: stretch for stretch in stretches for x in stretch.ops}
    start = next((leaf for leaf in leaves if entries_in(leaf)[0].role != "constant"), None)
    for leaf in leaves:
        homes = {stretch_of.get(user) for x in entries_in(leaf) for user in x.users}
        if len(homes) == 1 and (home := homes.pop()) and leaf is not start:
            home.parts.append(leaf)
    for stretch in stretches:
        stretch.adopt([])
    group.adopt(stretches)


def _stretch(parts: list[Part]) -> Group:
    stretch = Group("", "stretch", parts)
    ends = [p.title if isinstance(p, Group) else p.name for p in (parts[0], parts[-1])]
    stretch.title = " … ".join(ends) if all(ends) else counted(entries_in(stretch))
    return stretch
