"""Draws diagnosis.png, for docs/diagnose.md."""

from pathlib import Path

import nn

x, y = nn.datasets.digits()
model = nn.MLP([64, 16, 16, 16, 16, 16, 16, 10], "sigmoid", seed=0)
report = nn.diagnose(model, nn.cross_entropy, x, y, nn.SGD(model.parameters(), 0.1))
report.plot().savefig(Path(__file__).with_name("diagnosis.png"), dpi=90)
