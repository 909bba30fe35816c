import random
import subprocess
import sys
import unicodedata
from pathlib import Path

import jieba
import pytest

from siteseek.indexer.text import tokenizer as bulk
from siteseek.indexer.text.analysis import is_unspaced, reveal, split_runs
from siteseek.indexer.text.chinese import DICTIONARY_TOTAL, Cutter
from siteseek.indexer.text.folding import fold, fold_in_place

ODDITIES = [*"aZ9_ \n.+#<(\0\1é\u0301ﬁ™Ａ頁数㍿𠀀のก한Ωß\u200b…", "operator", "C++", "x" * 70, "é" * 140, "Running"]


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("頁眉頁腳", "页眉"),
        ("数据透视表", "數據"),
        ("导出ＰＤＦ文件", "pdf"),
        ("Göteborg café", "goteborg CAFE"),
        ("cafe\u0301 ﬁle", "café file"),
        ("Straße", "strasse"),
        ("soft\u00adware™", "software"),
        ("用SQLite保存", "sqlite"),
        ("running libraries", "run library"),
        ("make_shared_ptr", "shared"),
        ("XMLHttpRequest", "http request"),
        ("std::ostream& operator<<(T)", "operator<<"),
        ("bool operator == (T)", "operator=="),
        ("C++11 lambdas", "c++"),
        ("用C#写", "c#"),
        ("def __init__(self)", "__init__"),
        ("F#和.NET", ".net f#"),
        ("東京タワー", "タワー"),
        ("서울에서", "서울"),
    ],
)
def test_a_word_is_found_however_it_is_written(library, page, query):
    assert library.put_all({"/a": page, "/b": "other"}).finds(query, all=True) == ["/a"]


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("vitamin C", "C++"),
        ("C++", "C#"),
        ("operator>>", "operator<<"),
        ("init", "__init__"),
        ("羽毛和毛球", "羽毛球"),
        ("飞机上看书", "飞书"),
        ("公。司", "公司"),
    ],
)
def test_a_word_is_not_confused_with_its_pieces(library, page, query):
    assert library.put_all({"/a": page}).finds(query, all=True) == []


def test_reading_in_bulk_gives_the_words_of_the_plain_split(monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_CHARACTERS", 300)
    rng = random.Random(1)
    texts = ["".join(rng.choices(ODDITIES, k=rng.randrange(60))) for _ in range(400)]
    expected = [
        [
            word[:64]
            for run in split_runs(text.replace("\0", " "))
            for word in ([run[at : at + 2] for at in range(len(run))] if is_unspaced(run) else [run])
        ]
        for text in texts
    ]
    words = bulk.read_words([[text] for text in texts], 1)
    pairs = [(chr(code >> 21) + chr(code % (1 << 21))).rstrip("\0") for code in words.pairs.tolist()]
    distinct = [reveal(word)[:64] for word in words.spaced] + pairs
    assert words.lengths.ravel().tolist() == list(map(len, expected))
    assert [distinct[number] for number in words.numbers] == [word for text in expected for word in text]


def test_long_and_short_texts_fold_alike():
    text = "".join(random.Random(2).choices(ODDITIES, k=500))
    assert fold(text) == "".join(map(fold, text))
    assert fold_in_place(text) == "".join(map(fold_in_place, text))
    assert len(fold_in_place(text)) == len(text)


def test_the_cut_is_jiebas_without_loading_its_dictionary():
    fields = Path(jieba.__file__).with_name("dict.txt").read_text("utf-8").split()
    words, frequencies = fields[0::3], list(map(int, fields[1::3]))
    assert sum(frequencies) == DICTIONARY_TOTAL
    sample, cutter = random.Random(3).choices(words, frequencies, k=900), Cutter({})
    for start in range(0, len(sample), 6):
        text = "".join(sample[start : start + 6])
        assert cutter.cut(text) == jieba.lcut(text, HMM=False)


def test_english_never_loads_the_chinese_libraries(library):
    library.put_all({"/a": "green tea — café"})
    code = (
        "import sys, siteseek; siteseek.open(sys.argv[1]).search('tea'); print({'jieba', 'opencc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, library.path], text=True) == "set()\n"


@pytest.mark.parametrize("word", ["한국어", "がぎぐ", "கொடு", "café…"])
def test_a_long_text_folds_alike_composed_or_not(word):
    text = f"{'filler ' * 40}{word} … ﬁn"
    assert fold(unicodedata.normalize("NFD", text)) == fold(text) == f"{'filler ' * 40}{fold(word)} ... fin"
