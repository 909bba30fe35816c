"""Matching by meaning, with a tiny model that is made here and read like any other."""

import json
import math
import random
import shutil
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from siteseek.indexer.semantic import loading
from siteseek.indexer.semantic.encoder import Encoder
from siteseek.upkeep.checking import find_problems
from siteseek.upkeep.repairing import repair

SIZE = 64
SENSES = [("car", "automobile", "汽车"), ("tea", "茶叶"), ("kettle",), ("repair", "fix"), ("bread",), ("tax",)]
SENSES += [("火星探测器的轨道",), ("安装打印机驱动",)]
WORDS = {"[UNK]": 0} | {word: number for number, word in enumerate((w for sense in SENSES for w in sense), 1)}


def make_weights(seed=1):
    rng = np.random.default_rng(seed)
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


@pytest.fixture
def model(tmp_path):
    (folder := tmp_path / "model").mkdir()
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


def test_a_filters_count_is_its_total_where_vectors_choose_the_hits(new_site, project, model):
    """Only the nearest pages are hits, so a filter brings in pages that the unfiltered search leaves out."""
    rng, sites = random.Random(1), [new_site(), new_site()]
    for site in sites:
        site.page("/", "<title>Home</title>", *(f"/{n}" for n in range(45)))
        for n in range(45):
            words = " ".join(["car"] * rng.randint(5, 30) + rng.choices(["tea", "kettle", "bread", "fix"], k=8))
            site.page(f"/{n}", f"<html lang={rng.choice(['en', 'de'])}><title>Page</title><p>{words}</p>")
    project.configure(f'[index]\nsemantic = true\nmodel_folder = "{model}"')
    project.run(*(site.url() for site in sites))
    for query in ("automobile", "automobile kettle", "汽车 -bread", "茶叶"):
        results = project.search(query, count_sites=True)
        assert len(results.sites) == len(results.languages) == 2 and not results.warning
        for name, counts in (("site", results.sites), ("language", results.languages)):
            assert {value: project.search(query, **{name: value}).total for value in counts} == counts, query
        if query == "automobile":
            assert sum(results.sites.values()) > results.total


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
    monkeypatch.setattr(loading, "_loaded", {})
    results = garage.search("kettle")
    assert results.total == 1
    assert "pip install '.[semantic]'" in results.warning


def write_files(model, files):
    for name, content in files.items():
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_text(json.dumps(content))


def modules(*later):
    paths = {"Transformer": ""} | {kind: f"{n}_{kind}" for n, kind in enumerate(["Pooling", *later], 1)}
    return {"modules.json": [{"type": f"sentence_transformers.models.{k}", "path": path} for k, path in paths.items()]}


def vector_of(model, files, text="fix tea car"):
    write_files(model, files)
    return Encoder(str(model)).encode(text, 32)


def test_pooling_is_read_in_both_styles(model):
    def pooled(**config):
        return vector_of(model, {"1_Pooling/config.json": config})

    flags = {"cls": "cls_token", "max": "max_tokens", "mean": "mean_tokens", "lasttoken": "lasttoken"}
    vectors = {mode: pooled(pooling_mode=mode) for mode in flags}
    assert all((pooled(**{f"pooling_mode_{flags[mode]}": True}) == one).all() for mode, one in vectors.items())
    assert len({vector.tobytes() for vector in vectors.values()}) == len(flags)
    first, second = pooled(pooling_mode=["mean", "cls"]).reshape(2, SIZE)
    for half, mode in [(first, "mean"), (second, "cls")]:
        assert half @ vectors[mode] / np.linalg.norm(half) > 0.999


def test_layers_after_the_pooling_are_applied_in_order(model):
    matrix, bias = np.random.default_rng(2).normal(size=(16, SIZE)), np.linspace(-1, 1, 16)
    expected = np.tanh(matrix @ vector_of(model, {}) + bias)
    write_files(model, {"3_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"}})
    save_file({"linear.weight": matrix, "linear.bias": bias}, model / "3_Dense/model.safetensors")
    assert vector_of(model, modules("Normalize", "Dense")) == pytest.approx(
        expected / np.linalg.norm(expected), abs=1e-5
    )


