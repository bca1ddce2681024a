import io

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from streamglass.app.i18n.languages import read_language
from streamglass.app.lessons import course
from streamglass.app.lessons.extraction import extract_messages
from streamglass.app.lessons.markup import extract_text
from streamglass.app.lessons.parser import parse_lesson

KEYWORDS = {"gettext": None, "pgettext": ((1, "c"), 2)}


def test_extracted_messages_cover_all_prose_and_examples(tmp_path):
    catalog = Catalog("ca")
    example_translations = {"The cat sleeps on the": "El gat dorm al", "sofa": "sofà"}
    for path in (course.find_lesson_files()["belt"], course.GLOSSARY_PATH):
        for line, message, _, context in extract_from_file(extract_messages, path, keywords=KEYWORDS):
            translation = example_translations.get(message, message) if context else f"«{message}»"
            catalog.add(message, translation, [(path.name, line)], context=context)
    buffer = io.BytesIO()
    write_po(buffer, catalog)
    (tmp_path / "ca.po").write_bytes(buffer.getvalue())
    language = read_language(tmp_path / "ca.po")

    lesson = course.load_lesson("belt", language.translations)
    assert lesson["names"]["answer"] == "sofà"
    assert lesson["steps"][0]["scene"]["run"] == {"model": "tiny-gpt", "text": "El gat dorm al"}
    texts = [lesson["title"], *map(extract_text, course.load_glossary(language.translations).values())]
    for step in lesson["steps"]:
        texts.append(step["title"])
        texts += [extract_text([node]) for node in step["prose"] + step["outcome"]]
        texts += [extract_text(choice["text"]) for choice in step["choices"]]
    assert all(text.startswith("«") and text.endswith("»") for text in texts)
    assert (language.messages, language.errors) == ({}, {}), "Lesson messages must not be sent to the scripts."


def test_names_use_translated_examples():
    source = "# T\n\n```lesson\nformat: 1\nexamples: {word: cat}\nnames: {a: {text: a $word}, b: $a}\n```\n"
    lesson = parse_lesson(source, (), lambda message, line, context: "gat" if context else message)
    assert lesson["names"] == {"word": "gat", "a": {"text": "a gat"}, "b": "$a"}
