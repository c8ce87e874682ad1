import pytest

from tests.conftest import ROOT
from tests.readings import rows_of

PROGRAM = (ROOT / "examples" / "demo" / "code" / "ring.c").read_text()
FORMULAS = "Let $x^2 + y^2 = z^2$ with $z > 0$. Then $\\frac{x}{z} \\le 1$ and $$\\sum_i a_i = 1.$$\n"


@pytest.mark.parametrize(
    ("text", "options", "kind"),
    [
        (PROGRAM, {}, "code"),
        (FORMULAS, {}, "math"),
        (FORMULAS, {"detect_kind": False}, "prose"),
        (FORMULAS, {"kind": "prose"}, "prose"),
        ("The ferry costs $5 or $7, and leaves at noon.\n", {}, "prose"),
    ],
)
def test_a_text_file_gets_its_kind_from_what_it_holds(text, options, kind):
    [row] = rows_of("notes.txt", text.encode(), **options)
    assert row["kind"] == kind
