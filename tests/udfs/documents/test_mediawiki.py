import bz2
from xml.sax.saxutils import escape

import pytest

from udfs.documents.wikitext import parse_article

NAME = "enwiki-20240601-pages-articles-multistream1.xml-p1p41242.bz2"
HEADER = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="de">
  <siteinfo><base>https://de.wikipedia.org/wiki/Start</base>
    <namespaces><namespace key="0" /><namespace key="6" case="first-letter">Datei</namespace></namespaces>
  </siteinfo>
"""
FOOTER = "</mediawiki>\n"


def page(title, text, namespace=0, extra=""):
    revision = f"<revision><id>9</id><timestamp>2024-05-01T00:00:00Z</timestamp><text>{escape(text)}</text></revision>"
    return f"  <page>\n<title>{title}</title><ns>{namespace}</ns><id>7</id>{extra}\n{revision}\n  </page>\n"


def body(wikitext, language="en"):
    return parse_article("T", wikitext, language, frozenset()).text.removeprefix("T\n\n")


def test_every_page_of_a_multistream_dump_is_accounted_for(samples):
    streams = [
        HEADER,
        page("Alte Mühle", "[[Datei:a.jpg|mini|Bild]]Die '''Mühle''' mahlt.") + page("M", "x", extra="<redirect/>"),
        page("Diskussion:M", "Hallo", namespace=1) + page("Leer", "{{Infobox|a=b}}"),
        FOOTER,
    ]
    article, *others = samples.read(NAME, b"".join(bz2.compress(stream.encode()) for stream in streams))
    assert article.text == "Alte Mühle\n\nDie Mühle mahlt."
    assert (article.source_id, article.url) == ("7", "https://de.wikipedia.org/wiki/Alte_M%C3%BChle")
    assert article.meta == {"title": "Alte Mühle", "date": "2024-05-01T00:00:00Z", "license": "CC-BY-SA-4.0"}
    assert [(one.drop_reason, one.error, one.text) for one in others] == [
        ("redirect", None, ""),
        ("other_namespace", None, ""),
        (None, None, ""),
    ]


def test_the_latest_revision_is_read(samples):
    older = "<revision><timestamp>2001-01-01T00:00:00Z</timestamp><text>old</text></revision>"
    assert samples.read("a.xml", HEADER + page("A", "new", extra=older) + FOOTER)[0].text == "A\n\nnew"


@pytest.mark.parametrize("cut", [0, 5, 30])
def test_a_truncated_dump_gives_its_whole_pages_first(samples, cut):
    text = HEADER + page("A", "one") + page("B", "two") + page("C", "three")[:cut]
    assert samples.reasons("a.xml", text) == [None, None, "truncated_file"]
    packed = bz2.compress(text.encode()) + bz2.compress(b"more" * 99)[:-20]
    assert samples.reasons(NAME, packed) == [None, None, "truncated_file"]


def test_a_bad_or_large_page_costs_only_itself(samples):
    pages = page("A & B", "x") + page("Big", "word\n" * 900) + page("C", "kept")
    assert samples.reasons("a.xml", HEADER + pages + FOOTER, max_record_bytes=999) == ["invalid_xml", "too_large", None]


def test_a_dump_on_one_line_is_cut_at_every_page(samples):
    pages = "".join(page(f"T:{number}", "x" * number, namespace=1) for number in range(600))
    assert samples.reasons("a.xml", (HEADER + pages + FOOTER).replace("\n", "")) == ["other_namespace"] * 600


def test_entities_are_never_defined(samples, tmp_path):
    (tmp_path / "private").write_text("private words")
    prologue = f'<!DOCTYPE mediawiki [<!ENTITY a "aa"><!ENTITY b SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    dump = prologue + HEADER + page("&a;", "x") + page("&b;", "x") + page("C", "x") + FOOTER
    assert samples.reasons("a.xml", dump) == ["invalid_xml", "invalid_xml", None]


def test_a_page_that_stalls_the_parser_costs_only_itself(samples):
    dump = HEADER + page("A", "<b>x</b> " * 1_000_000) + page("B", "fine") + FOOTER
    assert samples.reasons("a.xml", dump, parser_seconds=1) == ["parser_timeout", None]


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("A [[mill|millwheel]] and [[river]]s.<ref name=a>{{cite|x}}</ref><!-- c -->", "A millwheel and rivers."),
        ("[[File:a.png|thumb|A [[b]] c]]Text[[Category:X]]\n[[fr:Texte]]", "Text"),
        ("'''Mill''' ({{IPAc-en}}; born 1900) is.", "Mill (born 1900) is."),
        ("Mill ({{IPAc-en}}) is ''Ann''{{'}}s.", "Mill is Ann's."),
        ("It is {{convert|3|to|5|km|mi}} long, {{convert|6|ft|2|in|m}} deep.", "It is 3 to 5 km long, 6 ft 2 in deep."),
        ("{{As of|2020|5}}, {{lang|fr|''eau''}} is {{nowrap|{{frac|1|2}} free}}.", "As of May 2020, eau is 1/2 free."),
        ("Born {{birth date|1900|03|04}}, {{formatnum:{{nowrap|12}}}} times.", "Born 4 March 1900, 12 times."),
        ("So <math>{{a}} < f''(x) ()</math>, 10<sup>3</sup>&nbsp;m.", "So ${{a}} < f''(x) ()$, 10^3 m."),
        ('<source lang="python">\nif x:\n    y([[0]])\n</source>', "```python\nif x:\n    y([[0]])\n```"),
        ("Run:\n if x:\n   y( )\nDone.", "Run:\n```\nif x:\n  y( )\n```\nDone."),
        ("One.\n<ref>a</ref> Two.", "One.\nTwo."),
        ("Call <code>f ()</code> or <nowiki>[[x]]</nowiki>.", "Call `f ()` or [[x]]."),
        ("* one\n** two\n* {{cite|x}}\n[http://a.invalid site]", "- one\n- two\n\nsite"),
        ('{| class="a"\n|+ Flow\n! A !! B\n|-\n| style="b" | 1 || 2\n|}', "Flow\nA | B\n1 | 2"),
        ("x\n==A==\n===B===\ny\n==Empty==\n{{t}}\n==See also==\n* z\n===C===\nw", "x\n\nA\n\nB\n\ny"),
        ("The set x-{y}- stays.", "The set x-{y}- stays."),
    ],
)
def test_wikitext(wikitext, expected):
    assert body(wikitext) == expected


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("这个国家的-{zh-hans:软件; zh-hant:軟體;}-很多。", "这个国家的软件很多。"),
        ("這個國家的-{zh-cn:软件;zh-tw:軟體}-很多。", "這個國家的軟體很多。"),
        ("-{H|zh-cn:甲;zh-tw:乙}--{T|丙}-皇-{后}-与-{A|zh-hk:丁}-", "皇后与丁"),
        ("这-{zh-cn:{{lang|en|a}};zh-tw:b}-个-{R|zh:x}-", "这a个zh:x"),
        ("磨坊（{{lang-en|mill}}）在{{link-en|某河|Some River}}边。\n== 參考資料 ==\n* 书", "磨坊（mill）在某河边。"),
        ("生于{{birth date|1900|03|4}}。", "生于1900年3月4日。"),
    ],
)
def test_chinese_wikitext(wikitext, expected):
    assert body(wikitext, "zh") == expected
