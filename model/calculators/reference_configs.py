"""The configs of well-known models, for counting their parameters without downloading them."""

from dataclasses import replace

from ..errors import N_
from ..registry.builtin.lesson import LESSON_CONFIG
from ..transformer.config import Config
from ..transformer.media_settings.audio import AudioSettings
from ..transformer.media_settings.image import ImageSettings

_GPT2 = Config(
    vocabulary=50257, width=768, heads=12, kv_heads=12, head_width=64, ffn_width=3072, max_tokens=1024,
    decoder_blocks=12,
)  # fmt: skip
_BERT = replace(
    _GPT2, vocabulary=30522, max_tokens=512, encoder_blocks=12, decoder_blocks=0, pre_norm=False, token_types=2,
    separator_id=102, embed_norm=True, output_dense=True,
)  # fmt: skip
_LLAMA = Config(
    vocabulary=128256, width=8192, heads=64, kv_heads=8, head_width=128, ffn_width=28672, max_tokens=8192,
    decoder_blocks=80, norm="rms", positions="rope", qkv_bias=False, out_bias=False, ffn_bias=False, gated=True,
    tied=False,
)  # fmt: skip
_SMOLLM2 = replace(
    _LLAMA, vocabulary=49152, width=576, heads=9, kv_heads=3, head_width=64, ffn_width=1536, decoder_blocks=30,
    tied=True,
)  # fmt: skip
_T5 = Config(
    vocabulary=32128, width=512, heads=8, kv_heads=8, head_width=64, ffn_width=2048, max_tokens=512, encoder_blocks=6,
    decoder_blocks=6, norm="rms", positions="buckets", qkv_bias=False, out_bias=False, ffn_bias=False,
)  # fmt: skip
_TRANSFORMER_2017 = replace(
    LESSON_CONFIG, vocabulary=37000, width=512, heads=8, kv_heads=8, head_width=64, ffn_width=2048, encoder_blocks=6,
    decoder_blocks=6,
)  # fmt: skip

# Only the fields that affect the parameter count and the cost are accurate, so these configs must not be run.
REFERENCE_CONFIGS: dict[str, Config] = {
    "gpt2": _GPT2,
    "distilgpt2": replace(_GPT2, decoder_blocks=6),
    "smollm2-135m": _SMOLLM2,
    "smollm2-135m-instruct": _SMOLLM2,
    "pythia-70m": replace(_GPT2, vocabulary=50304, width=512, heads=8, kv_heads=8, ffn_width=2048, decoder_blocks=6,
                          positions="rope", tied=False),
    "bert-base-uncased": _BERT,
    "bert-base-multilingual-cased": replace(_BERT, vocabulary=119547),
    "distilbert-sst2": replace(
        _BERT, encoder_blocks=6, token_types=0, task="sequence_classification", labels=("NEGATIVE", "POSITIVE")
    ),
    "t5-small": _T5,
    "flan-t5-small": replace(
        _T5, heads=6, kv_heads=6, ffn_width=1024, encoder_blocks=8, decoder_blocks=8, gated=True, tied=False
    ),
    "whisper-tiny": replace(
        _GPT2, vocabulary=51865, width=384, heads=6, kv_heads=6, ffn_width=1536, max_tokens=448, encoder_blocks=4,
        decoder_blocks=4, media=AudioSettings(), key_bias=False,
    ),
    "vit-base": replace(
        _GPT2, vocabulary=0, media=ImageSettings(height=224, width=224, patch_size=16), max_tokens=197,
        encoder_blocks=12, decoder_blocks=0, task="sequence_classification", labels=tuple(map(str, range(1000))),
    ),
    "paper": _TRANSFORMER_2017,
    "gpt2-xl": replace(_GPT2, width=1600, heads=25, kv_heads=25, ffn_width=6400, decoder_blocks=48),
    "mistral-7b": replace(
        _LLAMA, vocabulary=32000, width=4096, heads=32, ffn_width=14336, decoder_blocks=32, sliding_window=4096
    ),
    "llama3-8b": replace(_LLAMA, width=4096, heads=32, ffn_width=14336, decoder_blocks=32),
    "llama3-70b": _LLAMA,
}  # fmt: skip

# The titles of the reference configs that are not in the catalog.
REFERENCE_TITLES = {
    "paper": N_("The 2017 paper"),
    "gpt2-xl": "GPT-2 XL",
    "mistral-7b": "Mistral 7B",
    "llama3-8b": "Llama 3 8B",
    "llama3-70b": "Llama 3 70B",
}
