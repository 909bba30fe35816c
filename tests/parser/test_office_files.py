"""The fixtures hold our own text, as LibreOffice, openpyxl, pandoc, nbformat and msoffcrypto-tool saved it."""

import gzip
import random
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from test_file_formats import archive_of, edited, read, saved

import siteseek
from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import document_type, guess_content_type
from siteseek.parser.formats import numerals
from siteseek.parser.formats.number_formats import shown

BYTES = "application/octet-stream"
MERGED = ["Berth | Fee", "North | small | 10", "North | large | 20"]


def fixture(name):
    return gzip.decompress((Path(__file__).parents[1] / f"fixtures/office/{name}.gz").read_bytes())


def page_of(name):
    return read(name.partition(".")[2], fixture(name))


@pytest.mark.parametrize("kind", ["docx", "doc", "odt", "rtf"])
def test_headings_and_clauses_keep_their_numbers_and_rows_their_merged_cells(kind):
    page = page_of(f"rules.{kind}")
    lines = page.text.splitlines()
    assert [section.heading for section in page.sections] == ["1 Berths", "2 Payment"]
    assert lines[4:6] == ["2.2 A deposit is due.", "(a) in cash"]
    assert lines[6:10] == ["第一条 总则适用。", "第二条 船舶停靠。", "第三条 押金退还。", "Rope"]
    assert lines[-4:-1] == MERGED
    assert (page.author, page.published.year) == ("python-docx", 2013)


def test_each_level_has_its_own_numerals_and_typed_digits_stay():
    w = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    levels = [
        ("chineseCounting", "%1、", ""),
        ("decimal", "%2、", ""),
        ("decimal", "%1.%2.%3", "<w:isLgl/>"),
        ("decimalEnclosedCircle", "%4", ""),
    ]
    xml = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{1 if n else 12}"/><w:numFmt w:val="{style}"/>{more}'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for n, (style, pattern, more) in enumerate(levels)
    )
    document = docx.Document()
    numbering = document.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {w} w:abstractNumId="90">{xml}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {w} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    for level in range(4):
        place = parse_xml(f'<w:numPr {w}><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>')
        document.add_paragraph("见第3条")._p.get_or_add_pPr().append(place)
    document.sections[0].header.paragraphs[0].text = "港务局"
    page = read("docx", saved(document))
    assert page.text.splitlines() == [f"{label} 见第3条" for label in ("十二、", "1、", "12.1.1", "①")]
    assert page.side_text == "港务局"


def test_raised_and_hidden_text_and_a_hyphen_that_must_not_break():
    document = docx.Document()
    paragraph = document.add_paragraph("Form A")
    paragraph.add_run("~7 allows 10")
    paragraph.add_run("5").font.superscript = True
    paragraph.add_run(" (ask first)").font.hidden = True
    paragraph.add_run(" litres").font.hidden = False
    content = edited(saved(document), [("word/document.xml", "<w:t>~", "<w:noBreakHyphen/><w:t>")])
    assert read("docx", content).text == "Form A-7 allows 10^5 litres"


def test_rtf_as_chinese_word_writes_it():
    def gbk(text):
        return "".join(f"\\'{byte:x}" for byte in text.encode("gbk"))

    rtf = rf"""{{\rtf1\ansi\ansicpg936{{\fonttbl{{\f0\fcharset134 SimSun;}}{{\f3\fcharset2 Symbol;}}}}
{{\info{{\title {gbk("港口规则")}}}}}
{{\listtext\pard\plain\f0 {gbk("第一章")}\tab}}\pard\ls1\outlinelevel0\f0 {gbk("总则")}\par
{{\listtext\pard\plain\f3 \'b7\tab}}\pard\ls2\f0 Run C:\\ls1\par}}"""
    page = read("rtf", rtf.encode())
    assert (page.title, page.text, len(page.sections)) == ("港口规则", "第一章 总则\nRun C:\\ls1", 1)


def test_chinese_numerals():
    numbers = [0, 10, 15, 20, 101, 110, 1005, 10010, 100_000]
    assert " ".join(map(numerals.chinese, numbers)) == "零 十 十五 二十 一百零一 一百一十 一千零五 一万零一十 十万"


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_cells_read_as_libreoffice_shows_them(kind):
    def lines(name):  # row 12 follows the reader's locale
        return [line for line in page_of(name).text.splitlines() if not line.startswith("r12 ")]

    assert lines(f"fees.{kind}") == lines("fees.ods")
    assert {"r2 | ¥1,234.50", "r5 | 00042", "r9 | 2024年3月5日", "r14 | 14:07", *MERGED} < set(lines("fees.ods"))


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (-5, "0.0", "-5.0"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (-3, '"$"#,##0', "-$3"),
        (999.996, "#,##0.00", "1,000.00"),
        (0.000123, "0.0E+00", "1.2E-04"),
        (9.999, "0.0E+00", "1.0E+01"),
        (12345, "##0.0E+0", "12.3E+3"),
        (0.75, "?/8", "6/8"),
        (123456, '0\\.0,"万"', "12.3万"),
        (1 / 3, "General", "0.3333333333"),
        (45356, "[DBNum1][$-804]yyyy年m月d日", "二〇二四年三月五日"),
        (45356.5, "yyyy.mm.dd hh:mm:ss", "2024.03.05 12:00:00"),
        (61.5 / 86400, "mm:ss.0", "01:01.5"),
        (0.6, "上午/下午h时mm分", "下午2时24分"),
        (7, '0 "days"', "7 days"),
        (-1, "yyyy-mm-dd", "-1"),
        (42, "@", "42"),
        ("007", "0.00", "007"),
    ],
)
def test_a_number_format(value, code, text):
    assert shown(value, code) == text


