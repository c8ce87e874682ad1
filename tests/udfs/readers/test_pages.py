import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.cleaning.text import Cleaner
from udfs.readers import pages
from udfs.records.records import InputFile, ReadOptions

MENU = "<div><a href='/'>Home</a> <a href='/news'>News</a> <a href='/about'>About us</a></div>"
FIRST = "The river runs under the bridge, and the willows on its banks are in leaf. Nobody has seen it so high in May."
LAST = "By evening the water had fallen again. The ferry went back to work, and the town forgot about the flood."
CHINESE = [
    "河水从桥下流过，岸边的柳树已经发芽。",
    "孩子们在草地上放风筝，老人坐在长椅上聊天。",
    "傍晚时分，渡船又开始来回摆渡。",
]


def article(middle="", head=""):
    footer = "<footer>© The Riverside Post. All rights reserved. <a href='/p'>Privacy</a></footer>"
    return f"<html><head>{head}</head><body>{MENU}<div><p>{FIRST}</p>{middle}<p>{LAST}</p></div>{footer}</body></html>"


def read(page, **options):
    content = page.encode() if isinstance(page, str) else page
    file = InputFile("page.html", lambda: io.BytesIO(content))
    (record,) = pages.read_html(file, ReadOptions(**{"extractor": "tokenmill"} | options))
    return record


@pytest.mark.parametrize("extractor", pages.EXTRACTORS)
def test_every_extractor_finds_the_article(extractor):
    text = read(article(f"<p>{FIRST.upper()}</p>"), extractor=extractor).text
    assert FIRST in text and LAST in text and "Privacy" not in text


@pytest.mark.parametrize("extractor", pages.EXTRACTORS)
def test_prose_only_drops_tables_code_and_lists(extractor):
    middle = "<pre>level = gauge()</pre><ul><li>Sandbags are at the hall.</ul><table><tr><td>Monday<td>4 metres</table>"
    text = read(article(middle), extractor=extractor, prose_only=True).text
    assert FIRST in text and LAST in text and not any(word in text for word in ("gauge", "Sandbags", "Monday"))


