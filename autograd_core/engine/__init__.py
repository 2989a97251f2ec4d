"""The engine: ops, the graph that they leave behind, and the one backward loop.

To follow `(a * b).backward()`, read operators.py, op.py, ops/arithmetic.py and graph.py.
"""