def test_no_number_format_raises():
    rng = random.Random(21)
    pieces = [*'0#?.,%/@;"\\_*[]ymdhsea ', "E+", "[h]", "[<0]", "AM/PM", "General", "[DBNum1]", "[$€-407]", "s.00"]
    for _ in range(5000):
        code = "".join(rng.choices(pieces, k=rng.randrange(9)))
        value = rng.choice([0, "a", 1e300, -1e-300, 2958465.9, rng.uniform(-1e5, 1e5)])
        assert isinstance(shown(value, code), str)


def test_slides_a_book_and_a_notebook():
    assert page_of("deck.odp").text == "绿茶\n龙井\nSencha\nSpeak slowly\nFees\nNorth | small\nNorth | large"
    book = page_of("book.epub")
    assert (book.title, book.author, str(book.published.date())) == ("Harbour guide", "Harbour Trust", "2024-03-05")
    assert [section.heading for section in book.sections] == ["Harbour guide", "1 Berths", "1.1 Fees"]
    notebook = page_of("tides.ipynb")
    assert [block.text for block in notebook.blocks] == [
        *("Tides", "潮汐 tables.", "for day in days:\n    print(day)", "spring tide"),
        *("Day | Height", "Monday | 4.2", "KeyError: 'neap'"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("start", ["", "sep=~\r\n"])
def test_a_csv_file_reads_the_same_however_it_was_saved(encoding, delimiter, start):
    text = start + '收费标准\r\n\r\n名称~价格\r\n西湖龙井~"1,5"\r\n"Say ""tea""\nagain"~2\r\n'
    page = read("csv", text.replace("~", delimiter).encode(encoding))
    assert page.text == '收费标准\n名称 | 价格\n西湖龙井 | 1,5\nSay "tea" again | 2'


@pytest.mark.parametrize(
    ("name", "content", "declared", "kind"),
    [
        ("a.csv", b"a,b\n", "application/vnd.ms-excel", "csv"),
        ("a.csv", b"a,b\n", "text/plain", "csv"),
        ("a.csv", b"<html><p>A viewer", "text/html", "html"),
        ("a.xls", b"<table><tr>", "application/vnd.ms-excel", "html"),
        ("a.doc", b"{\\rtf1 Tea}", "application/msword", "rtf"),
        ("a.json", b'{"cells": [1], "name": "nbformat"}', "application/json", None),
        ("get", fixture("tides.ipynb"), "application/json", "ipynb"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_known_under_a_misleading_type(name, content, declared, kind):
    assert document_type(guess_content_type(name, content, declared)) == kind


def locked_book(target):
    xml = f'<encryption><EncryptedData><CipherReference URI="{target}"/></EncryptedData></encryption>'
    return edited(fixture("book.epub"), [("META-INF/encryption.xml", "", xml)])


def test_an_encrypted_file_is_called_encrypted():
    files = [fixture(f"locked.{kind}") for kind in ("doc", "docx", "xls", "ods")]
    files += [locked_book("EPUB/text/ch001.xhtml"), archive_of({"OFD.xml": "x", "Encryptions.xml": "<a/>"})]
    for content in files:
        with pytest.raises(Unreadable, match="is encrypted"):
            read(document_type(guess_content_type("download.jsp", content, BYTES)), content)
    assert "bow first" in read("epub", locked_book("EPUB/fonts/serif.otf")).text


@pytest.mark.parametrize("name", ["rules.doc", "rules.rtf", "rules.odt", "fees.xls", "fees.ods", "tides.ipynb"])
def test_damage_gives_a_page_or_a_reason(name):
    rng, whole = random.Random(21), fixture(name)
    for _ in range(15):
        start = rng.randrange(len(whole))
        try:
            assert read(name.partition(".")[2], whole[:start] + rng.randbytes(40) + whole[start + 40 :]).kind
        except Unreadable as error:
            assert "file is" in str(error)


def test_a_crawl_finds_each_kind_by_its_bytes(site, project):
    names = ["rules.odt", "rules.rtf", "fees.ods", "deck.odp", "book.epub", "tides.ipynb"]
    site.about("/", "harbour", "/a.csv", *(f"/get?{name}" for name in names))
    site.file("/a.csv", b"Berth,Size,Fee\nEast,,30\n", "text/csv")
    for name in names:
        site.file(f"/get?{name}", fixture(name), BYTES)
    assert project.run(site.url()).indexed == 8
    assert project.finds("第三条") == ["/get?rules.odt", "/get?rules.rtf"]
    assert project.finds("neap filetype:ipynb") == ["/get?tides.ipynb"]
    with siteseek.open(project.db) as index:
        assert "| East |  | 30 |" in index.page(site.url("/a.csv")).markdown
        assert "```python\nfor day" in index.page(site.url("/get?tides.ipynb")).markdown


def test_an_empty_cell_keeps_its_place():
    page = read("csv", b"Fees\nname,q1,q2\nAnn,,5\nBob,5,\n,1,2\nNotes\n")
    assert page.text.split("\n") == ["Fees", "name | q1 | q2", "Ann | | 5", "Bob | 5", "| 1 | 2", "Notes"]
