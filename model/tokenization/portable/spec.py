"""Building a pipeline's components from their JSON in tokenizer.json."""

from typing import Any


class UnsupportedTokenizerError(Exception):
    def __init__(self, feature: str) -> None:
        super().__init__(
            f"Its tokenizer uses {feature}, which a static site cannot reproduce exactly. "
            "Remove the model from the directory, and use it with: streamglass serve --models DIR"
        )


def build_component(base_class: type[Any], spec: dict[str, Any] | None) -> Any:
    """Return the subclass of `base_class` that `spec["type"]` names, with the other keys as its arguments."""
    if spec is None:
        return None
    arguments = dict(spec)
    type_name = arguments.pop("type")
    classes = {subclass.__name__: subclass for subclass in base_class.__subclasses__()}
    if type_name not in classes:
        raise UnsupportedTokenizerError(f"the {base_class.__name__} {type_name}")
    if type_name == "Sequence":
        [step_specs] = arguments.values()
        return classes[type_name]([build_component(base_class, step_spec) for step_spec in step_specs])
    try:
        return classes[type_name](**arguments)
    except TypeError as error:
        raise UnsupportedTokenizerError(f"an unknown option of {type_name} ({error})") from None
