from udfs.documents.page_layout import Line, paragraphs


def column(*lines, x=50, y=700):
    return [(x, y - 12 * place, text) for place, text in enumerate(lines) if text]


def test_wraps_and_hyphenation_are_undone(samples):
    page = column(
        "The Mill",
        "",
        "The well-known miller rose and went ear-",
        "ly to the race, where he met a well-",
        "known farmer from the valley of Saint-",
        "Marc, who said:",
        "- bring wheat",
        "- bring rye",
    )
    (document,) = samples.read("mill.pdf", samples.pdf([page]))
    assert document.text == (
        "The Mill\n\nThe well-known miller rose and went early to the race, where he met a well-known farmer from "
        "the valley of Saint-Marc, who said:\n- bring wheat\n- bring rye"
    )
    assert document.meta == {"pages": 1}


def test_a_sentence_runs_across_columns_and_pages_without_their_heads(samples):
    lines = [
        f"the {word} sack went up to the loft,"
        for word in ["red", "tan", "old", "new", "big", "wet", "dry", "top", "odd", "raw", "hot", "low"]
    ]
    pages = [
        [
            (50, 770, f"Mill Review, page {number + 1}"),
            *column(*lines[4 * number : 4 * number + 2]),
            *column(*lines[4 * number + 2 : 4 * number + 4], x=320),
            (300, 30, str(number + 1)),
        ]
        for number in range(3)
    ]
    assert samples.read("a.pdf", samples.pdf(pages))[0].text == " ".join(lines)


def test_chinese_lines_join_without_spaces():
    first, second = "磨坊主天不亮就起了床，走到水渠边去看", "昨夜的雨。"
    lines = [Line(first, 50, 230, 700, 10), Line(second, 50, 100, 688, 10), Line(first, 50, 230, 676, 10)]
    assert paragraphs([lines]) == f"{first}{second}\n{first}"


def test_a_scan_is_a_drop_and_no_error(samples):
    (scan,) = samples.read("a.pdf", samples.pdf([column("Scanned by the library"), None, None, None]))
    assert (scan.drop_reason, scan.error, scan.meta) == ("no_text_layer", None, {"pages": 4})
    assert samples.reasons("a.pdf", samples.pdf([column("A report with one picture."), None])) == [None]


def test_a_locked_or_broken_pdf_is_damage(samples):
    pages = [column("Text")]
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"
    cases = {
        "encrypted": samples.pdf(pages, lock),
        "truncated_file": samples.pdf(pages)[:99],
        "unreadable_file": b"<html>Not found</html>",
    }
    for reason, content in cases.items():
        (record,) = samples.read("a.pdf", content)
        assert record.drop_reason == reason and record.error
    assert samples.reasons("a.pdf", samples.pdf(pages), max_record_bytes=99) == ["too_large"]
