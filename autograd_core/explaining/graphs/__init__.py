"""The graph as a picture: what to fold, what each box says, and how it is rendered."""

from . import pen as pen
