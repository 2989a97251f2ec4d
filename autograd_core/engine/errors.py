"""The engine's exceptions."""


class LostGradientError(TypeError):
    """A tracked value was about to leave the graph, and its gradient with it."""


class TraceError(TypeError):
    """A function did something that `jit` cannot compile into a fixed program."""


class GradcheckError(AssertionError):
    """A derivative disagrees with finite differences."""
