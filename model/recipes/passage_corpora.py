"""Write the built-in models' passage corpora: `python -m streamglass.model.recipes.passage_corpora`."""

from pathlib import Path
from random import Random

from ..analysis import passages
from .synthetic.dataset import sample_language, sample_sentence
from .synthetic.documents import sample_story
from .synthetic.translation_pairs import sample_translation_pair

SENTENCE_COUNT, STORY_COUNT, PAIR_COUNT = 400, 120, 300


def generate_corpora() -> dict[str, str]:
    """Return each corpus by name. Its lines are distinct samples of the training distribution."""
    rng = Random(0)
    sentences = [sample_sentence(rng, sample_language(rng)).text for _ in range(SENTENCE_COUNT)]
    stories = [" ".join("".join(span.text for span in sample_story(rng, 2)).split()) for _ in range(STORY_COUNT)]
    pairs = [sample_translation_pair(rng, rng.choice((1, 1, 2))) for _ in range(PAIR_COUNT)]
    corpora = {
        "synthetic": sentences + list(filter(str.isascii, stories)),
        "translation": [f"{pair.spanish} → {pair.english}" for pair in pairs],
    }
    return {name: "".join(f"{line}\n" for line in dict.fromkeys(lines)) for name, lines in corpora.items()}


if __name__ == "__main__":
    for corpus_name, corpus in generate_corpora().items():
        (Path(passages.__file__).parent / "corpora" / f"{corpus_name}.txt").write_text(corpus, "utf-8")
