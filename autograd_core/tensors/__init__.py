"""Meeting other libraries: NumPy's dispatch and array methods, nested containers, and pickle."""
