"""Support for the course's notebooks: the checks of the exercises, and `show` for diagrams.

The notebooks' plots use `plt.style.use("nn.course.notebook")`. The command `python -m nn.course`
writes the students' copies of notebooks, which have no solutions.
"""

from .diagrams import show
from .feedback import check, judge, quiz, solved
from .runs import training_run
from .verdicts import Verdict

__all__ = ["Verdict", "check", "judge", "quiz", "show", "solved", "training_run"]
