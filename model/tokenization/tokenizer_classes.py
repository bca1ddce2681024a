"""The tokenizer classes of transformers, each of which configures the pipeline around tokenizer.json's model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from .settings import TokenizerSettings, TokenSetting
from .vocabulary import Vocabulary
from .vocabulary_files import BPE_IDS_FILENAME, WORD_PIECE_FILENAME

GENERIC_CLASS_NAME = "TokenizersBackend"
QWEN2_WORD_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _configure_gpt2(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    # A model that was trained with further steps, such as SmolLM2's splitting of digits, keeps them.
    if settings.add_prefix_space or isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=bool(settings.add_prefix_space))


def _configure_gpt_neox(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=bool(settings.add_prefix_space))


def _configure_llama(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    has_prefix_space = settings.add_prefix_space is not False
    prepend_scheme = ("always" if settings.legacy else "first") if has_prefix_space else "never"
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=prepend_scheme, split=False)
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=int(has_prefix_space))])


def _configure_qwen2(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=bool(settings.add_prefix_space), use_regex=False)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(QWEN2_WORD_PATTERN), "isolated"), byte_level]
    )


def _configure_bert(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=settings.tokenize_chinese_chars,
        strip_accents=settings.strip_accents,
        lowercase=settings.do_lower_case,
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()


def _configure_roberta(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=bool(settings.add_prefix_space))


def _configure_xlm_roberta(tokenizer: Tokenizer, settings: TokenizerSettings) -> None:
    prepend_scheme = "never" if settings.add_prefix_space is False else "always"
    metaspace = pre_tokenizers.Metaspace(prepend_scheme=prepend_scheme)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), metaspace])
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=prepend_scheme)


@dataclass(frozen=True)
class TokenizerClass:
    model_type: type[models.Model] = models.Model
    configure_pipeline: Callable[[Tokenizer, TokenizerSettings], None] | None = None
    default_tokens: dict[str, str] = field(default_factory=dict)
    template: tuple[str, ...] = ()  # `$A`, the text, between the keys of special tokens. Empty: tokenizer.json's
    has_sentinels: bool = False
    has_token_types: bool = False
    resets_token_options: bool = False  # special tokens lose `lstrip`, `rstrip` and the other options


_END_OF_TEXT = "<|endoftext|>"
_BERT_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "sep", "pad", "cls", "mask")}
_ROBERTA_TOKENS = (
    dict.fromkeys(("bos_token", "cls_token"), "<s>")
    | dict.fromkeys(("eos_token", "sep_token"), "</s>")
    | {f"{role}_token": f"<{role}>" for role in ("unk", "pad", "mask")}
)
# By `tokenizer_class`, without the suffix `Fast`.
TOKENIZER_CLASSES = {
    GENERIC_CLASS_NAME: TokenizerClass(),
    "PreTrainedTokenizer": TokenizerClass(),
    "GPT2Tokenizer": TokenizerClass(
        models.BPE, _configure_gpt2, dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END_OF_TEXT)
    ),
    "GPTNeoXTokenizer": TokenizerClass(
        models.BPE,
        _configure_gpt_neox,
        dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END_OF_TEXT) | {"pad_token": "<|padding|>"},
        template=("$A",),
    ),
    "LlamaTokenizer": TokenizerClass(
        models.BPE, _configure_llama, {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    ),
    "Qwen2Tokenizer": TokenizerClass(
        models.BPE,
        _configure_qwen2,
        dict.fromkeys(("eos_token", "unk_token", "pad_token"), _END_OF_TEXT),
        resets_token_options=True,
    ),
    "BertTokenizer": TokenizerClass(
        models.WordPiece, _configure_bert, _BERT_TOKENS, ("cls_token", "$A", "sep_token"), has_token_types=True
    ),
    "DistilBertTokenizer": TokenizerClass(
        models.WordPiece, _configure_bert, _BERT_TOKENS, ("cls_token", "$A", "sep_token")
    ),
    "RobertaTokenizer": TokenizerClass(
        models.BPE, _configure_roberta, _ROBERTA_TOKENS, ("cls_token", "$A", "sep_token")
    ),
    "XLMRobertaTokenizer": TokenizerClass(
        models.Unigram, _configure_xlm_roberta, _ROBERTA_TOKENS, ("bos_token", "$A", "eos_token")
    ),
    "WhisperTokenizer": TokenizerClass(
        models.BPE, _configure_gpt2, dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END_OF_TEXT), ("$A",)
    ),
    "T5Tokenizer": TokenizerClass(
        models.Unigram,
        default_tokens={"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"},
        template=("$A", "eos_token"),
        has_sentinels=True,
    ),
}


def find_vocabulary_filename(class_name: str) -> str | None:
    """Return the file that the class reads if there is no tokenizer.json. SentencePiece's files are not supported."""
    tokenizer_class = TOKENIZER_CLASSES.get(class_name.removesuffix("Fast"))
    if tokenizer_class is None or tokenizer_class is TOKENIZER_CLASSES["LlamaTokenizer"]:
        return None
    return {models.WordPiece: WORD_PIECE_FILENAME, models.BPE: BPE_IDS_FILENAME}.get(tokenizer_class.model_type)


