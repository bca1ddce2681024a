"""The input encoder of a vision transformer. P is the number of patches, and p the side of one in pixels."""

from typing import cast

from ...kernels import ops
from ...kernels.arrays import Array, Weights
from ..config import Config, Shapes
from ..inputs import StackInput
from ..media_settings.image import ImageSettings
from .base import Hook, InputEncoder

PIXELS_NAME = "encoder.embed.pixels"
CLASS_TOKEN_NAME = "encoder.embed.class_token"
PATCH_PROJECTION_NAME = "encoder.embed.patch"


def embed_patches(config: Config, weights: Weights, stack_input: StackInput, hook: Hook) -> Array:
    """The learned class token, then pixels W + b for each patch: [B, 1 + P, d]"""
    assert stack_input.features is not None
    pixels = hook("pixels", stack_input.features)  # [B, P, 3 · p · p]
    weight, bias = weights[f"{PATCH_PROJECTION_NAME}.weight"], weights[f"{PATCH_PROJECTION_NAME}.bias"]
    patches = ops.apply_linear(pixels, weight, bias)  # [B, P, d]
    return ops.prepend_row(patches, weights[CLASS_TOKEN_NAME])


def get_image_settings(config: Config) -> ImageSettings:
    return cast(ImageSettings, config.media)


def compute_weight_shapes(config: Config) -> Shapes:
    return {
        CLASS_TOKEN_NAME: (1, config.width),
        f"{PATCH_PROJECTION_NAME}.weight": (get_image_settings(config).patch_value_count, config.width),
        f"{PATCH_PROJECTION_NAME}.bias": (config.width,),
    }


def compute_tensor_shapes(config: Config) -> Shapes:
    image = get_image_settings(config)
    return {"pixels": (image.patch_count, image.patch_value_count)}


def check_constraints(config: Config) -> dict[str, bool]:
    image = get_image_settings(config)
    is_divisible = image.patch_size > 0 and not (image.height % image.patch_size or image.width % image.patch_size)
    return {"the image size must be a multiple of the patch size": is_divisible}


IMAGE_ENCODER = InputEncoder(
    embed=embed_patches,
    compute_weight_shapes=compute_weight_shapes,
    compute_tensor_shapes=compute_tensor_shapes,
    check_constraints=check_constraints,
)
