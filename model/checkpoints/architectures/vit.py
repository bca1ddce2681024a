"""The vision transformer: a pre-norm encoder of image patches, with a linear classifier on its class token."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any, ClassVar, cast

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from ...transformer.config import Config, Shapes
from ...transformer.input_encoders.image import CLASS_TOKEN_NAME, PATCH_PROJECTION_NAME
from ...transformer.media_settings.image import CHANNEL_COUNT, ImageSettings
from ...transformer.output_head import Task
from ..errors import build_unsupported_setting_error
from ..files import PREPROCESSOR_FILENAME, parse_settings
from ..validation import check_fixed_settings
from .base import compute_head_width, parse_activation
from .encoder import EncoderArchitecture, StoredHead

# Each was the name of the same preprocessing in some release of transformers.
PROCESSOR_CLASS_NAMES = ("ViTImageProcessor", "ViTImageProcessorFast", "ViTImageProcessorPil", "ViTFeatureExtractor")
FIXED_PREPROCESSOR_SETTINGS = {"do_resize": True, "do_center_crop": False, "do_pad": False, "default_to_square": True}


class PreprocessorSettings(BaseModel):
    """The keys of preprocessor_config.json that affect the pixel values, with the defaults of transformers."""

    model_config = ConfigDict(allow_inf_nan=False)

    image_processor_type: str | None = None
    feature_extractor_type: str | None = None
    size: int | tuple[int, int] | dict[str, int | None] = 224
    resample: Annotated[int, Field(ge=0, le=5)] = 2
    do_rescale: bool = True
    rescale_factor: PositiveFloat = 1 / 255
    do_normalize: bool = True
    image_mean: float | tuple[float, float, float] = 0.5
    image_std: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = 0.5

    def check_supported(self, image: ImageSettings) -> None:
        """Raise unless this is ViT's preprocessing, and it resizes to the size of `image`."""
        setting = "image_processor_type" if self.image_processor_type else "feature_extractor_type"
        if getattr(self, setting) not in (None, *PROCESSOR_CLASS_NAMES):
            raise build_unsupported_setting_error(setting, getattr(self, setting), list(PROCESSOR_CLASS_NAMES))
        expected_size = {"height": image.height, "width": image.width}
        if isinstance(self.size, dict):
            size = {key: value for key, value in self.size.items() if value is not None}
        else:
            size = dict(zip(expected_size, _repeat_scalar(self.size, 2), strict=True))
        if size != expected_size:
            raise build_unsupported_setting_error("size", self.size, [expected_size])


class ViTArchitecture(EncoderArchitecture):
    # transformers saves the first name of each pair, and has the second in its `state_dict`.
    stored_names: ClassVar[dict[str, str]] = {
        CLASS_TOKEN_NAME: "embeddings.cls_token",
        PATCH_PROJECTION_NAME: "embeddings.patch_embeddings.projection",
        "encoder.embed.position": "embeddings.position_embeddings",
        "encoder.{}.self_attn.norm": "encoder.layer.{}.layernorm_before|layers.{}.layernorm_before",
        "encoder.{}.self_attn.q": "encoder.layer.{}.attention.attention.query|layers.{}.attention.q_proj",
        "encoder.{}.self_attn.k": "encoder.layer.{}.attention.attention.key|layers.{}.attention.k_proj",
        "encoder.{}.self_attn.v": "encoder.layer.{}.attention.attention.value|layers.{}.attention.v_proj",
        "encoder.{}.self_attn.out": "encoder.layer.{}.attention.output.dense|layers.{}.attention.o_proj",
        "encoder.{}.ffn.norm": "encoder.layer.{}.layernorm_after|layers.{}.layernorm_after",
        "encoder.{}.ffn.up": "encoder.layer.{}.intermediate.dense|layers.{}.mlp.fc1",
        "encoder.{}.ffn.down": "encoder.layer.{}.output.dense|layers.{}.mlp.fc2",
        "encoder.norm": "layernorm",
    }
    stored_heads: ClassVar[dict[Task, StoredHead]] = {"sequence_classification": StoredHead("classifier")}
    class_names = ("ViTForImageClassification", "ViTModel")
    base_prefix = "vit."
    ignored_suffixes = (".mask_token",)  # of masked image modeling
    fixed_settings: ClassVar[dict[str, Any]] = {"num_channels": CHANNEL_COUNT}
    has_preprocessor = True

    vocab_size: Any = None  # never read
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    head_dim: PositiveInt | None = None
    intermediate_size: PositiveInt = 3072
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    image_size: PositiveInt | tuple[PositiveInt, PositiveInt] = 224
    patch_size: PositiveInt = 16
    qkv_bias: bool = True

    def build_config(self) -> Config:
        height, width = _repeat_scalar(self.image_size, 2)
        image = ImageSettings(height=height, width=width, patch_size=self.patch_size)
        config = Config(
            vocabulary=0,
            media=image,
            width=self.hidden_size,
            heads=self.num_attention_heads,
            kv_heads=self.num_attention_heads,
            head_width=self.head_dim or compute_head_width(self.hidden_size, self.num_attention_heads),
            ffn_width=self.intermediate_size,
            max_tokens=image.position_count,
            encoder_blocks=self.num_hidden_layers,
            norm_eps=self.layer_norm_eps,
            qkv_bias=self.qkv_bias,
            activation=parse_activation("hidden_act", self.hidden_act),
        )
        return self.attach_output_head(config)

    def apply_preprocessor(self, config: Config, settings: dict[str, Any]) -> Config:
        check_fixed_settings(settings, FIXED_PREPROCESSOR_SETTINGS)
        preprocessor = parse_settings(PreprocessorSettings, settings, PREPROCESSOR_FILENAME)
        image = cast(ImageSettings, config.media)
        preprocessor.check_supported(image)
        image = replace(
            image,
            resample=preprocessor.resample,
            scale=preprocessor.rescale_factor if preprocessor.do_rescale else 1.0,
            mean=_repeat_scalar(preprocessor.image_mean if preprocessor.do_normalize else 0.0, CHANNEL_COUNT),
            std=_repeat_scalar(preprocessor.image_std if preprocessor.do_normalize else 1.0, CHANNEL_COUNT),
        )
        return replace(config, media=image)

    def resolve_output_head(self, config: Config, tensor_names: Collection[str]) -> Config:
        return config

    def get_stored_shapes(self, config: Config) -> Shapes:
        return {
            CLASS_TOKEN_NAME: (1, 1, config.width),
            f"{PATCH_PROJECTION_NAME}.weight": (config.width, CHANNEL_COUNT, self.patch_size, self.patch_size),
            "encoder.embed.position": (1, config.max_tokens, config.width),
        }


def _repeat_scalar[Value: (int, float)](value: Value | tuple[Value, ...], count: int) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,) * count
