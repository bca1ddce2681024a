"""Whisper, which transcribes speech."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import BaseModel, NonNegativeInt, PositiveInt

from ...tokenization.vocabulary import TranscriptionTokens, Vocabulary
from ...transformer.config import Config, Shapes
from ...transformer.input_encoders.audio import get_audio_settings
from ...transformer.media_settings.audio import KERNEL_SIZE, AudioSettings
from ..errors import build_invalid_setting_error, build_invalid_sizes_error
from ..files import GENERATION_FILENAME, PREPROCESSOR_FILENAME, parse_settings
from ..validation import check_config, check_fixed_settings
from .base import Architecture, compute_head_width, declare_aliased_field, parse_activation

FIXED_PREPROCESSOR_SETTINGS = {
    "feature_extractor_type": "WhisperFeatureExtractor",
    "sampling_rate": 16000,
    "padding_side": "right",
    "padding_value": 0,
    "dither": 0,
}


class PreprocessorSettings(BaseModel):
    """preprocessor_config.json. transformers ignores its `mel_filters`, and computes them from these sizes."""

    feature_size: PositiveInt = 80
    hop_length: PositiveInt = 160
    chunk_length: PositiveInt = 30
    n_fft: PositiveInt = 400


class TranscriptionSettings(BaseModel):
    """The keys of generation_config.json that only Whisper has. An English-only model has no languages or tasks."""

    no_timestamps_token_id: NonNegativeInt
    lang_to_id: dict[str, NonNegativeInt] = {}
    task_to_id: dict[str, NonNegativeInt] = {}
    suppress_tokens: tuple[NonNegativeInt, ...] | None = None
    begin_suppress_tokens: tuple[NonNegativeInt, ...] | None = None
    alignment_heads: tuple[tuple[int, int], ...] | None = None


def _map_stack_names(stack: str, stored_attentions: dict[str, str]) -> dict[str, str]:
    """Return one stack's entries of `stored_names`. `stored_attentions` has each attention kind's stored module."""
    block_names = {"ffn.norm": "final_layer_norm", "ffn.up": "fc1", "ffn.down": "fc2"}
    for kind, module in stored_attentions.items():
        block_names[f"{kind}.norm"] = f"{module}_layer_norm"
        block_names |= {f"{kind}.{part}": f"{module}.{part}_proj" for part in ("q", "k", "v", "out")}
    return {
        f"{stack}.embed.position": f"{stack}.embed_positions.weight",
        **{f"{stack}.{{}}.{name}": f"{stack}.layers.{{}}.{stored_name}" for name, stored_name in block_names.items()},
        f"{stack}.norm": f"{stack}.layer_norm",
    }


class WhisperArchitecture(Architecture):
    stored_names: ClassVar[dict[str, str]] = {
        "encoder.embed.conv1": "encoder.conv1",
        "encoder.embed.conv2": "encoder.conv2",
        **_map_stack_names("encoder", {"self_attn": "self_attn"}),
        "embed.token": "decoder.embed_tokens.weight",
        **_map_stack_names("decoder", {"self_attn": "self_attn", "cross_attn": "encoder_attn"}),
        "output.table": "proj_out.weight",
    }
    class_names = ("WhisperForConditionalGeneration",)
    default_tokenizer_class = "WhisperTokenizer"
    base_prefix = "model."
    fixed_settings: ClassVar[dict[str, Any]] = {"scale_embedding": False, "sliding_window": None}
    has_preprocessor = True

    vocab_size: PositiveInt = 51865
    num_mel_bins: PositiveInt = 80
    d_model: PositiveInt = declare_aliased_field(384, "hidden_size", "d_model")
    encoder_layers: PositiveInt = declare_aliased_field(4, "num_hidden_layers", "encoder_layers")
    decoder_layers: PositiveInt = 4
    encoder_attention_heads: PositiveInt = declare_aliased_field(6, "num_attention_heads", "encoder_attention_heads")
    num_key_value_heads: PositiveInt | None = None  # another alias of `encoder_attention_heads`
    decoder_attention_heads: PositiveInt = 6
    encoder_ffn_dim: PositiveInt = 1536
    decoder_ffn_dim: PositiveInt = 1536
    max_source_positions: PositiveInt = 1500
    max_target_positions: PositiveInt = 448
    activation_function: str = "gelu"
    eos_token_id: int | list[int] | None = 50256
    decoder_start_token_id: int = 50257

    @property
    def decoder_start_id(self) -> int:
        return self.decoder_start_token_id

    def build_config(self) -> Config:
        head_count = self.decoder_attention_heads
        encoder_head_counts = {self.encoder_attention_heads, self.num_key_value_heads or head_count}
        if encoder_head_counts != {head_count} or self.encoder_ffn_dim != self.decoder_ffn_dim:
            raise build_invalid_sizes_error("the encoder and the decoder must have the same heads and FFN width")
        return Config(
            vocabulary=self.vocab_size,
            width=self.d_model,
            heads=head_count,
            kv_heads=head_count,
            head_width=compute_head_width(self.d_model, head_count),
            ffn_width=self.decoder_ffn_dim,
            max_tokens=self.max_target_positions,
            encoder_blocks=self.encoder_layers,
            decoder_blocks=self.decoder_layers,
            media=AudioSettings(position_count=self.max_source_positions, mel_bins=self.num_mel_bins),
            key_bias=False,
            activation=parse_activation("activation_function", self.activation_function),
        )

    def get_stored_shapes(self, config: Config) -> Shapes:
        return {
            "encoder.embed.conv1.weight": (config.width, self.num_mel_bins, KERNEL_SIZE),
            "encoder.embed.conv2.weight": (config.width, config.width, KERNEL_SIZE),
        }

    def apply_preprocessor(self, config: Config, settings: dict[str, Any]) -> Config:
        check_fixed_settings(settings, FIXED_PREPROCESSOR_SETTINGS)
        sizes = parse_settings(PreprocessorSettings, settings, PREPROCESSOR_FILENAME)
        media = replace(get_audio_settings(config), window_length=sizes.n_fft, hop_length=sizes.hop_length)
        if sizes.feature_size != media.mel_bins:
            reason = f"config.json has {media.mel_bins} mel bins"
            raise build_invalid_setting_error("feature_size", reason, PREPROCESSOR_FILENAME)
        if sizes.chunk_length * media.sample_rate != media.frame_count * media.hop_length:
            reason = f"with this hop_length, it must give the {media.frame_count} frames that config.json requires"
            raise build_invalid_setting_error("chunk_length", reason, PREPROCESSOR_FILENAME)
        config = replace(config, media=media)
        check_config(config)
        return config

    def apply_generation_settings(
        self, config: Config, vocabulary: Vocabulary, settings: dict[str, Any]
    ) -> tuple[Config, Vocabulary]:
        parsed = parse_settings(TranscriptionSettings, settings, GENERATION_FILENAME)
        if parsed.lang_to_id and "transcribe" not in parsed.task_to_id:
            raise build_invalid_setting_error("task_to_id", "it lacks transcribe", GENERATION_FILENAME)
        tokens = TranscriptionTokens(
            language_ids={token.strip("<|>"): token_id for token, token_id in parsed.lang_to_id.items()},
            task_id=parsed.task_to_id["transcribe"] if parsed.lang_to_id else None,
            no_timestamps_id=parsed.no_timestamps_token_id,
            # transformers ignores a suppressed id that is outside the vocabulary.
            suppressed_ids=[item for item in parsed.suppress_tokens or () if item < config.vocabulary],
            first_suppressed_ids=[item for item in parsed.begin_suppress_tokens or () if item < config.vocabulary],
        )
        if (
            max_id := max(tokens.no_timestamps_id, tokens.task_id or 0, *parsed.lang_to_id.values())
        ) >= config.vocabulary:
            raise build_invalid_setting_error("forced token", f"the model has no token {max_id}", GENERATION_FILENAME)
        languages, alignment_heads = tuple(tokens.language_ids), parsed.alignment_heads or ()
        config = replace(
            config, media=replace(get_audio_settings(config), languages=languages, alignment_heads=alignment_heads)
        )
        check_config(config)
        return config, replace(vocabulary, transcription=tokens)
