import json

import numpy as np

from streamglass.app.core.serialization import serialize_error, serialize_metadata, serialize_result
from streamglass.model import Refusal


def test_serialize_result_accepts_strided_and_zero_dimensional_arrays():
    matrix = np.array([[0.1, 0.2], [0.3, 0.4]], np.float32)
    assert serialize_result([matrix.T, np.array(2)]) == b"[[[0.1,0.3],[0.2,0.4]],2]\n"


def test_serialize_metadata_accepts_integers_beyond_64_bits():
    assert json.loads(serialize_metadata({"steps": 10**30})) == {"steps": 10**30}


def test_serialize_error_escapes_unpaired_surrogates():
    content = serialize_error(Refusal("example", "Invalid: {text}", text="\ud800"))
    assert json.loads(content) == {"detail": "Invalid: \ud800", "code": "example", "params": {"text": "\ud800"}}
