"""The limit on the work of one saliency job."""

import math

from ...errors import LimitExceededError
from ...transformer.cost import MAX_FLOPS

MAX_SALIENCY_MINUTES = 5  # `MAX_FLOPS` is one minute
MAX_SALIENCY_FLOPS = MAX_SALIENCY_MINUTES * MAX_FLOPS


def check_saliency_flops(flops: float) -> None:
    if flops > MAX_SALIENCY_FLOPS:
        raise LimitExceededError(
            "saliency_too_large",
            "On a laptop this would take about {minutes} minutes, and the limit is {limit}. Shorten the text.",
            minutes=math.ceil(flops / MAX_FLOPS),
            limit=MAX_SALIENCY_MINUTES,
        )
