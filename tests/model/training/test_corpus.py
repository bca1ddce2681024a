import unicodedata

import numpy as np
import pytest

from streamglass.model import Refusal
from streamglass.model.training.corpus import MAX_ALPHABET_SIZE, MAX_CORPUS_BYTES, build_corpus, read_corpus
from streamglass.model.training.samples import generate_sample_text

CATALAN = (
    "L’àvia va dir: «Això és molt lluny, però hi anirem a peu». El col·legi era més enllà de la plaça, "
    "on un veí venia raïm i préssecs a 2 €.\n"
) * 3
CHINESE = "猫在沙发上睡觉，窗外下着小雨。奶奶说：“今天我们不出门了，在家里包饺子吧。”孩子们都很高兴。\n" * 7
ENGLISH = "The cat sleeps on the sofa.\n" * 12


def decode_corpus(corpus):
    return corpus.decode_range(0, len(corpus.ids))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(text, encoding) for text in (CATALAN, CHINESE) for encoding in ("utf-8", "utf-8-sig", "utf-16")]
    + [(CATALAN, "utf-16-le")]
    + [(CATALAN, "cp1252"), (CHINESE, "gb18030"), (CHINESE + "𠀀", "gb18030"), (ENGLISH, "ascii")]
    + [(generate_sample_text("en").text[:400] + " Deë Sôvô-Biçsôvü x", "utf-8")],
    ids=lambda value: value[:9],
)
def test_read_corpus_decodes_short_file_with_crlf(text, encoding):
    assert decode_corpus(read_corpus(text.replace("\n", "\r\n").encode(encoding))) == text


@pytest.mark.parametrize(("language", "encoding"), [("ca", "cp1252"), ("es", "cp1252"), ("zh", "gb18030")])
@pytest.mark.parametrize("length", [300, 1000, 30_000])
def test_read_corpus_detects_legacy_encoding_at_any_length(language, encoding, length):
    text = generate_sample_text(language).text[:length]
    assert decode_corpus(read_corpus(text.encode(encoding))) == text


def test_read_corpus_needs_encoding_for_chinese_utf16_without_byte_order_mark():
    content = CHINESE.encode("utf-16-le")
    with pytest.raises(Refusal, match="choose its encoding"):
        read_corpus(content)
    assert decode_corpus(read_corpus(content, "utf-16-le")) == CHINESE


def test_build_corpus_composes_combining_marks():
    assert decode_corpus(build_corpus(unicodedata.normalize("NFD", CATALAN))) == CATALAN


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        pytest.param(b"", "is empty", id="empty"),
        pytest.param(b"\xef\xbb\xbf", "is empty", id="only a BOM"),
        pytest.param(b" \n" * 400, "is empty", id="only whitespace"),
        pytest.param(b"a" * 299, "has 299 characters, and the minimum is 300", id="too short"),
        pytest.param(b"%PDF-1.7\n" + ENGLISH.encode(), "PDF", id="PDF"),
        pytest.param(b"PK\x03\x04" + ENGLISH.encode(), "Word", id="ZIP"),
        pytest.param(
            b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(5000), "cannot be decoded as plain text", id="PNG"
        ),
        pytest.param(bytes(5000), "cannot be decoded as plain text", id="NUL bytes"),
        pytest.param(b"a" * (MAX_CORPUS_BYTES + 1), "limit of 10 MB", id="too long"),
    ],
)
def test_read_corpus_rejects_invalid_file(content, expected_message):
    with pytest.raises(Refusal, match=expected_message):
        read_corpus(content)


def test_corpus_vocabulary_reproduces_corpus_ids():
    text = CATALAN + CHINESE + "<|endoftext|> ‹?› \t🙂 ▁ \u00a0"
    corpus = build_corpus(text)
    vocabulary = corpus.build_vocabulary()
    assert vocabulary.encode(text) == corpus.ids.tolist()
    assert vocabulary.decode(corpus.ids.tolist()) == text


def test_corpus_vocabulary_encodes_each_unseen_character_as_unknown_token():
    vocabulary = build_corpus(ENGLISH).build_vocabulary()
    tokens = vocabulary.label_tokens(vocabulary.encode("a猫🙂 t"))
    assert [token["text"] for token in tokens] == ["a", "‹?›", "‹?›", " ", "t"]


def test_build_corpus_limits_alphabet_to_most_frequent_characters():
    characters = "".join(map(chr, range(0x4E00, 0x4E00 + 6000)))
    corpus = build_corpus(characters + characters[-10:])
    assert len(corpus.alphabet) == MAX_ALPHABET_SIZE
    assert decode_corpus(corpus).endswith("□" + characters[-10:] * 2)
