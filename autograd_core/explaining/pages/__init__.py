"""What runs in a browser: the viewer of graphs and the player of frames."""
