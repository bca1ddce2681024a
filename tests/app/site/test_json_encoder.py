import json

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays, from_dtype
from hypothesis.strategies import sampled_from

from streamglass.app.core import serialization
from streamglass.app.site.worker import json_encoder

DTYPES = sampled_from([np.float32, np.float64, np.int64, np.uint8, np.bool])


@given(arrays(DTYPES, array_shapes(min_dims=0, min_side=0)), from_dtype(np.dtype(np.float32)))
def test_output_equals_orjson(array, scalar):
    value = {"array": array.T, "values": (scalar, "é\n", None, float("inf"))}
    content = json_encoder.dumps(value, serialization._convert_array, json_encoder.OPT_APPEND_NEWLINE)
    assert content.count(b"\n") == 1
    assert json.loads(content) == json.loads(serialization.serialize_result(value))
