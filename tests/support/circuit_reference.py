"""Edge patching and edge scores by their definitions, in torch, on transformers' own modules and one pair at a time.

A node is `(name, head)`, a port `(name, head, input)`, and an edge `(node, port)`.
"""

from contextlib import ExitStack
from functools import partial

import torch
import transformers

EMBEDDING = ("decoder.embed", None)
# The module paths of the blocks and the final norm, and within a block, of the other modules.
GPT2_PATHS = {
    "blocks": "transformer.h",
    "final_norm": "transformer.ln_f",
    "attention_norm": "ln_1",
    "projections": {"attn.c_attn": "qkv"},
    "out": "attn.c_proj",
    "ffn_norm": "ln_2",
}
LLAMA_PATHS = {
    "blocks": "model.layers",
    "final_norm": "model.norm",
    "attention_norm": "input_layernorm",
    "projections": {f"self_attn.{part}_proj": part for part in "qkv"},
    "out": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
}
GPT_NEOX_PATHS = LLAMA_PATHS | {
    "blocks": "gpt_neox.layers",
    "final_norm": "gpt_neox.final_layer_norm",
    "projections": {"attention.query_key_value": "qkv"},
    "out": "attention.dense",
}


def convert_edge(edge):
    """Return an edge of the API as a tuple."""
    source, target = edge["source"], edge["target"]
    return (source["name"], source.get("head")), (target["name"], target.get("head"), edge["input"])


