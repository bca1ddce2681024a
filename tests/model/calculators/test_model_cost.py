"""The expected values are derived from GPT-2's sizes. tests/app has further cases, through the API."""

from dataclasses import replace

import pytest

from streamglass.model.calculators.model_cost import CostOptions, build_cost_report, compare_layer_types
from streamglass.model.calculators.reference_configs import REFERENCE_CONFIGS

GPT2_CONFIG = REFERENCE_CONFIGS["gpt2"]


def test_cost_report_counts_parameters_by_component():
    width, norm_size = 768, 2 * 768
    assert build_cost_report(GPT2_CONFIG, CostOptions())["parts"] == {
        "table": 50257 * width,
        "attention": 12 * (4 * width * width + 4 * width + norm_size),
        "ffn": 12 * (8 * width * width + 5 * width + norm_size),
        "other": 1024 * width + norm_size,
    }


def test_cost_report_keeps_original_sizes_when_resized():
    report = build_cost_report(GPT2_CONFIG, CostOptions(blocks=3, width=96, vocabulary=100))
    assert (report["blocks"], report["width"], report["vocabulary"]) == (3, 96, 100)
    assert report["design"] == {"blocks": 12, "width": 768, "vocabulary": 50257}


@pytest.mark.parametrize(("token_count", "expected_depth"), [(1, 0), (3, 1), (4, 2), (243, 5), (244, 6)])
def test_convolution_path_length_is_exact_at_powers_of_kernel_size(token_count, expected_depth):
    assert compare_layer_types(token_count, 8)["convolution"]["path"] == expected_depth


@pytest.mark.parametrize(("window", "full_block_count"), [(256, 4), (256, 12), (8192, 0)])
def test_grid_equals_weight_cost_at_crossover_with_windows(window, full_block_count):
    config = replace(GPT2_CONFIG, sliding_window=window, full_attention_blocks=tuple(range(full_block_count)))
    crossover = build_cost_report(config, CostOptions())["reading"]["crossover"]
    cost = build_cost_report(config, CostOptions(tokens=crossover))["reading"]
    assert cost["grid"] == pytest.approx(cost["weights"], rel=1e-3)


def test_window_in_every_block_makes_grid_linear_in_length():
    cost = build_cost_report(REFERENCE_CONFIGS["mistral-7b"], CostOptions(tokens=100_000))["reading"]
    assert (cost["grid"], cost["crossover"], cost["window"]) == (4 * 100_000 * 4096 * 4096 * 32, None, 4096)
