import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.data import texts_in
from udfs.text.kinds import detect_kind

PYTHON = "import os\n\n# Sizes are in bytes.\ndef size(path):\n    facts = os.stat(path)\n    return facts.st_size\n"
C = '#include <stdio.h>\n\nint main(void) {\n    printf("hello");\n    return 0;\n}\n'
PROSE = "The river runs under the bridge, and the willows on its banks are in leaf.\n"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (PYTHON, "code"),
        (PYTHON.replace("\n", "\r\n"), "code"),
        (f"Like so:\n```\n{C}```", "code"),
        (C * 5000, "code"),
        (r"Let $f$ be smooth. Then $\int_0^1 f'(x)\,dx = f(1) - f(0)$, and so $$f(1) \geq f(0).$$", "math"),
        (r"设 \(n\) 是正整数，则 \(n^2 \geq n\)，且 \[n! \geq 2^{n-1}\]", "math"),
        (PROSE * 10 + PYTHON, "prose"),
        (PROSE * 20 + "Here $x$, $y$ and $z$ are levels.", "prose"),
        (
            "Tea $2, cake $3-$4, soup $10 to $15. US$5/A$7. Inn: $$. Bar: $$. Cafe: $$. Pub: $$. Deli: $$. Spa: $$.",
            "prose",
        ),
        ("Whereas the river rose;\nand the bridge held (just);\nand the ferry stopped;\nwe stayed home.", "prose"),
        ("河水从桥下流过，岸边的柳树已经发芽。\n" * 5, "prose"),
        ("", "prose"),
    ],
    ids=range(12),
)
def test_kinds(text, kind):
    assert detect_kind(text) == kind


@given(st.text("$\\(){}[]=;a \n#"))
def test_a_little_of_anything_leaves_prose_prose(text):
    assert detect_kind(PROSE * (20 + len(text)) + text) == "prose"


def test_real_prose_and_real_mathematics(real_data):
    assert set(map(detect_kind, texts_in((real_data / "wikipedia").iterdir()))) == {"prose"}
    kinds = collections.Counter(map(detect_kind, texts_in((real_data / "math_science").glob("*latex*"))))
    assert kinds["math"] >= 0.98 * kinds.total() > 0
