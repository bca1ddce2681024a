"""The endpoints, one module per group. A handler calls `streamglass.model` and returns its result."""

from . import (
    analysis,
    calculators,
    circuits,
    generation,
    inspection,
    lessons,
    media,
    models,
    prompt_sets,
    runs,
    sharing,
    speech,
    training,
    words,
)

ENDPOINTS = [
    endpoint
    for module in (
        models,
        runs,
        media,
        inspection,
        generation,
        analysis,
        words,
        speech,
        prompt_sets,
        circuits,
        training,
        calculators,
        lessons,
        sharing,
    )
    for endpoint in module.group.endpoints
]
