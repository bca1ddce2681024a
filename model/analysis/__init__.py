"""Interpretability methods, one per module. Each reads a recorded run; docs/research.md has examples.

A slow method returns a job, which is a generator of progress reports. `complete(job)` returns its result.
A result is a dict that also prints a summary, and has `to_rows()` and `to_dataframe()`.
"""

from . import (
    activation_patching,
    direct_logit_attribution,
    edit_evaluation,
    explanation,
    head_ablation,
    head_detection,
    label_predictions,
    logit_lens,
    logit_lens_grid,
    nearest_embeddings,
    neuron_ranking,
    passages,
    result_tables,
    saliency,
    speech_alignment,
    stream_comparison,
)
from .circuits import discovery, tables
from .jobs import complete
from .passages.search import TopPassagesResult
from .prompt_sets import analyses as set_analyses
from .prompt_sets import building
from .prompt_sets import tables as set_tables
from .prompt_sets.pairs import Pair
from .prompt_sets.templates import Template
from .question import Question
from .results import wrap_analysis
from .saliency.schemas import SaliencyResult
from .sweeps import Refinement

align_transcript = wrap_analysis(speech_alignment.align_transcript, speech_alignment.SpeechAlignmentResult)
attribute = wrap_analysis(direct_logit_attribution.attribute, result_tables.AttributionResult)
attribute_set = wrap_analysis(set_analyses.attribute_set, set_tables.SetAttributionResult)
attribute_sources = wrap_analysis(direct_logit_attribution.attribute_sources, result_tables.SourceAttributionResult)
build_prompt_set = wrap_analysis(building.build_prompt_set, set_tables.PromptSetResult)
compare = wrap_analysis(stream_comparison.compare, result_tables.ComparisonResult)
compute_saliency = wrap_analysis(saliency.compute_saliency, SaliencyResult)
evaluate_circuit = wrap_analysis(discovery.evaluate_circuit, tables.CircuitEvaluationResult)
explain = wrap_analysis(explanation.explain, result_tables.ExplanationResult)
find_answer = wrap_analysis(label_predictions.find_answer, label_predictions.AnswerResult)
find_circuit = wrap_analysis(discovery.find_circuit, tables.CircuitResult)
find_heads = wrap_analysis(head_detection.find_heads, result_tables.HeadScoresResult)
find_top_passages = wrap_analysis(passages.find_top_passages, TopPassagesResult)
lens_grid = wrap_analysis(logit_lens_grid.lens_grid, result_tables.LensGridResult)
lens_track = wrap_analysis(logit_lens.lens_track, result_tables.LensTrackResult)
nearest_rows = wrap_analysis(nearest_embeddings.nearest_rows, result_tables.NeighborResult)
patch_edge = wrap_analysis(discovery.patch_edge, tables.EdgeEffectResult)
predict_labels = wrap_analysis(label_predictions.predict_labels, label_predictions.TopLabelsResult)
strongest_neurons = wrap_analysis(neuron_ranking.strongest_neurons, result_tables.NeuronResult)
sweep_heads = wrap_analysis(head_ablation.sweep_heads, result_tables.HeadSweepResult)
sweep_patches = wrap_analysis(activation_patching.sweep_patches, result_tables.PatchSweepResult)
sweep_set_heads = wrap_analysis(set_analyses.sweep_set_heads, set_tables.SetHeadSweepResult)
sweep_set_patches = wrap_analysis(set_analyses.sweep_set_patches, set_tables.SetPatchSweepResult)
try_edit = wrap_analysis(edit_evaluation.try_edit, result_tables.EditResult)

__all__ = [
    "Pair",
    "Question",
    "Refinement",
    "Template",
    "align_transcript",
    "attribute",
    "attribute_set",
    "attribute_sources",
    "build_prompt_set",
    "compare",
    "complete",
    "compute_saliency",
    "evaluate_circuit",
    "explain",
    "find_answer",
    "find_circuit",
    "find_heads",
    "find_top_passages",
    "lens_grid",
    "lens_track",
    "nearest_rows",
    "patch_edge",
    "predict_labels",
    "strongest_neurons",
    "sweep_heads",
    "sweep_patches",
    "sweep_set_heads",
    "sweep_set_patches",
    "try_edit",
]
