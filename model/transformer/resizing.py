"""The same architecture at another size."""

from dataclasses import replace

from ..errors import Refusal
from .config import Config


def resize_config(
    config: Config,
    blocks: int | None = None,
    width: int | None = None,
    heads: int | None = None,
    ffn_width: int | None = None,
    vocabulary: int | None = None,
) -> Config:
    """Return `config` with the given sizes replaced. `blocks` applies to each stack that it has."""
    if width or heads:
        width, heads = width or config.width, heads or config.heads
        if width % heads:
            raise Refusal(
                "uneven_heads", "A width of {width} is not divisible by {heads} heads.", width=width, heads=heads
            )
        group_size = config.heads // config.kv_heads
        kv_heads = heads if heads % group_size else heads // group_size
        config = replace(config, width=width, heads=heads, kv_heads=kv_heads, head_width=width // heads)
    return replace(
        config,
        encoder_blocks=config.encoder_blocks and (blocks or config.encoder_blocks),
        decoder_blocks=config.decoder_blocks and (blocks or config.decoder_blocks),
        ffn_width=ffn_width or config.ffn_width,
        vocabulary=config.vocabulary and (vocabulary or config.vocabulary),
    )
