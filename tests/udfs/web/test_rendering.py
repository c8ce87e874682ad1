import pytest

from udfs.web.page import Page

SQUARE = "<msup><mi>a</mi><mn>2</mn></msup>"
ANNOTATED = f'<math><semantics>{SQUARE}<annotation encoding="application/x-tex">a^2</annotation></semantics></math>'


def text_of(html):
    return Page(html).whole_text(prose_only=False)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p> One\n  <b>two</b>, three&nbsp;&amp; &lt;four&gt; </p>five<br>six", "One two, three & <four>\nfive\nsix"),
        ("<div>a<div>b</div>c</div><!-- <p>d</p> -->", "a\nb\nc"),
        ('<p title="a > b">c<span style="display: none">x</span><span class="sr-only">y</span>d', "cd"),
        ("<p>a<script>'<p>x</p>'</script><svg><text>y</text></svg><select><option>z</select>b", "ab"),
        ("<ruby>河<rp>(</rp><rt>hé</rt><rp>)</rp></ruby>水", "河水"),
        ("<ul><li>a<br>b<li><p>c<ol><li>d</ol></ul>", "- a\nb\n- c\n- d"),
        ("<table><tr><td><th>a|b<tr><td><p>c<p>d<td>e<tr><td>f<td></table>", "|  | a\\|b |\n| c d | e |\n| f |  |"),
        ("<table><tr><td><td>Alone<td></table>", "Alone"),
        ("<table><tr><td><h1>Title</h1><td>Layout</table>", "Title\nLayout"),
    ],
)
def test_text_is_laid_out_as_a_browser_would(html, text):
    assert text_of(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "<pre>\nif a &lt; b:\n    c()\n</pre>",
        "<pre><code><span>if</span> a &lt; b:<br>&nbsp;&nbsp;&nbsp;&nbsp;c()</code></pre>",
        "<pre><div>if a &lt; b:</div><div>    c()</div></pre>",
        "<pre><span class=line>if a &lt; b:</span>\n<span class=line>    c()</span></pre>",
        "<xmp>if a < b:\n    c()</xmp>",
        '<code style="white-space: pre">if a &lt; b:\n    c()</code>',
        "<code>if a &lt; b:<br>\n&nbsp;&nbsp;&nbsp;&nbsp;c()</code>",
        "<pre class=line-numbers><span class=lineno>1 </span>if a &lt; b:\n<span class=lineno>2 </span>    c()</pre>",
        "<table><tr><td class=gutter><pre>1\n2</pre><td><pre>if a &lt; b:\n    c()</pre></table>",
        "<div class=syntaxhighlighter><table><tr><td class=gutter><div>1</div><div>2</div><td>"
        "<div><code>if</code> <code>a &lt; b:</code></div>"
        "<div><code>&nbsp;&nbsp;&nbsp;&nbsp;c()</code></div></table></div>",
    ],
)
def test_code_is_fenced_with_its_indentation(html):
    assert text_of(html) == "```\nif a < b:\n    c()\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<math alttext="a^2"><mi>a</mi></math>',
        ANNOTATED,
        f'<span class="katex"><span class="katex-mathml">{ANNOTATED}</span><span class="katex-html">a2</span></span>',
        '<span class="MathJax_Preview">a2</span><span class="MathJax">a2</span><script type="math/tex">a^2</script>',
        f"<mjx-container><mjx-math>a2</mjx-math><mjx-assistive-mml>{ANNOTATED}</mjx-assistive-mml></mjx-container>",
        '<span class="mwe-math-element"><span style="display: none;"><math alttext="{\\displaystyle a^2}"></math>'
        '</span><img class="mwe-math-fallback-image-inline" alt="{\\displaystyle a^2}"></span>',
        '<img class="latex" alt="a^2">',
        '<img src="https://a.test/latex.php?latex=a%5E2&amp;bg=fff">',
        "$a^2$",
    ],
)
def test_formulas_come_out_as_latex(html):
    assert text_of(f"<p>So {html} grows.") == "So $a^2$ grows."


def test_a_photo_of_latex_gloves_is_no_formula():
    assert text_of('<p>Wear <img src="latex-gloves.jpg" class="latex-gloves" alt="Gloves">them.') == "Wear them."


@pytest.mark.parametrize(
    "html",
    [
        '<math display="block" alttext="a^2"></math>',
        f'<span class="katex-display"><span class="katex">{ANNOTATED}</span></span>',
        '<script type="math/tex; mode=display">a^2</script>',
    ],
)
def test_displayed_formulas_get_two_dollars(html):
    assert text_of(f"<p>So{html}") == "So $$a^2$$"


@pytest.mark.parametrize(
    ("mathml", "latex"),
    [
        (SQUARE, "a^{2}"),
        ("<mfrac><mi>π</mi><msqrt><mi>x</mi><mo>−</mo><mn>1</mn></msqrt></mfrac>", r"\frac{\pi}{\sqrt{x-1}}"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mi>sin</mi><mi>x</mi>", r"\sum_{i}^{n}\sin x"),
        ("<mover><mi>v</mi><mo>→</mo></mover><mroot><mi>x</mi><mn>3</mn></mroot>", r"\vec{v}\sqrt[3]{x}"),
        ("<msub><mfenced><mi>a</mi><mi>b</mi></mfenced><mtext>max of</mtext></msub>", r"{(a,b)}_{\text{max of}}"),
        ("<mtable><mtr><mtd>1</mtd><mtd>0</mtd></mtr></mtable>", r"\begin{matrix} 1 & 0 \end{matrix}"),
        ("<mrow>" * 2000 + "<mi>x</mi>", "x"),
    ],
    ids=range(7),
)
def test_bare_mathml_is_translated(mathml, latex):
    assert text_of(f"<p><math>{mathml}</math>") == f"${latex}$"


def test_prefixed_mathml_is_translated():
    assert text_of("<p>" + f"<math>{SQUARE}</math>".replace("<m", "<mml:m").replace("</m", "</mml:m")) == "$a^{2}$"
