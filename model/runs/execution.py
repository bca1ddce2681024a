"""Executing experiments as runs."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import takewhile

from ..experiments.encoding import TokenIds
from ..experiments.language import detect_language_id, needs_language_detection, replace_language_id
from ..experiments.model_data import ModelData
from ..experiments.schemas import Experiment
from ..interventions.base import Tap
from ..interventions.plan import InterventionPlan, plan_interventions
from ..transformer.inputs import add_batch_axis, build_inputs
from ..transformer.names import get_stack
from .prefix_reuse import Prefix, find_longest_prefix
from .recorder import Recorder
from .run import Run
from .unchanged_rows import restore_unchanged_rows


def execute_runs(
    model: ModelData,
    experiments: Iterable[Experiment],
    *,
    baselines: Iterable[Run] = (),
    earlier_runs: Iterable[Run] = (),
    compact: bool = False,
    extendable: bool = False,
    taps: Mapping[str, Tap] | None = None,
) -> list[Run]:
    """Return one run per experiment. `taps` apply to every experiment.

    If `baselines` contains the run of an experiment's baseline, the new run shares its arrays and resumes from the
    first stage that an intervention affects. A `compact` run records only streams, writes and attention thumbnails,
    and recomputes any other tensor on request by rerunning one stage.

    A compact run reuses one of the compact `earlier_runs` that has the same interventions: its encoder, if the source
    is the same, and the rows of their common first tokens, if that run was recorded as `extendable`.
    """
    baselines = [run for run in baselines if run.model is model and not run.has_interventions]
    earlier_runs = [run for run in earlier_runs if run.model is model and run.thumbnails and compact]
    record_run = partial(_record_run, model, compact=compact, extendable=extendable)
    runs = []
    for experiment in experiments:
        baseline = next((run for run in baselines if run.experiment == experiment.baseline), None)
        token_ids = baseline.token_ids if baseline else model.encode_experiment(experiment)
        plan = plan_interventions(model, experiment, taps)
        if not baseline and needs_language_detection(model.vocabulary, experiment):
            baseline = _record_with_language(model, experiment.baseline, token_ids, earlier_runs, record_run)
            if experiment == experiment.baseline and not plan.affected_stages:
                runs.append(baseline)
                continue
            token_ids = baseline.token_ids
        prefix = find_longest_prefix(earlier_runs, experiment, token_ids) if plan.is_tokenwise else None
        runs.append(record_run(experiment, token_ids, plan, baseline, prefix))
    return runs


def _record_run(
    model: ModelData,
    experiment: Experiment,
    token_ids: TokenIds,
    plan: InterventionPlan,
    baseline: Run | None,
    prefix: Prefix | None,
    *,
    compact: bool,
    extendable: bool,
) -> Run:
    inputs = build_inputs(plan.config, add_batch_axis(token_ids), experiment.masks)
    is_extendable = compact and extendable and plan.allows_kv_cache and (not baseline or baseline.is_extendable)
    recorder = Recorder(model, plan, inputs, compact, is_extendable)
    _record_stages(recorder, baseline, prefix)
    tensors, modified_rows = recorder.tensors, recorder.modified_rows
    if baseline:
        tensors = restore_unchanged_rows(tensors, baseline, plan, inputs, modified_rows)
    records = tensors, recorder.thumbnails, recorder.prefix_state, modified_rows
    return Run(model, experiment, token_ids, plan, inputs, *records)


def _record_with_language(
    model: ModelData,
    experiment: Experiment,
    token_ids: TokenIds,
    earlier_runs: list[Run],
    record_run: Callable[..., Run],
) -> Run:
    """Return the run of a speech model's `experiment`, which has no interventions, in the language that it detects.

    The first position does not see the language token. So any run of the same audio predicts the right one, and if
    it read another, only the decoder runs again.
    """
    plan, prefix = plan_interventions(model, experiment), find_longest_prefix(earlier_runs, experiment, token_ids)
    run = prefix.run if prefix else record_run(experiment, token_ids, plan, None, None)
    language_id = detect_language_id(model.config, model.weights, model.vocabulary, run.output[0])
    token_ids = replace_language_id(token_ids, language_id)
    if (run.experiment, run.token_ids) == (experiment, token_ids):
        return run
    return record_run(experiment, token_ids, plan, None, find_longest_prefix([run], experiment, token_ids))


def _record_stages(recorder: Recorder, baseline: Run | None, prefix: Prefix | None) -> None:
    """Take the unaffected stages from `baseline` and the encoder from `prefix`, and compute the others."""
    stage_names = list(recorder.plan.config.stages)
    if baseline:
        shared_names = list(takewhile(lambda name: name not in recorder.plan.affected_stages, stage_names))
        recorder.share_stages(baseline, shared_names)
        stage_names = stage_names[len(shared_names) :]
    if prefix:
        encoder_names = [name for name in stage_names if get_stack(name) == "encoder"]
        recorder.share_stages(prefix.run, encoder_names)
        stage_names = stage_names[len(encoder_names) :]
    if stage_names and prefix and prefix.length:
        recorder.extend_stages(prefix, stage_names)
    elif stage_names:
        recorder.compute_stages(stage_names, baseline)
