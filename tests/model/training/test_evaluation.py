from streamglass.model.training.corpus import build_corpus
from streamglass.model.training.evaluation import build_evaluation_set
from streamglass.model.training.samples import generate_sample_text


def test_subsampled_evaluation_set_spans_range_without_duplicates():
    corpus = build_corpus(generate_sample_text("zh").text[:20_000])
    positions = build_evaluation_set(corpus, 18_000, 20_000, context_length=64, max_characters=512).positions
    assert 480 < len(set(positions)) == len(positions) <= 512
    assert (positions.min(), positions.max()) == (18_000, 19_999)
