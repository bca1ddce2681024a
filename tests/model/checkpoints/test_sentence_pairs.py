"""BERT's token types: 0 up to and including the first `[SEP]`, and 1 after it."""

import json

import numpy as np
import pytest
import transformers
from numpy.testing import assert_allclose

from streamglass.model import load
from streamglass.model.checkpoints.native import save_checkpoint
from streamglass.model.experiments.references import compute_reference_means
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.transformer.inputs import build_inputs, pad_sequences
from tests.support.parity import INTERVENTION_BUILDERS, ReferenceModel, assert_matches_reference

PAIR = "the cat sat [SEP] it is on the [MASK]"


@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize("text", [PAIR, "a [SEP] cat [SEP] [MASK]", "[SEP] the [MASK]"])
def test_pair_matches_transformers(get_shared_checkpoint, text, intervention):
    directory = get_shared_checkpoint("bert")
    model = load(directory)
    run = model.run(text, **INTERVENTION_BUILDERS[intervention](model.config))
    assert_matches_reference(run, ReferenceModel(directory))


def test_padded_batch_has_token_types_of_transformers(get_shared_checkpoint):
    directory, pairs = get_shared_checkpoint("bert"), [("a", "red house"), ("the cat sat on", "it is a mat")]
    model, expected = load(directory), transformers.AutoTokenizer.from_pretrained(directory)(pairs)
    ids, attention_mask = pad_sequences([model.vocabulary.encode(" [SEP] ".join(pair)) for pair in pairs])
    type_ids = build_inputs(model.config, {"encoder": ids})["encoder"].type_ids
    assert [row[mask].tolist() for row, mask in zip(type_ids, attention_mask, strict=True)] == expected[
        "token_type_ids"
    ]


def test_patch_source_has_token_types(get_shared_checkpoint):
    directory = get_shared_checkpoint("bert")
    model, patch = load(directory), {"source": {"text": PAIR}, "name": "encoder.embed.stream"}
    patched_run = model.run(PAIR.replace("[SEP]", "and"), patches=[patch])
    expected = ReferenceModel(directory).compute_tensors(model.run(PAIR))
    assert_allclose(patched_run["probs"], expected["probs"], atol=1e-5)


def test_reference_means_have_token_types(get_shared_checkpoint):
    directory, name = get_shared_checkpoint("bert"), "encoder.0.ffn.write"
    model = load(directory)
    means = compute_reference_means(model.config, model.weights, model.vocabulary, [(PAIR, None)])
    expected = ReferenceModel(directory).compute_tensors(model.run(PAIR))
    assert_allclose(means[name], expected[name][1:].mean(axis=0), atol=1e-4)


def test_native_checkpoint_keeps_separator(get_shared_checkpoint, tmp_path):
    model = load(get_shared_checkpoint("bert"))
    save_checkpoint(model, tmp_path)
    assert_allclose(load(tmp_path).run(PAIR)["probs"], model.run(PAIR)["probs"], atol=1e-5)


@pytest.mark.parametrize(
    "settings", [{"model_input_names": ["input_ids"]}, {"tokenizer_class": "PreTrainedTokenizerFast"}], ids=str
)
def test_tokenizer_without_token_types_gives_type_0(copy_checkpoint, settings):
    directory = copy_checkpoint("bert")
    (directory / "tokenizer_config.json").write_text(json.dumps(settings))
    assert "token_type_ids" not in transformers.AutoTokenizer.from_pretrained(directory)("a", "cat")
    assert not load(directory).run(PAIR).inputs["encoder"].type_ids.any()


def test_model_without_second_token_type_gives_type_0(get_shared_checkpoint):
    """`tiny-bert` was trained with no token type embeddings."""
    for model in (load("tiny-bert"), load(get_shared_checkpoint("bert", type_vocab_size=1))):
        assert not model.run(PAIR).inputs["encoder"].type_ids.any()


@pytest.mark.parity
def test_bert_base_predicts_pair_as_transformers_does():
    model = load("bert-base-uncased")
    run = model.run("Who baked the bread? [SEP] The [MASK] baked it.")
    assert_matches_reference(run, ReferenceModel(CATALOG[model.id].find_cached_directory()))
    probabilities = run["probs"][run.token_ids["encoder"].index(model.vocabulary.mask_id)]
    assert model.vocabulary.decode([int(np.argmax(probabilities))]) == "man"
    assert probabilities.max() == pytest.approx(0.0333, abs=5e-5)
