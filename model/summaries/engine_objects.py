"""The summaries of a model and of a run."""

from collections.abc import Callable

from ..experiments.encoding import TokenIds
from ..experiments.model_data import ModelData
from ..experiments.outputs import find_passage_positions, label_output, locate_output, select_answer_span
from ..experiments.schemas import Experiment
from ..interventions.plan import InterventionPlan
from ..kernels.arrays import Array, find_top_indices
from ..tokenization.text_spans import extract_text_span
from ..transformer.config import Config
from .summary import Row, Summary, format_token

TOP_TOKEN_COUNT = 5
MAX_LABEL_COUNT = 20
INPUT_FIELDS = {"model", "text", "target", "chat", "continuation"}


def summarize_model(model: ModelData) -> Summary:
    config = model.config
    shared_heads = f", with {config.kv_heads} key-value heads" if config.kv_heads != config.heads else ""
    fields = {
        "blocks": ", ".join(f"{config.count_blocks(stack)} {stack}" for stack in config.stacks),
        "width": config.width,
        "heads": f"{config.heads} of width {config.head_width}{shared_heads}",
        "FFN": f"{config.ffn_width} neurons, {'gated ' * config.gated}{config.activation}",
        "positions": f"{config.positions}, up to {model.max_tokens:,} tokens",
        "vocabulary": f"{config.vocabulary:,} tokens",
    }
    if config.task != "language_modeling":
        fields["task"] = config.task.replace("_", " ")
    if config.labels:
        fields["labels"] = ", ".join(config.labels[:MAX_LABEL_COUNT]) + ", …" * (len(config.labels) > MAX_LABEL_COUNT)
    if variants := _list_variants(config):
        fields["variants"] = ", ".join(variants)
    return Summary(f"Model {model.id}: {config.family}, {model.parameters:,} parameters", fields)


def _list_variants(config: Config) -> list[str]:
    scaling, window_count = config.rope_scaling, sum(bool(item.window) for item in config.sublayers.values())
    variants = (
        config.parallel_blocks and "parallel blocks",
        config.qk_norm and "QK-norm",
        config.rotated_width < config.head_width and f"RoPE on {config.rotated_width} columns of each head",
        scaling and f"{scaling.method} RoPE scaling by {scaling.factor:g}",
        window_count and f"a {config.sliding_window:,}-token window in {window_count} of the blocks",
    )
    return [variant for variant in variants if isinstance(variant, str)]


def summarize_run(
    model: ModelData,
    experiment: Experiment,
    token_ids: TokenIds,
    plan: InterventionPlan,
    get_tensor: Callable[..., Array],
) -> Summary:
    """The rows are the top predictions. `get_tensor` is `Run.tensor`, and this layer precedes `Run`."""
    vocabulary, output_stack = model.vocabulary, model.config.stacks[-1]
    fields: dict[str, object] = {
        f"{stack} tokens ({len(ids)})": " ".join(format_token(token["text"]) for token in vocabulary.label_tokens(ids))
        for stack, ids in token_ids.items()
    }
    fields |= experiment.model_dump(mode="json", exclude_defaults=True, exclude=INPUT_FIELDS)
    if plan.taps:
        fields["hooks"] = ", ".join(plan.taps)
    rows: list[Row] = []
    if (position := locate_output(model, token_ids, get_tensor)) is not None:
        head, probs = model.config.get_output_head(), get_tensor("probs", rows=position)
        if head.labels and head.rows == "all":
            fields |= _describe_rows(model, experiment.text, token_ids[output_stack], get_tensor("logits"))
            token = vocabulary.label_token(token_ids[output_stack][position])
            fields["predictions at"] = f"position {position}, {format_token(token['text'])}"
        column_name = "predicted label" if head.labels else "predicted token"
        preceding_ids = token_ids[output_stack][: position + (output_stack == "decoder")]
        for token_id in find_top_indices(probs, TOP_TOKEN_COUNT):
            text = label_output(model, token_id, preceding_ids)["text"]
            rows.append({column_name: text, "probability": f"{probs[token_id]:.1%}"})
    return Summary(f"Run of {model.id}", fields, rows)


def _describe_rows(model: ModelData, text: str, ids: list[int], logits: Array) -> dict[str, str]:
    """Return the top label of every token, or the answer span if the softmax is over the positions."""
    head = model.config.get_output_head()
    if head.is_rowwise:
        return {"labels": " ".join(head.labels[index] for index in logits.argmax(axis=-1))}
    span = select_answer_span(logits, find_passage_positions(model, ids))
    return {"answer": extract_text_span(model.vocabulary, text, span)} if span else {}
