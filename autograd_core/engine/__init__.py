"""The engine: ops, the graph of nodes that they build, and the one backward loop.

It imports nothing else of the package. Start with op.py, then read graph.py.
"""
