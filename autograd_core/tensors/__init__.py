"""`Value` and `Tensor`: what users hold. Each points to a node, and works like a NumPy array."""
