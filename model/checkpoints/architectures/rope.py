"""The config.json keys of RoPE and its scaling, which every architecture with rotary positions shares."""

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, PositiveInt

from ...transformer.rope_scaling import RopeScaling, compute_yarn_amplitude
from ..errors import build_invalid_setting_error, build_unsupported_setting_error
from .base import Architecture

# "dynamic" changes the frequencies only beyond `max_position_embeddings`, which is the token limit.
UNSCALED_ROPE_TYPES = ("default", "dynamic")
REQUIRED_KEYS_BY_ROPE_TYPE: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(UNSCALED_ROPE_TYPES, ()),
    "linear": ("factor",),
    "llama3": ("factor", "low_freq_factor", "high_freq_factor"),
    "yarn": (),
}


class RopeSettings(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    rope_type: str | None = None
    type: str = "default"  # the legacy key for `rope_type`
    rope_theta: PositiveFloat | None = None
    partial_rotary_factor: PositiveFloat | None = None
    factor: PositiveFloat | None = None
    original_max_position_embeddings: PositiveInt | None = None

    # Llama 3
    low_freq_factor: PositiveFloat | None = None
    high_freq_factor: PositiveFloat | None = None

    # YaRN
    beta_slow: NonNegativeFloat | None = None
    beta_fast: NonNegativeFloat | None = None
    truncate: bool = True
    attention_factor: PositiveFloat | None = None
    mscale: NonNegativeFloat | None = None
    mscale_all_dim: NonNegativeFloat | None = None

    @property
    def method(self) -> str:
        return self.rope_type or self.type


class RotaryArchitecture(Architecture):
    max_position_embeddings: PositiveInt = 2048
    original_max_position_embeddings: PositiveInt | None = None  # overrides the key in `RopeSettings`
    rope_parameters: RopeSettings | None = None  # transformers 5 writes this instead of `rope_scaling`
    rope_scaling: RopeSettings | None = None

    def resolve_rope_settings(self) -> RopeSettings:
        """As in transformers, `rope_scaling` replaces all of `rope_parameters`, unless it is empty."""
        setting = "rope_scaling" if self.rope_scaling and self.rope_scaling.model_fields_set else "rope_parameters"
        rope: RopeSettings = getattr(self, setting) or RopeSettings()
        for key, value in (rope.model_extra or {}).items():
            if isinstance(value, dict):  # parameters per layer type
                raise build_unsupported_setting_error(f"{setting}.{key}", value, [None])
        if rope.method not in REQUIRED_KEYS_BY_ROPE_TYPE:
            raise build_unsupported_setting_error(setting, rope.method, list(REQUIRED_KEYS_BY_ROPE_TYPE))
        for key in REQUIRED_KEYS_BY_ROPE_TYPE[rope.method]:
            if getattr(rope, key) is None:
                raise build_invalid_setting_error(f"{setting}.{key}", f"{rope.method} scaling requires it")
        return rope

    def build_rope_scaling(self, rope: RopeSettings) -> RopeScaling | None:
        if rope.method in UNSCALED_ROPE_TYPES:
            return None
        trained_tokens = (
            self.original_max_position_embeddings
            or rope.original_max_position_embeddings
            or self.max_position_embeddings
        )
        factor = rope.factor or self.max_position_embeddings / trained_tokens
        if rope.method == "linear":
            return RopeScaling(method="linear", factor=factor, trained_tokens=trained_tokens)
        if rope.method == "llama3":
            assert rope.low_freq_factor and rope.high_freq_factor
            return RopeScaling(
                method="llama3",
                factor=factor,
                trained_tokens=trained_tokens,
                min_rotations=rope.low_freq_factor,
                max_rotations=rope.high_freq_factor,
            )
        return RopeScaling(
            method="yarn",
            factor=factor,
            trained_tokens=trained_tokens,
            min_rotations=rope.beta_slow or RopeScaling.min_rotations,
            max_rotations=rope.beta_fast or RopeScaling.max_rotations,
            round_ramp=rope.truncate,
            amplitude=rope.attention_factor or _compute_default_amplitude(rope, factor),
        )


def _compute_default_amplitude(rope: RopeSettings, factor: float) -> float:
    if rope.mscale and rope.mscale_all_dim:
        return compute_yarn_amplitude(factor, rope.mscale) / compute_yarn_amplitude(factor, rope.mscale_all_dim)
    return compute_yarn_amplitude(factor)
