"""The chain rule step by step, as a table and as a page."""
