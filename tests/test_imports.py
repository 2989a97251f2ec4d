"""No file imports itself through other files, not even inside a function or for types alone."""

from graphlib import TopologicalSorter

import grimp


def test_the_files_can_be_read_in_one_order():
    graph = grimp.build_graph("autograd_core", "nn", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # a CycleError names the circle
    assert order.index("autograd_core.engine.graph") < order.index("nn")
