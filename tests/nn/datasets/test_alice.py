import re

import nn


def test_alice_is_four_whole_chapters():
    text = nn.datasets.alice()
    assert re.findall(r"CHAPTER (\w+)\.", text) == ["I", "II", "III", "IV"]
    assert "Alice was beginning to get very tired" in text[:100]
    assert text.endswith("or of anything else.\n") and "\r" not in text