def is_class_compatible(tokenizer_class: TokenizerClass, vocabulary: Vocabulary) -> bool:
    return isinstance(vocabulary.tokenizer.model, tokenizer_class.model_type)


def configure_vocabulary(
    vocabulary: Vocabulary,
    tokenizer_class: TokenizerClass,
    settings: TokenizerSettings,
    added_tokens: Mapping[int, TokenSetting],
) -> Vocabulary:
    """Return the vocabulary that `AutoTokenizer` builds from tokenizer.json's `vocabulary` and the other arguments."""
    source = vocabulary.tokenizer
    tokenizer = Tokenizer(source.model)
    for component in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
        setattr(tokenizer, component, getattr(source, component))
    if tokenizer_class.configure_pipeline:
        tokenizer_class.configure_pipeline(tokenizer, settings)

    tokens_by_id = {token_id: token.build_token() for token_id, token in added_tokens.items()}
    if settings.added_tokens_decoder is None:
        tokens_by_id |= source.get_added_tokens_decoder()
    elif tokenizer_class.model_type is models.Model:  # a specific class discards the added tokens of tokenizer.json
        tokens_by_id = source.get_added_tokens_decoder() | tokens_by_id
    tokenizer.add_tokens([tokens_by_id[token_id] for token_id in sorted(tokens_by_id)])
    _add_special_tokens(tokenizer, tokenizer_class, settings)
    return Vocabulary(tokenizer)


def _add_special_tokens(tokenizer: Tokenizer, tokenizer_class: TokenizerClass, settings: TokenizerSettings) -> None:
    """Register the special tokens that are not added tokens yet, and the template that surrounds a text with some."""
    named_tokens = settings.get_named_tokens(tokenizer_class.default_tokens)
    unnamed_tokens = settings.list_unnamed_tokens()
    if tokenizer_class.has_sentinels and not unnamed_tokens:
        unnamed_tokens = [f"<extra_id_{index}>" for index in range(settings.extra_ids)]
    added_contents = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    new_tokens = []
    for token in (*named_tokens.values(), *unnamed_tokens):
        if str(token) in added_contents and not tokenizer_class.resets_token_options:
            continue
        if isinstance(token, str) or tokenizer_class.resets_token_options:
            token = TokenSetting(content=str(token))
        new_tokens.append(token.build_token(is_special=True))
    tokenizer.add_tokens(new_tokens)

    contents = tokenizer_class.default_tokens | {key: str(token) for key, token in named_tokens.items()}
    if tokenizer_class.model_type is models.WordPiece:
        tokenizer.model.unk_token = contents["unk_token"]
        if tokenizer.model.token_to_id(contents["unk_token"]) is None:  # encoding an unknown word would raise
            raise ValueError(f"it lacks the unknown token {contents['unk_token']}")
    if tokenizer_class.template:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=list(tokenizer_class.template),
            special_tokens=[
                {"id": key, "ids": [tokenizer.token_to_id(contents[key])], "tokens": [contents[key]]}
                for key in tokenizer_class.template
                if key != "$A"
            ],
        )


def find_separator_id(
    vocabulary: Vocabulary, tokenizer_class: TokenizerClass, settings: TokenizerSettings
) -> int | None:
    """Return the token that ends the first text of a pair, or None if the tokenizer outputs no token type 1."""
    input_names = settings.model_input_names
    if not (tokenizer_class.has_token_types if input_names is None else "token_type_ids" in input_names):
        return None
    if tokenizer_class.has_token_types:
        return vocabulary.find_token_id(str(settings.get_named_tokens(_BERT_TOKENS).get("sep_token")))
    empty_pair = vocabulary.tokenizer.encode("", "")
    return empty_pair.ids[1] if empty_pair.type_ids == [0, 0, 1] else None
