import pytest

from tests.support.arrays import MEMORY_LAYOUTS, create_array_factory


@pytest.fixture(params=MEMORY_LAYOUTS)
def array_factory(request):
    return create_array_factory(request.param)
