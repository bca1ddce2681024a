"""Constructors of the tokenizers that Streamglass defines."""

import json
from collections.abc import Iterable, Sequence

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from .vocabulary import Vocabulary

BERT_SPECIAL_TOKENS = ("[UNK]", "[CLS]", "[SEP]", "[MASK]")


def build_word_tokenizer(special_tokens: Sequence[str], words: Sequence[str]) -> Tokenizer:
    """Return a word-level tokenizer that splits on whitespace, and ignores letter case and one final period."""
    ids = {word: token_id for token_id, word in enumerate([*special_tokens, *words])}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="<none>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace(Regex(r"\.\s*\z"), "")])
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(list(special_tokens))
    return tokenizer


def build_empty_vocabulary() -> Vocabulary:
    """Return the vocabulary of a model that neither reads nor predicts tokens."""
    return Vocabulary(Tokenizer(models.BPE({}, [])))


def build_character_tokenizer(alphabet: Sequence[str], unknown_token: str) -> Tokenizer:
    """Return a character-level tokenizer, as BPE with no merges. `alphabet` includes `unknown_token`."""
    ids = {character: token_id for token_id, character in enumerate(alphabet)}
    tokenizer = Tokenizer(models.BPE(ids, [], unk_token=unknown_token))
    tokenizer.decoder = decoders.Fuse()
    return tokenizer


def build_bert_word_tokenizer(words: Iterable[str], word_pattern: str) -> Tokenizer:
    """Return a lowercasing word-level tokenizer that encodes the matches of `word_pattern` between [CLS] and [SEP].

    `BERT_SPECIAL_TOKENS` have the first ids. A match that is not in `words` becomes [UNK].
    """
    ids = {word: token_id for token_id, word in enumerate(dict.fromkeys([*BERT_SPECIAL_TOKENS, *words]))}
    tokenizer = Tokenizer(models.WordLevel(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.Replace("’", "'")])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(word_pattern), "removed", invert=True)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    tokenizer.add_special_tokens(list(BERT_SPECIAL_TOKENS))
    return tokenizer


def train_byte_level_tokenizer(
    *,
    word_pattern: str,
    whole_word_texts: Iterable[str],
    merge_texts: Iterable[str],
    merge_count: int,
    special_tokens: Sequence[str],
) -> Tokenizer:
    """Return a byte-level BPE tokenizer that pre-tokenizes with `word_pattern`.

    Each word of `whole_word_texts` is one token and bypasses the merges, as in Llama 3. Any other word is encoded
    with `merge_count` merges, which are learned from `merge_texts`.
    """
    pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(word_pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    ids, merges = _learn_merges(pre_tokenizer, merge_texts, merge_count)
    for word in sorted({word for text in whole_word_texts for word, _ in pre_tokenizer.pre_tokenize_str(text)}):
        ids.setdefault(word, len(ids))
    tokenizer = Tokenizer(models.BPE(ids, merges, ignore_merges=True))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizer, decoders.ByteLevel()
    tokenizer.add_special_tokens(list(special_tokens))
    return tokenizer


def extend_tokenizer(tokenizer: Tokenizer, special_tokens: Sequence[str]) -> Tokenizer:
    """Return a copy of `tokenizer` in which `special_tokens` have the next ids."""
    extended_tokenizer = Tokenizer.from_str(tokenizer.to_str())
    extended_tokenizer.add_special_tokens(list(special_tokens))
    return extended_tokenizer


def _learn_merges(
    pre_tokenizer: pre_tokenizers.PreTokenizer, texts: Iterable[str], merge_count: int
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Return the ids of the 256 bytes and of the merged tokens, and the merges in priority order."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    vocabulary_size = len(alphabet) + merge_count
    trainer = trainers.BpeTrainer(vocab_size=vocabulary_size, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    bpe_model = json.loads(tokenizer.to_str())["model"]
    return bpe_model["vocab"], [(left, right) for left, right in bpe_model["merges"]]
