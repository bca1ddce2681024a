"""The explanations of a vision transformer's input encoder: from a patch's embedding down to a pixel's byte."""

import numpy as np

from ...transformer.input_encoders.image import CLASS_TOKEN_NAME, PATCH_PROJECTION_NAME, PIXELS_NAME, get_image_settings
from ...transformer.media_settings.image import CHANNEL_COUNT, FIRST_PATCH_POSITION
from . import operations
from .element import Element
from .schemas import Explanation, PixelExplanation


def explain_patch_embedding(element: Element) -> Explanation:
    if element.position < FIRST_PATCH_POSITION:
        return operations.explain_lookup(element, CLASS_TOKEN_NAME, 0, element.column)
    row = element.position - FIRST_PATCH_POSITION
    return operations.explain_projection(element, PIXELS_NAME, PATCH_PROJECTION_NAME, element.column, row)


def explain_pixel(element: Element) -> PixelExplanation:
    image = get_image_settings(element.run.config)
    size, (row, column) = image.patch_size, image.locate_patch(element.position)
    channel, y, x = map(int, np.unravel_index(element.column, (CHANNEL_COUNT, size, size)))
    base, mean, std = element.describe_inputs([]), image.mean[channel], image.std[channel]
    return {
        **base,
        "operation": "pixel",
        "x": column * size + x,
        "y": row * size + y,
        "channel": channel,
        "byte": round((float(base["value"]) * std + mean) / image.scale),
        "scale": image.scale,
        "mean": mean,
        "std": std,
    }
