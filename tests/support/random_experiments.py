"""Hypothesis strategies for runs with every kind of intervention, and functions that build experiments."""

from hypothesis import strategies as st

from streamglass.model import Experiment
from streamglass.model.analysis import Question
from streamglass.model.runs.execution import execute_runs
from tests.support.random_models import FAMILIES, draw_model, draw_text


def build_prompt_fields(model, text):
    """Return the fields of an `OtherText`. An encoder-decoder's `target` is `text` reversed."""
    return {"text": text, "target": text[::-1]} if model.config.family == "encoder-decoder" else {"text": text}


def build_edit_fields(model):
    return {"prompt": "a b c [MASK]" if model.config.family == "encoder" else "a b c", "subject": "b", "answer": "h"}


def build_patch_fields(name, text="h i j", **fields):
    """Return the `Experiment` fields that patch the tensor `name` from the run of `text`."""
    return {"patches": [{"source": {"text": text}, "name": name, **fields}]}


def execute_run(model, experiment, **options):
    """Return the run of one experiment. `options` are those of `execute_runs`."""
    [run] = execute_runs(model, [experiment], **options)
    return run


def resume_compact_run(model, experiment):
    """Return a compact run that is resumed from a compact baseline, as the server's runs are."""
    baseline = execute_run(model, experiment.baseline, compact=True)
    return execute_run(model, experiment, baselines=[baseline], compact=True)


def rerun_with_interventions(run, **interventions):
    """Return a full run, from the first stage, of `run.experiment` with `interventions` appended to its fields."""
    fields = run.experiment.model_dump()
    fields |= {name: (*fields[name], *items) for name, items in interventions.items()}
    return execute_run(run.model, Experiment(**fields))


def compute_logit_difference(run, question):
    logits = run["logits"][question.position]
    return logits[question.token] - (0 if question.versus is None else logits[question.versus])


@st.composite
def draw_intervened_run(draw, families=FAMILIES, **model_options):
    """Draw a run with up to two interventions of each kind. `model_options` are those of `draw_model`."""
    model = draw(draw_model(families, **model_options))
    config, sublayers = model.config, model.config.sublayers.values()

    def draw_list(elements):
        return draw(st.lists(elements, max_size=2))

    def draw_prompt():
        return build_prompt_fields(model, draw(draw_text(2, 6)))

    optional_heads = st.none() | st.integers(0, config.heads - 1)
    attention_names = st.sampled_from([sublayer.name for sublayer in sublayers if sublayer.is_attention])
    ffn_names = st.sampled_from([sublayer.name for sublayer in sublayers if not sublayer.is_attention])
    block_names = st.sampled_from([sublayer.block_name for sublayer in sublayers])
    tensor_names = [f"{sublayer.name}.{part}" for sublayer in sublayers for part in ("stream", "write")]
    tensor_names += [f"{stack}.embed.stream" for stack in config.stacks]
    source = st.just(draw_prompt())

    ablations = st.fixed_dictionaries(
        {"station": attention_names, "head": optional_heads, "mode": st.sampled_from(["zero", "mean"])}
    )
    neuron_switches = st.fixed_dictionaries(
        {"station": ffn_names, "neuron": st.integers(0, config.ffn_width - 1), "scale": st.sampled_from([0, 5])}
    )
    row_patches = st.fixed_dictionaries(
        {"source": source, "name": st.sampled_from(tensor_names), "position": st.sampled_from([None, 1])}
    ).map(lambda patch: patch | {"source_position": patch["position"] and 0})
    head_patches = st.fixed_dictionaries(
        {"source": source, "name": attention_names.map("{}.z".format), "head": optional_heads}
    )
    text_lists = st.lists(draw_text(1, 4), min_size=1, max_size=2)
    steering = st.fixed_dictionaries(
        {
            "name": st.sampled_from([name for name in tensor_names if name.endswith(".stream")]),
            "positive": text_lists,
            "negative": text_lists,
            "scale": st.sampled_from([-0.5, 2]),
        }
    )
    return model.run(
        **draw_prompt(),
        masks=dict(draw_list(st.tuples(block_names, st.sampled_from(["causal", "none"])))),
        ablations=draw_list(ablations),
        neurons=draw_list(neuron_switches),
        patches=draw_list(row_patches | head_patches),
        steering=draw_list(steering),
        edits=[build_edit_fields(model)] if draw(st.integers(0, 3)) == 3 and not config.output_head.labels else [],
    )


@st.composite
def draw_run_and_question(draw, **model_options):
    run = draw(draw_intervened_run(**model_options))
    position = draw(st.integers(0, run.output_row_count - 1))
    token_ids = st.integers(0, run.config.output_head.size - 1)
    return run, Question(position, draw(token_ids), draw(st.none() | token_ids))


@st.composite
def draw_structural_interventions(draw, config):
    """Draw the `Experiment` fields that disable parts of the model: ablations, masks, positions and scaling."""
    sublayers = list(config.sublayers.values())
    ablations = [
        {
            "station": sublayer.name,
            "head": draw(st.none() | st.integers(0, config.heads - 1)) if sublayer.is_attention else None,
            "mode": draw(st.sampled_from(["zero", "mean"])),
        }
        for sublayer in draw(st.lists(st.sampled_from(sublayers), max_size=3))
    ]
    block_names = st.sampled_from([sublayer.block_name for sublayer in sublayers])
    return {
        "ablations": ablations,
        "masks": draw(st.dictionaries(block_names, st.sampled_from(["causal", "none"]), max_size=2)),
        "positions": config.positions == "none" or draw(st.integers(0, 4)) > 0,
        "scaling": not config.scale_scores or draw(st.integers(0, 4)) > 0,
    }
