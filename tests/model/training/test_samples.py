import pytest

from streamglass.model.training.samples import generate_sample_text


@pytest.mark.parametrize("language", ["en", "es", "ca", "zh"])
def test_sample_text_has_distinct_stories_and_no_placeholders(language):
    text = generate_sample_text(language).text
    stories = text.split("\n\n")
    assert len(text) > 80_000
    assert len(set(stories)) == len(stories)
    assert not set("{}[]|") & set(text)
