"""Functions made of the ops in the folder above. None has a derivative rule of its own."""
