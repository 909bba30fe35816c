"""Matching by meaning, with a tiny model that is made here and read like any other."""

import json
import math
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from siteseek.indexer.semantic import loading
from siteseek.indexer.semantic.encoder import Encoder

SIZE = 64
SENSES = [("car", "automobile", "汽车"), ("tea", "茶叶"), ("kettle",), ("repair", "fix"), ("bread",), ("tax",)]
SENSES += [("火星探测器的轨道",), ("安装打印机驱动",)]
WORDS = {"[UNK]": 0} | {word: number for number, word in enumerate((w for sense in SENSES for w in sense), 1)}


def make_weights():
    rng = np.random.default_rng(1)
    senses = rng.normal(size=(len(SENSES), SIZE))
    weights = {
        "embeddings.word_embeddings.weight": np.array(
            [np.zeros(SIZE), *(v for v, s in zip(senses, SENSES, strict=True) for _ in s)]
        ),
        "embeddings.position_embeddings.weight": np.zeros((256, SIZE)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, SIZE)),
    }
    layer = "encoder.layer.0"
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights |= {f"{name}.LayerNorm.weight": np.ones(SIZE), f"{name}.LayerNorm.bias": np.zeros(SIZE)}
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        weights[f"{layer}.attention.{name}.weight"] = rng.normal(size=(SIZE, SIZE)) / 12
    for name in ("intermediate.dense", "output.dense"):
        weights[f"{layer}.{name}.weight"] = rng.normal(size=(SIZE, SIZE)) / 12
    weights |= {name.replace("weight", "bias"): np.zeros(SIZE) for name in weights if name.startswith(layer)}
    return {name: array.astype(np.float32) for name, array in weights.items()}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "1_Pooling").mkdir()
    config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-5}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": WORDS, "unk_token": "[UNK]"},
    }
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 1}))
    (folder / "1_Pooling/config.json").write_text("{}")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file(make_weights(), folder / "model.safetensors")
    return folder


def test_the_graph_agrees_with_the_model_written_plainly(model):
    weights = make_weights()

    def dense(states, name):
        return states @ weights[f"encoder.layer.0.{name}.weight"].T

    def normal(states):
        return (states - states.mean(1, keepdims=True)) / states.std(1, keepdims=True)

    states = normal(weights["embeddings.word_embeddings.weight"][[WORDS[one] for one in ("fix", "tea", "car")]])
    queries, keys, values = (dense(states, f"attention.self.{part}") for part in ("query", "key", "value"))
    attention = np.exp(queries @ keys.T / SIZE**0.5)
    states = normal(states + dense(attention / attention.sum(1, keepdims=True) @ values, "attention.output.dense"))
    inner = dense(states, "intermediate.dense")
    vector = normal(states + dense(inner * (1 + np.vectorize(math.erf)(inner / 2**0.5)) / 2, "output.dense")).mean(0)
    assert Encoder(str(model)).encode("fix tea car", 32) @ vector / np.linalg.norm(vector) > 0.999


@pytest.fixture
def garage(site, project, model):
    site.page("/", "<title>Home</title>", "/car", "/tea")
    site.page("/car", "<title>Car</title><p>repair car</p>")
    site.page("/tea", "<title>Tea</title><p>tea kettle</p>")
    project.configure(f'[index]\nsemantic = true\nmodel_folder = "{model}"')
    project.run(site.url())
    return project


def test_a_page_is_found_by_its_meaning_and_the_syntax_still_binds(site, garage):
    (hit,) = garage.search("汽车", explain=True).hits
    assert (hit.url, hit.explanation) == (site.url("/car"), {"meaning": pytest.approx(hit.score)})
    assert [garage.search(query).total for query in ('"automobile"', "automobile path:/tea", "automobile -repair")] == [
        0
    ] * 3
    assert garage.search("automobile", all=True).total == garage.search("bread").total == 0


def test_only_changed_text_is_encoded_again(site, garage, monkeypatch):
    encoded, stored = [], Encoder.stored
    monkeypatch.setattr(Encoder, "stored", lambda self, text, most: encoded.append(text) or stored(self, text, most))
    site.page("/tea", "<title>Tea</title><p>tea bread</p>")
    site.status("/car", 404)
    garage.run()
    assert encoded == ["Tea\ntea bread"]
    assert garage.sql("SELECT count(*) FROM vectors") == [(2,)]


def test_without_the_extra_words_are_searched_and_it_is_said(garage, monkeypatch):
    monkeypatch.setitem(sys.modules, "siteseek.indexer.semantic.encoder", None)
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)
    results = garage.search("kettle")
    assert results.total == 1
    assert "pip install '.[semantic]'" in results.warning
