import pytest

from streamglass.model import Refusal
from streamglass.model.tokenization.text_decoding import decode_text_file
from streamglass.model.training.file_preview import build_file_preview
from streamglass.model.training.samples import generate_sample_text
from tests.support import sample_texts as texts

ASCII_TEXT = texts.ENGLISH_TEMPLATE.format(word="sea")
UTF8_TEXTS = [texts.ENGLISH_TEMPLATE.format(word="cafés"), texts.CZECH, texts.RUSSIAN, texts.JAPANESE]


def get_error(content, encoding=None):
    with pytest.raises(Refusal) as exception_info:
        decode_text_file(content, encoding)
    return exception_info.value


@pytest.mark.parametrize("word", ["cafés", "Müller", "can’t"])
@pytest.mark.parametrize("preceding_copies", [0, 1000], ids=["short", "past chardet's default window"])
def test_english_in_windows_1252_keeps_its_characters(word, preceding_copies):
    text = ASCII_TEXT * preceding_copies + texts.ENGLISH_TEMPLATE.format(word=word)
    assert decode_text_file(text.encode("cp1252"))[0] == text


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("CZECH", "cp1250"),
        ("TURKISH", "cp1254"),
        ("FRENCH", "mac_roman"),
        ("KOREAN", "cp949"),
        ("JAPANESE", "euc_jp"),
        ("JAPANESE", "shift_jis"),
        ("TRADITIONAL_CHINESE", "big5"),
        ("RUSSIAN", "koi8_r"),
        ("MARKDOWN", "cp1252"),
    ],
)
def test_legacy_encoding_is_detected(name, encoding):
    text = getattr(texts, name)
    assert decode_text_file(text.encode(encoding))[0] == text


def test_carriage_returns_of_classic_mac_file_become_line_feeds():
    assert decode_text_file(texts.FRENCH.replace("\n", "\r").encode("mac_roman"))[0] == texts.FRENCH


def test_every_slice_of_gbk_text_is_decoded():
    text = generate_sample_text("zh").text
    for start in range(0, 30_000, 300):
        assert decode_text_file(text[start : start + 300].encode("gbk"))[0] == text[start : start + 300]


@pytest.mark.parametrize("text", UTF8_TEXTS, ids=range(len(UTF8_TEXTS)))
@pytest.mark.parametrize(("prefix", "line_break"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_damaged_utf8_is_rejected_with_line(text, prefix, line_break):
    lines = [(line + line_break).encode() for line in (prefix + text).splitlines()]
    error = get_error(b"".join([*lines[:2], b"\x92", *lines[2:]]))
    assert (error.code, error.params["line"], error.params["byte"]) == ("invalid_byte", 3, "0x92")
    error = get_error(b"".join(lines) + "猫".encode()[:2])
    assert (error.code, error.params["line"]) == ("truncated_character", len(lines) + 1)


def test_requested_encoding_replaces_detection():
    assert decode_text_file(texts.CZECH.encode(), "Windows-1251")[1] == "cp1251"
    assert decode_text_file(texts.CZECH.encode("cp852"), "IBM852") == (texts.CZECH, "cp852")
    assert get_error(texts.CZECH.encode("cp1250"), "utf-8").params["line"] == 1


@pytest.mark.parametrize("encoding", ["klingon", "", "punycode", "zlib", "unicode_escape", "utf\0"])
def test_codec_that_is_no_file_encoding_is_rejected(encoding):
    assert get_error(b"text", encoding).code == "unknown_encoding"


@pytest.mark.parametrize(
    ("content", "encoding", "character"), [(b"a\n\0", "ascii", "U+0000"), (b"a\n+2AA-", "utf-7", "U+D800")]
)
def test_character_that_text_cannot_contain_is_rejected_with_line(content, encoding, character):
    params = get_error(content, encoding).params
    assert (params["character"], params["line"]) == (character, 2)


def test_preview_lists_non_ascii_characters_of_whole_file_and_samples_of_other_encodings():
    preview = build_file_preview((ASCII_TEXT * 20 + "Müller’s müsli").encode("cp1252"), None)
    assert preview["decoded"]["excerpt"].startswith(ASCII_TEXT)
    assert preview["decoded"]["non_ascii"] == ["ü", "’"]
    samples = {entry["encoding"]: entry["sample"] for entry in preview["encodings"]}
    assert "Müller’s" in samples["cp1252"] and "Mьller’s" in samples["cp1251"]
    assert "utf_8" not in samples


def test_preview_of_undetected_file_offers_its_encoding():
    preview = build_file_preview(texts.TRADITIONAL_CHINESE.encode("utf-16-le"), None)
    assert (preview["decoded"], preview["error"]["code"]) == (None, "not_text")
    samples = {entry["encoding"]: entry["sample"] for entry in preview["encodings"]}
    assert samples["utf_16_le"] in texts.TRADITIONAL_CHINESE