def test_queries_and_passages_get_their_own_prompts(model):
    plain = Encoder(str(model))
    write_files(model, {"config_sentence_transformers.json": {"prompts": {"query": "fix ", "passage": "tax "}}})
    prompted = Encoder(str(model))
    assert (prompted.encode("car", 32) == plain.encode("fix car", 32)).all()
    assert prompted.stored("car", 32) == plain.stored("tax car", 32)
    assert prompted.digest != plain.digest


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (modules("LSTM"), "LSTM"),
        (modules("Dense") | {"2_Dense/config.json": {"activation_function": "torch.nn.Mish"}}, "Mish"),
        (modules("Dense") | {"2_Dense/config.json": {}}, "no 2_Dense/model.safetensors"),
        ({"1_Pooling/config.json": {"pooling_mode": "median"}}, "median"),
        ({"config_sentence_transformers.json": {"similarity_fn_name": "dot"}}, "compared by dot"),
    ],
)
def test_a_model_that_cannot_be_followed_is_refused(model, files, cause):
    write_files(model, files)
    assert cause in loading.encoder_of(str(model))


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize("change", ["weights", "pooling"])
def test_a_new_revision_is_noticed_and_every_page_is_encoded_again(site, garage, model, change, is_recorded):
    if not is_recorded:
        garage.sql("DELETE FROM marks WHERE name = 'vectors_digest'")
    assert find_problems(garage.db) == []
    if change == "weights":
        save_file(make_weights(seed=2), model / "model.safetensors")
    else:
        write_files(model, {"1_Pooling/config.json": {"pooling_mode": ["mean", "max"]}})
    assert "vectors were not made by" in find_problems(garage.db)[0]
    results = garage.search("kettle")
    assert (results.total, "siteseek index" in results.warning) == (1, True)
    garage.run() if is_recorded else repair(garage.load())
    assert (find_problems(garage.db), garage.search("汽车").hits[0].url) == ([], site.url("/car"))


def test_a_searcher_follows_a_new_revision_that_another_process_indexed(site, garage, model):
    save_file(make_weights(seed=2), model / "model.safetensors")
    garage.cli("index")
    results = garage.search("汽车")
    assert (results.hits[0].url, bool(results.warning)) == (site.url("/car"), False)


def test_vectors_are_kept_if_the_model_only_moved_or_was_not_on_record(garage, model):
    garage.sql("DELETE FROM marks WHERE name = 'vectors_digest'")
    garage.sql("CREATE TRIGGER kept BEFORE DELETE ON vectors BEGIN SELECT raise(ABORT, 'encoded again'); END")
    assert garage.search("汽车").total == 1
    garage.run()
    garage.configure(f'[index]\nsemantic = true\nmodel_folder = "{shutil.move(model, model.with_name("moved"))}"')
    garage.run()
    assert garage.search("汽车").total == 1
    assert garage.sql("SELECT count(*) FROM marks WHERE name = 'vectors_digest'") == [(1,)]


def test_eval_measures_meanings_and_refuses_to_measure_without_them(garage, model):
    (queries := model.with_name("queries.tsv")).write_text("automobile\t/car\n", encoding="utf-8")
    assert garage.json("eval", str(queries))["first"] == 1
    (model / "model.safetensors").unlink()
    assert "Only words were searched" in garage.cli("eval", str(queries), status=1).stderr


def test_pages_that_wait_for_their_vectors_are_reported(site, garage, model):
    assert garage.json("status")["to_encode"] == 0
    (model / "model.safetensors").unlink()
    site.page("/tea", "<title>Tea</title><p>bread tax</p>")
    waiting = garage.json("run")["to_encode"]
    status = garage.json("status")
    assert status["to_encode"] == waiting > 0
    assert f"Embeddings are yet to be computed for {waiting} of 3 pages" in " ".join(status["warnings"])
