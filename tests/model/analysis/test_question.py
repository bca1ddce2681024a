import pytest

from streamglass.model import Refusal, load
from streamglass.model.analysis import Question


def test_question_rejects_out_of_vocabulary_token():
    run = load("tiny-bert").run("the louvre is in [MASK].")
    with pytest.raises(Refusal, match="“Oslo” encodes to this model's unknown token"):
        Question.of(run, "Oslo")
