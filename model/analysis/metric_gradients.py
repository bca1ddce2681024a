"""The gradient of a question's metric with respect to the tensors of a recorded run.

Backpropagation goes one stage at a time and recomputes the stage from its recorded inputs, so it retains the
intermediates of one stage only. It costs about two forward passes.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from autograd.tracer import getval

from ..kernels.arrays import Array
from ..kernels.gradients import ArrayWatcher, compute_watched_gradients
from ..runs.run import Run
from ..transformer.forward import Tensors
from ..transformer.names import get_stage_name
from ..transformer.stages import Stage
from .question import BaseQuestion
from .row_reruns import get_relevant_rows, rerun_rows, select_stage_inputs


@dataclass(frozen=True)
class TensorGradient:
    """Both arrays have the batch axis. In a causal decoder they end at the question's position."""

    name: str
    value: Array  # after the run's interventions on this tensor
    gradient: Array  # with respect to `value`


def iterate_metric_gradients(
    run: Run, question: BaseQuestion, names: Collection[str]
) -> Iterator[TensorGradient | None]:
    """Yield the gradient at each of the hook points `names`, last stage first, and None after each stage.

    The run's interventions apply. They must be differentiable, which a tap need not be.
    """
    stages = list(run.config.stages.values())
    stage_names = {get_stage_name(name) for name in names}
    first_index = next((index for index, stage in enumerate(stages) if stage.name in stage_names), len(stages))
    output_gradients = {stages[-1].output_name: _differentiate_metric(run, question, stages[-1])}
    for stage in reversed(stages[first_index:]):
        hooked_names = [name for name in names if get_stage_name(name) == stage.name]
        if not hooked_names and not stage.dependencies:
            continue
        rows = get_relevant_rows(run, stage, question.position)
        values, gradients = _backpropagate_stage(
            run, stage, rows, output_gradients.pop(stage.output_name), hooked_names
        )
        for name in stage.dependencies:
            output_gradients[name] = output_gradients.get(name, 0) + gradients[name]
        yield from (TensorGradient(name, values[name], gradients[name]) for name in hooked_names)
        yield None


def _differentiate_metric(run: Run, question: BaseQuestion, last_stage: Stage) -> Array:
    """Return the gradient with respect to the last stack's output, [1, T, d]."""

    def compute_metric(watch_array: ArrayWatcher) -> Array:
        return question.apply_metric(run, watch_array("output", run.output[question.position]))

    _, gradients = compute_watched_gradients(compute_metric)
    gradient = np.zeros_like(run.output[None, get_relevant_rows(run, last_stage, question.position)])
    gradient[0, question.position] = gradients["output"]
    return gradient


def _backpropagate_stage(
    run: Run, stage: Stage, rows: slice, output_gradient: Array, hooked_names: Collection[str]
) -> tuple[Tensors, Tensors]:
    """Return the values at `hooked_names`, and the gradients at those and at the inputs of `stage`."""
    run_hook, values = run.plan.create_hook(), dict[str, Array]()

    def project_output(watch_array: ArrayWatcher) -> Array:
        def watch_tensor(name: str, value: Array) -> Array:
            value = run_hook(name, value)
            if name not in hooked_names:
                return value
            values[name] = getval(value)
            return watch_array(name, value)

        inputs = {name: watch_array(name, value) for name, value in select_stage_inputs(run, stage, rows).items()}
        return (rerun_rows(run, stage, rows, inputs, watch_tensor) * output_gradient).sum()

    _, gradients = compute_watched_gradients(project_output)
    return values, gradients
