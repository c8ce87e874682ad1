import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readings import documents, outcomes, rows_of

NAMES = ["id", "text", "note"]
ROWS = [["1", 'say "hi", ok\nnext; more|a\tb', "x"], ["2", "河水从桥下流过。", ""], ["3", "plain", "z"]]
CLEAN = [(None, text, number, {"note": note or None}) for number, text, note in ROWS]


def table(rows=(NAMES, *ROWS), **dialect):
    stream = io.StringIO(newline="")
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return stream.getvalue()


FORMS = {
    "plain": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "all quoted, with a mark": "\ufeff" + table(quoting=csv.QUOTE_ALL),
    "crlf": table(lineterminator="\r\n"),
    "crlf within cells too": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "no last line end": table().rstrip(),
    "sep line": "sep=:\r\n" + table(delimiter=":"),
    "backslashes": table().replace('""', '\\"'),
    "spaces after commas": table().replace(",", ", ").replace(",  ", ", "),
    "letter case": table([["ID", " Text ", "note"], *ROWS]),
    "empty rows": table([[], ["", "", ""], NAMES, [], ROWS[0], [" ", "", ""], *ROWS[1:], []]),
    "title": 'Export of 5" disks, 2024, by text\n\n' + table(),
    "padded title": table([["Reviews", "", ""], NAMES, *ROWS], delimiter=";"),
    "title that names the text": "Text\n" + table(),
    "trailing delimiters": table([[*row, "", ""] for row in (NAMES, *ROWS)]),
    "empty cells left out": table([NAMES, ROWS[0], ROWS[1][:2], ROWS[2]]),
    "files joined": table([NAMES, ROWS[0]]) + "\ufeff" + table([NAMES, *ROWS[1:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_documents_and_ids(form):
    assert documents("a.csv", FORMS[form]) == CLEAN
    assert [row["id"] for row in rows_of("a.csv", FORMS[form])] == [row["id"] for row in rows_of("a.csv", table())]


def test_a_file_of_escaped_quotes_is_read_so_throughout():
    content = 'id,text\n1,"say \\"hi\\""\n2,"a 5\\"\ndisk"\n3,"a, C:\\\\dir"\n4,C:\\dir\n'
    assert outcomes("a.csv", content) == ['say "hi"', 'a 5"\ndisk', "a, C:\\dir", "C:\\dir"]


def test_the_delimiter_can_be_named():
    assert documents("a.csv", table(delimiter="^"), delimiter="^") == CLEAN


def test_repeated_and_empty_names_lose_nothing():
    assert documents("a.csv", ",text,n,n,n_2,\n0,words,a,b,c,d\n") == [
        (None, "words", None, {"column_1": "0", "n": "a", "n_3": "b", "n_2": "c", "column_6": "d"})
    ]


def test_one_column_has_no_delimiter():
    content = 'text\nwell, text, then; ok\n"two\nlines"\n"Hi" she said\ntext\n'
    assert outcomes("a.csv", content) == ["well, text, then; ok", "two\nlines", '"Hi" she said', "text"]


def test_a_row_is_not_taken_for_the_header():
    rows = rows_of("a.csv", "id;type;review\n1;text;good\n2;photo;bad\n")
    assert [row["error"] for row in rows] == ["no field text among id, type, review; set `text_field`"] * 2


def test_a_header_alone():
    assert outcomes("a.csv", "id,text\n") == ["<empty_file>"]
    assert outcomes("a.csv", "some words") == ["<missing_text_field>"]


@pytest.mark.parametrize("rows_before", [0, 1200])
def test_tsv_with_bare_quotes(rows_before):
    texts = ["plain"] * rows_before + ['"Hi," she said', '"Never closed', "between", 'a 5 inch disk"', '"Open again']
    assert outcomes("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)) == texts


def test_indented_paragraphs_in_a_quoted_cell_are_not_rows():
    assert outcomes("a.tsv", 'id\ttext\n1\t"Title\n\tFirst.\n\tSecond."\n') == ["Title\n\tFirst.\n\tSecond."]


def test_a_file_of_bare_quotes_keeps_those_around_a_whole_cell():
    assert outcomes("a.tsv", 'id\ttext\n1\t"Hi"\n2\tsay "no"\n') == ['"Hi"', 'say "no"']


@pytest.mark.parametrize("last", ["three", '"three"'])
def test_an_unclosed_quote_costs_only_its_row(last):
    content = f'id,text\n0,zero\n1,"open\n2,two\n3,{last}\n'
    assert outcomes("a.csv", content) == ["zero", "<invalid_csv>", "two", "three"]
    assert rows_of("a.csv", content)[1]["error"].startswith("the row at line 3 is broken: a quote is")


def test_an_unclosed_quote_far_from_the_end_costs_only_its_row():
    read = outcomes("a.csv", 'id,text\n1,"open\n' + "2,fine\n" * 500, max_record_bytes=1000)
    assert read == ["<invalid_csv>"] + ["fine"] * 500


def test_a_file_cut_within_a_cell_ends_with_one_damaged_row():
    rows = rows_of("a.csv", 'id,text\n1,one\n2,"Title\n\nWell, it began.\nIt went on.\nAnd th')
    assert [row["drop_reason"] for row in rows] == [None, "invalid_csv"]
    assert rows[1]["error"].endswith("a quote is never closed, which costs 5 lines")


def test_pieces_of_a_broken_row_are_not_documents():
    content = 'text,n\n"a "b" c\nsecond line\nthird",1\nfine,2\n'
    assert "second line" not in outcomes("a.csv", content)
    assert outcomes("a.csv", content)[-1] == "fine"


def test_rows_that_never_close_are_not_read_again_and_again():
    rows = rows_of("a.csv", "id,text\n" + 'a","b\n' * 50_000)
    assert len(rows) < 50
    assert "which costs 49," in rows[-1]["error"]


def test_too_many_or_too_few_cells():
    content = "id,text,n\n1,one, two,3\n2\n3,fine,1\n4,cut sho"
    assert outcomes("a.csv", content) == ["<invalid_csv>", "<invalid_csv>", "fine", "<invalid_csv>"]
    assert "4 cells under 3 names" in rows_of("a.csv", content)[0]["error"]


@pytest.mark.parametrize("cell", ["x" * 5000, "x, " * 5000, 'a "line"\n' * 1000], ids=["bare", "quoted", "lines"])
def test_a_row_over_the_limit_costs_only_itself(cell):
    content = table([["id", "text"], ["1", "one"], ["2", cell], ["3", "three"]])
    assert outcomes("a.csv", content, max_record_bytes=1000) == ["one", "<too_large>", "three"]


def test_a_book_fits_in_a_cell():
    book = ("A long line of the book, one of very many. " * 20 + "\n") * 35_000
    assert outcomes("a.csv", table([["id", "text"], ["1", book]])) == [book]


CELLS = st.text(st.sampled_from('ab ,;|"\\\n中'), max_size=8)


@given(st.lists(st.tuples(CELLS.filter(str.strip), CELLS), min_size=1, max_size=5), st.sampled_from(",;|\t"))
def test_any_rows_come_back(rows, delimiter):
    content = table([NAMES, *(["1", *row] for row in rows)], delimiter=delimiter)
    assert documents("a.csv", content) == [(None, text, "1", {"note": note or None}) for text, note in rows]