def load_without_shared_heads(directory):
    """Return an equivalent float64 model in which each head has its own copy of any shared key and value weights."""
    model = transformers.AutoModelForCausalLM.from_pretrained(directory, attn_implementation="eager")
    config, weights = model.config, model.state_dict()
    if kv_head_count := getattr(config, "num_key_value_heads", None):
        for name, weight in weights.items():
            if ".k_proj." in name or ".v_proj." in name:
                heads = weight.unflatten(0, (kv_head_count, -1))
                weights[name] = heads.repeat_interleave(config.num_attention_heads // kv_head_count, 0).flatten(0, 1)
        config.num_key_value_heads = config.num_attention_heads
        model = type(model)(config)
        model.load_state_dict(weights)
    return model.double().eval().requires_grad_(False)


class CircuitReference:
    """In GPT-NeoX, an FFN does not read its own block's attention, and the fused QKV is interleaved by head."""

    def __init__(self, directory, metric):
        self.model, self.metric = load_without_shared_heads(directory), metric
        config = self.model.config
        self.paths = {"gpt2": GPT2_PATHS, "gpt_neox": GPT_NEOX_PATHS}.get(config.model_type, LLAMA_PATHS)
        self.is_parallel = getattr(config, "use_parallel_residual", False)
        self.head_count = config.num_attention_heads

    def measure_circuit(self, pair, is_kept):
        """Return the metric of the clean text, where each edge that fails `is_kept` has the corrupted run's output."""
        corrupted = self._run(pair, fraction=0)
        return self._run(pair, 1, lambda node, port: None if is_kept((node, port)) else corrupted.outputs[node]).metric

    def score_edges(self, pair, fractions):
        clean, corrupted, scores = self._run(pair, fraction=1), self._run(pair, fraction=0), {}
        for fraction in fractions:
            run = self._run(pair, fraction)
            gradients = torch.autograd.grad(run.metric_tensor, list(run.probes.values()))
            for port, gradient in zip(run.probes, gradients, strict=True):
                for node in run.upstream_nodes[port]:
                    score = ((clean.outputs[node] - corrupted.outputs[node]) * gradient).sum().item()
                    scores[node, port] = scores.get((node, port), 0) + score / len(fractions)
        return scores

    def _run(self, pair, fraction, find_replacement=lambda node, port: None):
        """Run the embeddings at `fraction` of the way from the corrupted text to the clean one."""
        clean, corrupted = self.model.get_input_embeddings()(torch.tensor([pair.clean_ids, pair.corrupted_ids]))
        run = ReferenceRun(self.head_count, find_replacement)
        with ExitStack() as handles:
            for handle in self._register_hooks(run):
                handles.enter_context(handle)
            logits = self.model(inputs_embeds=torch.lerp(corrupted, clean, fraction)[None]).logits[0, -1]
        positive, negative = list(pair.positive), list(pair.negative)
        if self.metric == "logit_difference":
            run.metric_tensor = logits[positive].mean() - (logits[negative].mean() if negative else 0)
        else:
            run.metric_tensor = logits.softmax(-1)[positive].sum() - logits.softmax(-1)[negative].sum()
        run.metric = run.metric_tensor.item()
        return run

    def _register_hooks(self, run):
        paths, blocks = self.paths, self.model.get_submodule(self.paths["blocks"])
        first_norm = blocks[0].get_submodule(paths["attention_norm"])
        yield first_norm.register_forward_pre_hook(lambda _, inputs: run.outputs.update({EMBEDDING: inputs[0]}))
        for index, block in enumerate(blocks):
            attention, ffn = f"decoder.{index}.self_attn", f"decoder.{index}.ffn"
            norm = block.get_submodule(paths["attention_norm"])
            for path, parts in paths["projections"].items():
                ports = [(attention, head, part) for part in parts for head in range(self.head_count)]
                if paths is GPT_NEOX_PATHS:
                    ports.sort(key=lambda port: port[1])
                yield block.get_submodule(path).register_forward_hook(partial(run.project, ports, norm))
            yield block.get_submodule(paths["out"]).register_forward_hook(partial(run.record_heads, attention))
            read_ffn_port = partial(run.replace_input, (ffn, None, None), attention if self.is_parallel else None)
            yield block.get_submodule(paths["ffn_norm"]).register_forward_pre_hook(read_ffn_port)
            yield block.mlp.register_forward_hook(partial(run.record_ffn, ffn))
        read_logits_port = partial(run.replace_input, ("logits", None, None), None)
        yield self.model.get_submodule(paths["final_norm"]).register_forward_pre_hook(read_logits_port)


class ReferenceRun:
    """The hooks of one run. Each input is rebuilt as a sum of outputs, so the model's own residual stream is unused."""

    def __init__(self, head_count, find_replacement):
        self.head_count, self.find_replacement = head_count, find_replacement
        self.outputs, self.biases = {}, {}  # by node, and by attention sublayer
        self.probes, self.upstream_nodes = {}, {}  # by port. A probe is a zero tensor that receives the gradient

    def read_port(self, port, excluded_name=None):
        self.upstream_nodes[port] = [node for node in self.outputs if node[0] != excluded_name]
        stream = self.probes[port] = torch.zeros_like(self.outputs[EMBEDDING], requires_grad=True)
        for node in self.upstream_nodes[port]:
            replacement = self.find_replacement(node, port)
            stream = stream + (self.outputs[node] if replacement is None else replacement)
        return stream + sum(bias for name, bias in self.biases.items() if name != excluded_name)

    def replace_input(self, port, excluded_name, module, inputs):
        return (self.read_port(port, excluded_name),)

    def project(self, ports, norm, module, inputs, output):
        """`ports` are in the order of the module's output columns."""
        projections = [module.forward(norm.forward(self.read_port(port))) for port in ports]
        return torch.cat([value.chunk(len(ports), -1)[index] for index, value in enumerate(projections)], -1)

    def record_heads(self, name, module, inputs, output):
        [z] = inputs
        self.biases[name] = module.forward(torch.zeros_like(z))
        for head, mask in enumerate(torch.eye(self.head_count).repeat_interleave(z.shape[-1] // self.head_count, 1)):
            self.outputs[name, head] = module.forward(z * mask) - self.biases[name]

    def record_ffn(self, name, module, inputs, output):
        self.outputs[name, None] = output
