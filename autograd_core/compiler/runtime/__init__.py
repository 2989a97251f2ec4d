"""Running compiled kernels: their table, their memory and their threads."""
