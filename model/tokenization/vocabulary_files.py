"""The files that predate tokenizer.json. They hold only the model, and the tokenizer's class supplies the pipeline."""

from pathlib import Path

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from .vocabulary import Vocabulary

WORD_PIECE_FILENAME, BPE_IDS_FILENAME, BPE_MERGES_FILENAME = "vocab.txt", "vocab.json", "merges.txt"
VOCABULARY_FILENAMES = (WORD_PIECE_FILENAME, BPE_IDS_FILENAME, BPE_MERGES_FILENAME)


def read_word_piece_vocabulary(path: Path) -> Vocabulary:
    """Read vocab.txt, in which a token's id is the index of its line."""
    tokenizer = Tokenizer(models.WordPiece({token: token_id for token_id, token in enumerate(_read_lines(path))}))
    tokenizer.decoder = decoders.WordPiece()
    return Vocabulary(tokenizer)


def read_byte_level_vocabulary(ids: dict[str, int], merges_path: Path) -> Vocabulary:
    """Read merges.txt, which has one pair of tokens per line. `ids` is the content of vocab.json."""
    merges = []
    for line_number, line in enumerate(_read_lines(merges_path), 1):
        if not line.startswith("#version"):
            left, _, right = line.partition(" ")
            if not (left in ids and right in ids and left + right in ids):
                raise ValueError(f"line {line_number} is not a merge of two tokens of {BPE_IDS_FILENAME} into a third")
            merges.append((left, right))
    if not merges:
        raise ValueError("it has no merges")
    tokenizer = Tokenizer(models.BPE(ids, merges))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return Vocabulary(tokenizer)


def _read_lines(path: Path) -> list[str]:
    """`splitlines` would also split at U+2028, which is a token of some vocabularies."""
    return [line.rstrip() for line in path.read_text("utf-8-sig").rstrip().split("\n")]
