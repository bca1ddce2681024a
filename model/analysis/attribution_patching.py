"""Attribution patching: a first-order estimate of every variant's metric, from one backward pass.

metric(variant) ≈ metric + Σ gradient · (replacement - value), over the elements that the variant replaces
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..errors import check_finite
from ..interventions.base import Intervention, PassState
from ..kernels.arrays import Array
from ..runs.run import Run
from .metric_gradients import iterate_metric_gradients
from .question import Question


def estimate_effects(
    run: Run, question: Question, interventions: Iterable[Intervention]
) -> Iterator[tuple[str, Array] | None]:
    """Yield each intervention's tensor name, and the estimated change of the metric by head of a `z`, else by position.

    The last stage comes first, and None follows each stage. Positions that cannot affect the metric may be omitted
    from the end.
    """
    interventions_by_name = {intervention.name: intervention for intervention in interventions}
    for item in iterate_metric_gradients(run, question, interventions_by_name):
        if item is None:
            yield None
            continue
        changes = interventions_by_name[item.name].apply(item.value, PassState(0, {})) - item.value
        terms = (changes * item.gradient)[0]
        yield item.name, check_finite(terms.reshape(len(terms), -1).sum(axis=-1, dtype=np.float64), item.name)
