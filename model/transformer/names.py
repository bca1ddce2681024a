"""The only parser of tensor names. A name is `{stage}.{part}`, such as `decoder.3.self_attn.q`, or `{stack}.out`."""

from .stages import Stack


def get_stage_name(tensor_name: str) -> str:
    """Return the name of the stage that computes the tensor: `{stack}.embed`, a sublayer, or `{stack}.out`."""
    stage_name, _, part = tensor_name.rpartition(".")
    return tensor_name if part == "out" else stage_name


def get_part(tensor_name: str) -> str:
    """Return the last component of `tensor_name`, such as `q`, `stream`, `out` or `logits`."""
    return tensor_name.rpartition(".")[2]


def get_stack(name: str) -> Stack:
    """Return the stack of a tensor or stage."""
    return "encoder" if name.startswith("encoder.") else "decoder"


def split_weight_name(weight_name: str) -> tuple[str, str]:
    """Split a weight's name into its module and its parameter: `decoder.3.ffn.up` and `weight`, `bias` or `gain`."""
    module_name, _, parameter = weight_name.rpartition(".")
    return module_name, parameter
