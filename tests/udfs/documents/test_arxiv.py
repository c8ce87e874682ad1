import gzip
import tarfile
from itertools import pairwise

import pytest

from udfs.documents.latex import parse_paper
from udfs.documents.parsing import Refused

MAIN = r"""\documentclass{article}
\usepackage{amsmath,short}
\input{defs}
\title{On \name{} rings}
\begin{document}
\maketitle
% a note to a coauthor
\input{parts/one}
\bibliography{refs}
\end{document}
Scraps.
"""
PAPER = {
    "./main.tex": MAIN,
    "defs.tex": r"\newcommand{\name}{Mill}",
    "short.sty": r"\newcommand{\R}{\mathbb{R}}\renewcommand{\emph}[1]{#1}",
    "parts/one.tex": "Let $x \\in \\R$ be \\emph{5\\%}. % why?\r\n",
    "letter.tex": r"\documentclass{letter}\begin{document}Dear editor\end{document}",
    "figure.png": b"\x89PNG\xff",
}
TEXT = "\\title{On Mill rings}\n\nLet $x \\in \\mathbb{R}$ be \\emph{5\\%}."
SINGLE = gzip.compress(rb"\documentclass{article}\begin{document}Alone.\end{document}")


def body(source, **files):
    return parse_paper({"main.tex": f"\\begin{{document}}\n{source}\n\\end{{document}}", **files}, 10**7).text


def test_a_papers_archive(samples):
    (paper,) = samples.read("2301.00001v2.tar.gz", gzip.compress(samples.tar(PAPER)))
    assert (paper.text, paper.kind, paper.source_id) == (TEXT, "math", "2301.00001v2")
    assert paper.url == "https://arxiv.org/abs/2301.00001v2"


def test_a_single_gzipped_file(samples):
    (paper,) = samples.read("hep-th9901001.gz", SINGLE)
    assert (paper.text, paper.source_id) == ("Alone.", "hep-th/9901001")


def test_every_member_of_a_bulk_archive_is_accounted_for(samples):
    bulk = {
        "2301/2301.00001.gz": gzip.compress(samples.tar(PAPER)),
        "2301/2301.00002.gz": SINGLE[:-20],
        "2301/2301.00003.gz": gzip.compress(b"%auto-ignore"),
        "2301/2301.00004.pdf": samples.pdf([[(50, 700, "Only a PDF.")]]),
        "2301/2301.00005.gz": SINGLE,
    }
    assert [(one.drop_reason, one.text) for one in samples.read("arXiv_src_2301_001.tar", samples.tar(bulk))] == [
        (None, TEXT),
        ("truncated_file", ""),
        ("no_latex", ""),
        (None, "Only a PDF."),
        (None, "Alone."),
    ]


@pytest.mark.parametrize("size", [2048, 2100, 2570])
def test_a_truncated_bulk_archive_gives_its_whole_papers_first(samples, size):
    bulk = samples.tar({f"2301/2301.0000{number}.gz": SINGLE for number in range(3)})
    assert samples.reasons("arXiv_src_2301_001.tar", bulk[:size]) == [None, None, "truncated_file"]


def test_a_damaged_tar_header_does_not_pass_for_the_end(samples):
    bulk = bytearray(samples.tar({f"2301/2301.0000{number}.gz": SINGLE for number in range(3)}))
    bulk[1030] ^= 1
    assert samples.reasons("arXiv_src_2301_001.tar", bytes(bulk)) == [None, "unreadable_file"]


@pytest.mark.parametrize(("name", "size"), [("a.tex", 10**8), ("a.png", 10**10)])
def test_sizes_are_refused_from_the_header(samples, name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    assert samples.reasons("2301.00001.tar", member.tobuf(tarfile.GNU_FORMAT)) == ["too_large"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a\n% gone\nb \\\\% gone\nc\n  % gone\n\nd", "a\nb \\\\\nc\n\nd"),
        (r"\url{http://a.invalid/%20} \verb|%|", r"\url{http://a.invalid/%20} \verb|%|"),
        ("\\def\\a{b}\\begin{verbatim}\n% \\a\n\\end{verbatim}", "\\begin{verbatim}\n% \\a\n\\end{verbatim}"),
        (r"a\begin{comment}x\end{comment}b \iffalse x\ifx y\fi $\iff$\else c\fi.", "ab  c."),
        (r"a\begin{thebibliography}{9}\bibitem{x} X\end{thebibliography} Appendix", "a Appendix"),
        (r"\newcommand{\abs}[1]{|#1|}$\abs{\abs{x}} \abs y \absolute$", r"$||x|| |y| \absolute$"),
        (r"\newcommand\norm[2][2]{\|#2\|_#1}$\norm{x}\norm[p]{y}$", r"$\|x\|_2\|y\|_p$"),
        (r"\def\n{n}\def\be{\begin{equation}}\be\cdot\n", r"\begin{equation}\cdot n"),
        (r"\DeclareMathOperator*{\am}{argmin}\let\e=\epsilon$\am_\e$", r"$\operatorname*{argmin}_\epsilon$"),
        (r"\def\a{1}\a\renewcommand{\a}{2\xspace}\a", "12"),
        (r"\def\a{x\a}\a \def\b{\ifmmode b\fi}\b", r"x\a \b"),
        (r"a\input{main}\input{/etc/hostname}\input{../up}b\includegraphics{c}", r"ab\includegraphics{c}"),
    ],
)
def test_latex(source, expected):
    assert body(source) == expected


def test_a_subfile_gives_its_body():
    assert body(r"a \subfile{b} c", **{"b.tex": r"\begin{document}b\end{document}"}) == "a b c"


def test_growth_and_depth_are_limited():
    letters = "abcdefghijkl"
    with pytest.raises(Refused, match="macros expand"):
        body("".join(rf"\def\{a}{{" + rf"\{b}" * 9 + "}" for a, b in pairwise(letters)) + r"\a")
    with pytest.raises(Refused, match="includes make"):
        body(r"\input{0}", **{f"{number}.tex": rf"\input{{{number + 1}}}" * 9 for number in range(15)})
    with pytest.raises(Refused, match="20 deep"):
        body(r"\input{0}", **{f"{number}.tex": rf"\input{{{number + 1}}}" for number in range(30)})
