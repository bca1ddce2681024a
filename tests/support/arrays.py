"""Array comparisons, and random arrays in each memory layout that the forward pass produces."""

import numpy as np

from streamglass.model.kernels.arrays import freeze_array

# Each function returns an equal array with different strides.
MEMORY_LAYOUTS = {
    "row-major": lambda x: x,
    "column-major": np.asfortranarray,
    "last two axes swapped": lambda x: x.swapaxes(-1, -2).copy().swapaxes(-1, -2),
    "stride of two": lambda x: x.repeat(2, axis=-1)[..., ::2],
    "negative stride": lambda x: x[::-1].copy()[::-1],
}


def create_array_factory(layout):
    """Return a function that creates random float32 arrays. They are read-only, so mutating an argument raises."""
    rng = np.random.default_rng(0)

    def create_array(*shape, std=1):
        values = rng.normal(size=shape, scale=std).astype(np.float32)
        return freeze_array(MEMORY_LAYOUTS[layout](values) if len(shape) > 1 else values)

    return create_array


def assert_close(actual, expected):
    """Compare within the float32 rounding error of a whole forward pass."""
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def assert_float32_close(actual, expected):
    """Assert that `actual` is float32, and equals `expected` within the rounding error of one operation."""
    assert actual.dtype == np.float32
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)
