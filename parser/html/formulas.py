"""Formulas, and raised or lowered text, as plain text and as TeX."""

from __future__ import annotations

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

MATHML_DEPTH = 50

# People write and search these with no sign: 1st, 2e, m2, BrandTM.
_SOLID = re.compile(r"(?:\d\^(?:st|nd|rd|th|er|re|ère|ème|e|º|ª)|(?<![a-z])(?:[cdkm]?m|ft|in)\^[23]|\^TM)$")
_TERM = re.compile(r"[-+−]?[\w.,]+|\(.*\)|.?")
_DELIMITED = re.compile(r"\$\$?(.+?)\$?\$|\\[(\[](.+)\\[)\]]", re.DOTALL)
# By the element: how its children are written as text, and as TeX.
_LAYOUTS = {
    "msup": ("{}^{}", "{}^{{{}}}"),
    "msub": ("{}{}", "{}_{{{}}}"),
    "msubsup": ("{}{}^{}", "{}_{{{}}}^{{{}}}"),
    "munderover": ("{} {}^{} ", "{}_{{{}}}^{{{}}}"),
    "munder": ("{} {} ", "\\underset{{{1}}}{{{0}}}"),
    "mover": ("{}{}", "\\overset{{{1}}}{{{0}}}"),
    "mfrac": ("{}/{}", "\\frac{{{}}}{{{}}}"),
    "mroot": ("{}^(1/{})", "\\sqrt[{1}]{{{0}}}"),
}
_UNSEEN = ("annotation", "annotation-xml", "mphantom", "-comment")


class Formula(NamedTuple):
    text: str
    tex: str


def script_signs(script: LexborNode, before: str) -> tuple[str, str]:
    """The signs to put before and after a <sup> or <sub> in plain text, so that 10⁵ is not 105. H2O needs none."""
    text, last = script.text().strip(), before[-1:]
    opening = closing = ""
    if script.tag == "sub":
        opening = "_" if last.isdigit() and text[:1].isdigit() else ""
    elif (last.isalnum() or last == ")") and (text[:1].isalnum() or text[:1] in ("-", "+", "−")):
        if not _TERM.fullmatch(text):
            opening, closing = "^(", ")"
        elif not _SOLID.search(f"{before[-4:]}^{text}"):
            opening = "^"
    after = ((script.next and script.next.text_content) or "")[:1]
    if not closing and (after.isalnum() if opening else after.isdigit() and text[-1:].isdigit()):
        closing = " "
    return opening, closing


def formula_in(node: LexborNode) -> Formula | None:
    """The formula in an element with the FORMULA hint, which may hold it as MathML, as TeX and as rendered HTML."""
    if maths := node.css("math"):
        if len(maths) > 1:  # a passage with formulas in it
            return None
        math = maths[0]
        text, tex = _from_mathml(math, MATHML_DEPTH)
        source = math.css_first("annotation[encoding*=tex i]")
        return Formula(text, source.text() if source else math.attributes.get("alttext") or tex)
    if node.tag in ("script", "img"):
        source_text = (node.text() or node.attributes.get("alt") or "").strip()
        found = _DELIMITED.fullmatch(source_text)
        tex = (found[1] or found[2]).strip() if found else source_text
        return Formula(tex, tex)
    drawn = node.css_first(".katex-html")
    return Formula(drawn.text(), "") if drawn else None


def _from_mathml(node: LexborNode, depth: int) -> Formula:
    if not depth or node.first_child is None or node.tag in ("mi", "mn", "mo", "mtext", "ms"):
        text = re.sub("[\u2061-\u2064]", "", node.text())  # invisible operators
        tex = re.sub(r"[{}#%&_$]", r"\\\g<0>", text)
        return Formula(text, f"\\text{{{tex}}}" if node.tag == "mtext" else tex)
    children = (one for one in node.iter(include_text=True) if one.tag not in _UNSEEN)
    parts = [_from_mathml(one, depth - 1) for one in children if not (one.text_content or "").isspace()]
    texts, texs = [one.text for one in parts], [one.tex for one in parts]
    as_text, as_tex = _LAYOUTS.get(node.tag or "", ("", ""))
    if as_text and as_text.count("{}") == len(parts):
        return Formula(as_text.format(*map(_bracketed, texts)), as_tex.format(*texs))
    if node.tag == "msqrt":
        return Formula(f"√{_bracketed(''.join(texts))}", f"\\sqrt{{{''.join(texs)}}}")
    if node.tag == "mtable":
        return Formula("; ".join(texts), "\\begin{matrix}" + " \\\\ ".join(texs) + "\\end{matrix}")
    if node.tag == "mtr":
        return Formula(" ".join(texts), " & ".join(texs))
    spaced = [
        f" {text}" if before[-1:].isdigit() and text[:1].isdigit() else text
        for before, text in zip(["", *texts], texts, strict=False)
    ]
    return Formula("".join(spaced), "".join(texs))


def _bracketed(text: str) -> str:
    return text if _TERM.fullmatch(text) else f"({text})"
