"""For notebooks that say `from course import check`, whose `check` returns its verdict."""

from nn.course import Verdict, show
from nn.course import judge as check
from nn.course.checks import CHECKS

__all__ = ["CHECKS", "Verdict", "check", "show"]
