"""What the course's notebooks share: checks of their exercises, and `show` for diagrams.

Their plots use `plt.style.use("nn.course.notebook")`. `python -m nn.course` writes the students'
copies of notebooks.
"""

from .diagrams import show
from .feedback import check, judge, quiz, solved
from .verdicts import Verdict

__all__ = ["Verdict", "check", "judge", "quiz", "show", "solved"]
