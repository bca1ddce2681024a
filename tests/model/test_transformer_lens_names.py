"""The table in docs/python.md that maps tensor names to TransformerLens's hooks, checked numerically."""

import re
from pathlib import Path

import numpy as np
import pytest

from streamglass.model import load
from streamglass.model.registry.catalog import CATALOG
from streamglass.model.transformer.names import get_part
from tests.support.random_checkpoints import save_random_checkpoint

pytestmark = pytest.mark.parity

PYTHON_DOC_PATH = Path(__file__).parents[2] / "docs" / "python.md"
PROMPT = "When Mary and John went to the store, John gave a drink to"
TOLERANCE = 1e-4  # relative to the largest absolute value of the tensor


def read_name_table():
    """Return each row as the tensor name, the hook names without and with RoPE, and the conversions."""
    section = PYTHON_DOC_PATH.read_text("utf-8").partition("## TransformerLens names")[2]
    rows = re.findall(r"^\| `(.+?)` \|(.+)\|(.*)\|$", section, re.MULTILINE)
    return [(name, re.findall(r"`(.+?)`", hooks), re.findall(r"\w+", conversions)) for name, hooks, conversions in rows]


def compare_tensors(run, bridge):
    """Return, for each tensor of `run` that the table lists, whether it matches its converted hook value."""
    import torch

    bridge.set_use_attn_result(True)
    with torch.inference_mode():
        _, cache = bridge.run_with_cache(torch.tensor([run.token_ids["decoder"]]))
    config, matches = run.config, {}
    for name_template, hook_templates, conversions in read_name_table():
        hook_template = hook_templates[-1 if config.positions == "rope" else 0]
        for block in range(config.decoder_blocks):
            name = name_template.format(i=block)
            if name in matches or name not in run.shapes:
                continue
            actual, expected = run[name], cache[hook_template.format(i=block)][0].numpy()
            if "transpose" in conversions:
                expected = expected.swapaxes(0, 1)
            if "repeat" in conversions:
                expected = expected.repeat(config.heads // config.kv_heads, axis=0)
            if "mask" in conversions:
                mask = run[f"decoder.{block}.self_attn.mask"].astype(bool)
                assert (expected[:, ~mask] <= np.finfo(np.float32).min).all()
                actual, expected = actual[:, mask], expected[:, mask]
            assert actual.shape == expected.shape, name
            matches[name] = np.abs(actual - expected).max() <= TOLERANCE * np.abs(expected).max()
    return matches


def load_run_and_bridge(model_name, bridge_name):
    from transformer_lens.model_bridge import TransformerBridge

    return load(model_name).run(PROMPT), TransformerBridge.boot_transformers(bridge_name, device="cpu")


def list_unmatched_parts(run, bridge):
    matches = compare_tensors(run, bridge)
    return {get_part(name) for name in run.shapes if not matches.get(name)}


def test_gpt2_tensors_match_documented_hooks():
    assert list_unmatched_parts(*load_run_and_bridge("gpt2", CATALOG["gpt2"].repo_id)) == {"mask", "probs"}


def test_tensors_with_rope_and_grouped_query_attention_match_documented_hooks(tmp_path):
    directory = save_random_checkpoint("llama", tmp_path)
    run, bridge = load_run_and_bridge(directory, str(directory))
    assert run.config.kv_heads < run.config.heads
    unlisted_parts = {"mask", "probs", "q_unrotated", "k_unrotated", "gate_act", "up"}
    assert list_unmatched_parts(run, bridge) == unlisted_parts


def test_compatibility_mode_preserves_only_documented_gpt2_tensors():
    run, bridge = load_run_and_bridge("gpt2", CATALOG["gpt2"].repo_id)
    bridge.enable_compatibility_mode(disable_warnings=True)
    matching_parts = set(map(get_part, run.shapes)) - list_unmatched_parts(run, bridge)
    assert matching_parts == {"q", "k", "scores", "pattern", "pre", "act"}
