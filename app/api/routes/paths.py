"""The path parameter for a model's id, which may contain a slash."""

from starlette.convertors import StringConvertor, register_url_convertor

from ..declaration import MODEL_ID_REGEX


class ModelIdConvertor(StringConvertor):
    regex = MODEL_ID_REGEX


register_url_convertor("model_id", ModelIdConvertor())


def convert_model_path(path: str) -> str:
    """Return `path` as a route's path. `openapi.json` still has `path`."""
    return path.replace("/models/{id}", "/models/{id:model_id}")
