import pytest

from streamglass.app.i18n.languages import get_languages, negotiate_language, read_languages

CATALAN_CATALOG = """
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

msgid "Explore"
msgstr "Explora"

msgid "{count} head"
msgid_plural "{count} heads"
msgstr[0] "{count} cap"
msgstr[1] "{count} caps"

msgctxt "unknown_word"
msgid "Unknown word {word}"
msgstr "No conec </script>{word}"

#, fuzzy
msgid "Tools"
msgstr "Potser"

msgid "Reset"
msgstr ""
"""


@pytest.fixture
def languages(tmp_path):
    (tmp_path / "ca.po").write_text(CATALAN_CATALOG, "utf-8")
    return read_languages(tmp_path)


def test_read_languages_separates_errors_and_skips_fuzzy_and_empty_entries(languages):
    assert languages["ca"].messages == {"Explore": "Explora", "{count} head": ["{count} cap", "{count} caps"]}
    assert languages["ca"].errors == {"unknown_word": "No conec </script>{word}"}


def test_negotiate_language_falls_back_to_english(languages):
    assert negotiate_language(languages, "fr, de;q=0.5").code == "en"


def test_catalog_translates_template_and_is_escaped_for_scripts(client, languages, monkeypatch):
    monkeypatch.setitem(get_languages(), "ca", languages["ca"])
    html = client.get("/", headers={"accept-language": "fr, ca-ES;q=0.9, en;q=0.8"}).text
    assert '<html lang="ca">' in html
    assert ">Explora</a>" in html
    assert "No conec \\u003c/script" in html
