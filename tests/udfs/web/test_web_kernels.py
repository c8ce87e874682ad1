"""Each kernel against a plain Python twin."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from resiliparse.parse.html import HTMLTree

from udfs.text.characters import as_text, code_points
from udfs.web import blocks, features, forest, layout, limits, nodes, phrases, tags
from udfs.web.page import Page

NAMES = ["div", "p", "a", "b", "br", "li", "table", "tr", "td", "pre", "h1", "img", "my-tag", "code", "nav"]
PIECES = [f"<{slash}{name}>" for name in NAMES for slash in ("", "/")]
PIECES += [
    '<a href="/" class="x>y">',
    "<div class='sideBar \"' id=a hidden>",
    "<!-- <p> -->",
    "<?x?>",
    "&lt;&amp;&nbsp;",
]
PIECES += ["A sentence that is long enough to repeat. ", "河水。", " \n", "1"]
markup = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def walk(node, parent, found):
    if node.tag == "#text" or node.tag[0] not in "#?":
        index = len(found)
        found.append((tags.TAG.get(node.tag, tags.OTHER), parent, node))
        for child in node.child_nodes.values():
            walk(child, index, found)
    return found


@given(markup)
def test_the_scan_finds_the_parsers_tree(html):
    body = HTMLTree.parse("<body>" + html.replace("<?x?>", "")).body
    scanned, walked = nodes.Nodes.scan(body.html), walk(body, 0, [])
    assert list(zip(scanned.tags, scanned.parents, strict=True)) == [(tag, parent) for tag, parent, _ in walked]
    assert scanned.totals(np.ones(len(walked))).tolist() == [len(walk(node, 0, [])) for _, _, node in walked]
    ids = [
        as_text(scanned.points[start:end]) for start, end in zip(*scanned.attributes("class", "id")["id"], strict=True)
    ]
    assert ids == [(node.get_attribute("id") or "") if tag != tags.TEXT else "" for tag, _, node in walked]


@given(markup)
def test_blocks_hold_all_the_text_in_order(html):
    page = Page(html.replace(" hidden", ""))
    expected = page.tree.body.text
    assert "".join("".join(page.blocks.texts(page.blocks.starts >= 0)).split()) == "".join(expected.split())


@given(st.text("abAB_ 河", max_size=12), st.lists(st.text("ab_河", min_size=1, max_size=4), min_size=1, max_size=5))
def test_phrases_are_found_as_substrings(text, groups):
    spelt = re.sub("(?<=[ab])(?=[AB])| ", "_", text).lower()
    spelt = spelt if "河" in "".join(groups) else spelt.replace("河", "_")
    expected = sum(1 << bit for bit, phrase in enumerate(groups) if phrase in f"_{spelt}_")
    assert phrases.Phrases(groups).search_text(text) == expected


@given(st.lists(st.integers(0, 2**50) | st.integers(0, 5)))
def test_groups_are_first_occurrences(keys):
    assert layout._groups(np.array(keys, np.int64)).tolist() == [keys.index(key) for key in keys]


@pytest.mark.parametrize(
    ("piece", "nests"),
    [
        *((piece, True) for piece in ("<div>", "<DIV/>", "<b>", "<ul><li>", "<table><tr><td>", "<span><div></span>")),
        *(
            (piece, False)
            for piece in ("<p>a", "<li><font>", "<td><b>", "<br>", "<path/>", "<div><span></div>", "a < b")
        ),
        *((piece, False) for piece in ("<!-- <div> -->", "<script>'<div>'</SCRIPT>", "<b><i></i></b>", "</div>")),
    ],
)
def test_nesting_is_told_from_sloppiness(piece, nests):
    assert limits.nests_deeper(code_points(piece * 50), 20) == nests


def judge(html):
    page = Page(html)
    measured = page.measure()
    return limits.nests_deeper(code_points(html), 3), page.main_text(False), measured and measured[1].tolist()


@settings(max_examples=25)
@given(markup)
def test_compiled_kernels_equal_their_source_run_as_python(html):
    """Python also checks every index, which Numba does not."""
    compiled = judge(html)
    with pytest.MonkeyPatch.context() as patch:
        for module in (blocks, features, layout, limits, nodes, phrases, tags):
            for name, value in vars(module).items():
                if isinstance(value, Dispatcher):
                    patch.setattr(module, name, value.py_func)
        assert judge(html) == compiled


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), max_size=9))
def test_a_forest_sums_its_trees(points):
    trees = forest.Forest(
        roots=np.array([0, 1], np.uint32),
        asked=np.array([0, 0, 0, 1, 0, 0], np.uint16),
        thresholds=np.array([0, np.inf, np.inf, 1, np.inf, np.inf], np.float32),
        lefts=np.array([2, 1, 2, 4, 4, 5], np.uint32),
        values=np.array([0, 0.5, -1, 0, 1, 2], np.float32),
        shape=np.array([2, 2]),
    )
    odds = [0.5 + (-1 if first <= 0 else 1 if second <= 1 else 2) for first, second in points]
    chances = trees.chances(np.array(points, np.float32).reshape(-1, 2).T.copy())
    assert chances.tolist() == pytest.approx([0.5 + odd / (16 + 4 * odd**2) ** 0.5 for odd in odds])