def test_tables_lists_and_code_in_an_article_stay():
    middle = (
        "<h2>How high it rose</h2><table><tr><th>Day<th>Level<tr><td>Monday<td>4 metres</table>"
        "<ul><li>Sandbags are at the town hall.<li>The school stays closed.</ul><pre>level = gauge()</pre>"
    )
    assert read(article(middle)).text.split("\n") == [
        *(FIRST, "How high it rose", "| Day | Level |", "| Monday | 4 metres |"),
        *("- Sandbags are at the town hall.", "- The school stays closed.", "```", "level = gauge()", "```", LAST),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_chinese_paragraphs_stay_and_the_menu_goes(encoding):
    menu = "".join(f"<li><a href='/{name}'>{name}</a></li>" for name in ("首页", "新闻", "体育", "关于我们"))
    page = f"<ul>{menu}</ul>" + "".join(f"<p>{line}</p>" for line in CHINESE)
    assert read(page.encode(encoding)).text.split("\n") == CHINESE


def test_a_page_saved_another_way_gives_the_same_text():
    page = article("<pre>a\n  b</pre>").replace("><", ">\n<")
    assert read(page.replace("\n", "\r\n")).text == read(gzip.compress(page.encode())).text == read(page).text


@pytest.mark.parametrize("wrap", [article, str])
def test_indentation_and_formulas_survive_extraction_and_cleaning(wrap):
    record = read(wrap('<pre>if x:\n    y()</pre><math alttext="a^2"></math>'))
    clean, _ = Cleaner().clean(record.text, record.kind)
    assert "```\nif x:\n    y()\n```" in clean and "$a^2$" in clean


def test_a_page_of_code_gets_that_kind():
    page = "<pre>" + "def area(width):\n    side = width * 2\n    return side\n" * 3 + "</pre>"
    assert [read(page).kind, read(page, detect_kind=False).kind, read(article()).kind] == ["code", "prose", "prose"]


@pytest.mark.parametrize("extractor", pages.EXTRACTORS)
def test_deep_nesting_is_a_counted_drop(extractor):
    record = read("<div>" * 8000 + FIRST, extractor=extractor)
    assert (record.drop_reason, record.error) == ("too_complex", "the page nests over 4,096 elements deep")


def test_nesting_within_the_limit_is_read():
    assert read("<div>" * 4000 + FIRST).text == FIRST


def test_too_many_tags_or_bytes_are_counted_drops(monkeypatch):
    assert read("<br>" * (10**6 + 1)).error == "the page has over 1,000,000 tags"
    assert read(article(), max_record_bytes=100).drop_reason == "too_large"
    monkeypatch.setattr(pages, "MAX_PAGE_BYTES", 100)
    assert read(article()).error == "the page is over 100 bytes"


def test_a_huge_span_is_one_cell():
    assert read('<table><tr><td colspan="999999999" rowspan="999999999">wide<td>cell</table>').text == "| wide | cell |"


@pytest.mark.parametrize("page", ["<html></html>", "<frameset><frame src=a></frameset>", "<script>go()</script>", " "])
def test_an_empty_page_is_no_error(page):
    record = read(page)
    assert (record.text, record.error) == ("", None)


def test_meta_has_what_the_page_says_about_its_use():
    head = (
        '<title> The\nflood </title><META NAME="Robots" CONTENT="NoIndex, noai,max-snippet: 20">'
        '<meta name="GPTBot" content="none"><meta name="tdm-reservation" content="1">'
        '<meta name="tdm-policy" content="https://a.test/policy.json">'
        '<link rel="license" href="https://creativecommons.org/licenses/by-nc-sa/4.0/deed.zh">'
    )
    assert read(article('<a href="//creativecommons.org/publicdomain/zero/1.0/">CC0</a>', head)).meta == {
        "title": "The flood",
        "robots": ["gptbot:none", "max-snippet:20", "noai", "noindex"],
        "tdm_reservation": True,
        "tdm_policy": "https://a.test/policy.json",
        "creative_commons": ["CC-BY-NC-SA-4.0", "CC0-1.0"],
    }
    assert read(article("<!-- <meta name=robots content=noai> -->")).meta == {}


def test_feeds_give_every_entry():
    rss = (
        '<?xml version="1.0" encoding="big5"?><rss xmlns:c="http://purl.org/rss/1.0/modules/content/"><channel>'
        "<title>站名</title><item><title>春天 & 河水&hellip;</title><description>摘要</description>"
        "<c:encoded><![CDATA[<p>柳樹已經發芽。</p><p>a &lt; b</p>]]></c:encoded></item>"
        "<item><title>秋天</title><description>&lt;b&gt;葉子&lt;/b&gt;黃了。</description></item></channel></rss>"
    )
    assert read(rss.encode("big5")).text == "春天 & 河水…\n柳樹已經發芽。\na < b\n\n秋天\n葉子黃了。"
    atom = (
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Spring</title><content type="xhtml">'
        '<div xmlns="http://www.w3.org/1999/xhtml"><p>One.</p><p>Two.</p></div></content></entry></feed>'
    )
    assert read(atom).text == "Spring\nOne.\nTwo."


def test_a_feed_cannot_pull_in_a_file(tmp_path):
    (tmp_path / "private").write_text("private words")
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    assert read(f"{doctype}<rss><item><title>A &x;</title></item></rss>").text == "A &x;"


TAGS = "p div a pre code table tr td li math mfrac msup mi svg script style xmp plaintext template rss item br h1 img"
PIECES = [f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")]
PIECES += ["<!--", "-->", "<", ">", "&", "<a href='", "<b class=lineno hidden ", '="', "words. ", "河", "$", "\n"]


@given(st.one_of(st.binary(min_size=1), st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join)))
def test_no_page_is_an_error(page):
    assert read(page).error is None
