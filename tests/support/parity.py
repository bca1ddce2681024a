"""Parity with transformers: the same experiment there, recorded with torch hooks under Streamglass's tensor names."""

import json
from contextlib import ExitStack, nullcontext
from functools import partial

import numpy as np
import pytest
import torch
import transformers
from torch.overrides import TorchFunctionMode

from streamglass.model.experiments.references import REFERENCE_TEXTS
from tests.support.random_checkpoints import ENCODER_TYPES

TOLERANCE = 1e-4
# One float32 pass is a single random sample of the rounding error, so the reference is sampled several times.
SUMMATION_ORDER_COUNT = 8
MAX_ERROR_RATIO = 2

MODEL_CLASS_NAMES = dict.fromkeys(ENCODER_TYPES, "AutoModelForMaskedLM") | {"t5": "AutoModelForSeq2SeqLM"}
# By sublayer kind: a path prefix, then the paths of the attention module, the output projection, and the module whose
# output is the stream. If that path ends in "<", the stream is the module's input. If it is None, no module has it.
LLAMA_MODULE_PATHS = {
    "decoder.self_attn": ("model.layers.{}", ".self_attn", ".self_attn.o_proj", ".post_attention_layernorm<"),
    "decoder.ffn": ("model.layers.{}", None, ".mlp.down_proj", ""),
}
BERT_MODULE_PATHS = {
    "encoder.self_attn": ("encoder.layer.{}.attention", ".self", ".output.dense", ".output"),
    "encoder.ffn": ("encoder.layer.{}", None, ".output.dense", ".output"),
}
MODULE_PATHS = {  # an encoder's start at its base model, which has the same modules under any output head
    "gpt2": {
        "decoder.self_attn": ("transformer.h.{}", ".attn", ".attn.c_proj", ".ln_2<"),
        "decoder.ffn": ("transformer.h.{}", None, ".mlp.c_proj", ""),
    },
    "gpt_neox": {
        "decoder.self_attn": ("gpt_neox.layers.{}", ".attention", ".attention.dense", None),
        "decoder.ffn": ("gpt_neox.layers.{}", None, ".mlp.dense_4h_to_h", ""),
    },
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), LLAMA_MODULE_PATHS),
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), BERT_MODULE_PATHS),
    "distilbert": {
        "encoder.self_attn": ("transformer.layer.{}", ".attention", ".attention.out_lin", ".sa_layer_norm"),
        "encoder.ffn": ("transformer.layer.{}", None, ".ffn.lin2", ".output_layer_norm"),
    },
    "whisper": {
        "encoder.self_attn": ("model.encoder.layers.{}", ".self_attn", ".self_attn.out_proj", ".final_layer_norm<"),
        "encoder.ffn": ("model.encoder.layers.{}", None, ".fc2", ""),
        "decoder.self_attn": (
            "model.decoder.layers.{}",
            ".self_attn",
            ".self_attn.out_proj",
            ".encoder_attn_layer_norm<",
        ),
        "decoder.cross_attn": (
            "model.decoder.layers.{}",
            ".encoder_attn",
            ".encoder_attn.out_proj",
            ".final_layer_norm<",
        ),
        "decoder.ffn": ("model.decoder.layers.{}", None, ".fc2", ""),
    },
    "vit": {
        "encoder.self_attn": ("layers.{}", ".attention", ".attention.o_proj", ".layernorm_after<"),
        "encoder.ffn": ("layers.{}", None, ".mlp.fc2", ""),
    },
    "t5": {
        "encoder.self_attn": ("encoder.block.{}.layer.0", ".SelfAttention", ".SelfAttention.o", ""),
        "encoder.ffn": ("encoder.block.{}.layer.1", None, ".DenseReluDense.wo", ""),
        "decoder.self_attn": ("decoder.block.{}.layer.0", ".SelfAttention", ".SelfAttention.o", ""),
        "decoder.cross_attn": ("decoder.block.{}.layer.1", ".EncDecAttention", ".EncDecAttention.o", ""),
        "decoder.ffn": ("decoder.block.{}.layer.2", None, ".DenseReluDense.wo", ""),
    },
}


class ReferenceModel:
    """The checkpoint in `directory`, loaded by transformers."""

    def __init__(self, directory, dtype=torch.float32, class_name=None):
        """`class_name` defaults to the class that predicts tokens, or to an encoder's declared one with labels."""
        self.directory = directory
        settings = json.loads((directory / "config.json").read_bytes())
        self.model_type, [declared_name] = settings["model_type"], settings.get("architectures") or [""]
        has_labels = declared_name.endswith(("Classification", "QuestionAnswering"))
        default_name = declared_name if has_labels else MODEL_CLASS_NAMES.get(self.model_type, "AutoModelForCausalLM")
        self.class_name = class_name or default_name
        model_class = getattr(transformers, self.class_name)
        self.model = model_class.from_pretrained(directory, dtype=dtype, attn_implementation="eager")

    @torch.inference_mode()
    def compute_tensors(self, run):
        """Return the tensors that transformers computes from the token ids, zero ablations and masks of `run`."""
        tensors = {}
        ids = [torch.tensor([stack_ids]) for stack_ids in run.token_ids.values()]
        with self._register_hooks(run, tensors):
            inputs = dict(zip(("input_ids", "decoder_input_ids"), ids, strict=False))
            if self.model_type == "bert" and self.model.config.type_vocab_size > 1:
                inputs["token_type_ids"] = self._encode_token_types(run)
            tensors |= self._read_output(self.model(**inputs, use_cache=False))
        return {name: value[0].numpy() for name, value in tensors.items()}

    @torch.inference_mode()
    def generate_greedily(self, run, max_tokens):
        """Return the ids of the new tokens. A mask override invalidates transformers' KV cache, so it disables it."""
        ids = torch.tensor([next(iter(run.token_ids.values()))])
        options = {"do_sample": False, "max_new_tokens": max_tokens, "use_cache": not run.experiment.masks}
        with self._register_hooks(run, {}):
            output_ids = self.model.generate(ids, attention_mask=torch.ones_like(ids), **options)
        return output_ids[0, run.token_counts["decoder"] :].tolist()

    def _read_output(self, output):
        """Return the probabilities as transformers' pipelines and losses define them, or else the last hidden state."""
        if "start_logits" in output:
            return {"probs": torch.stack([output.start_logits.softmax(-1), output.end_logits.softmax(-1)], -1)}
        if "logits" not in output:
            return {"encoder.out": output.last_hidden_state}
        if output.logits.ndim == 3:
            return {"probs": output.logits.softmax(-1)}
        config, logits = self.model.config, output.logits[:, None]
        is_multi_label = config.problem_type == "multi_label_classification" or config.num_labels == 1
        return {"probs": logits.sigmoid() if is_multi_label else logits.softmax(-1)}

    def _encode_token_types(self, run):
        """Return the token types that transformers gives the text of `run`, as a pair if it has a `[SEP]`."""
        first_text, separator, second_text = run.experiment.text.partition("[SEP]")
        if not separator:
            return None
        encoding = transformers.AutoTokenizer.from_pretrained(self.directory)(first_text, second_text)
        assert encoding["input_ids"] == run.token_ids["encoder"]
        return torch.tensor([encoding["token_type_ids"]])

    def _register_hooks(self, run, tensors):
        """Register hooks that apply the interventions of `run` and record into `tensors`. Exiting removes them."""
        handles = ExitStack()
        for sublayer in run.config.sublayers.values():
            for handle in self._register_sublayer_hooks(run, sublayer, tensors):
                handles.enter_context(handle)
        return handles

    def _register_sublayer_hooks(self, run, sublayer, tensors):
        paths = MODULE_PATHS[self.model_type][f"{sublayer.stack}.{sublayer.kind}"]
        prefix, attention_path, projection_path, stream_path = paths

        def get_module(path):
            root = self.model.base_model if run.config.family == "encoder" else self.model
            return root.get_submodule(prefix.format(sublayer.block) + path.rstrip("<"))

        def register_recorder(part, path, select_tensor):
            def record_tensor(module, inputs, output):
                tensors[f"{sublayer.name}.{part}"] = select_tensor(inputs, output)

            return get_module(path).register_forward_hook(record_tensor)

        for ablation in run.experiment.ablations:
            if ablation.station == sublayer.name:
                yield _register_zero_ablation(get_module(projection_path), ablation.head, run.config.head_width)
        if sublayer.kind == "self_attn" and (mask_type := run.experiment.masks.get(sublayer.block_name)):
            hook = partial(_override_mask, mask_type, "mask" if self.model_type == "t5" else "attention_mask")
            yield get_module(attention_path).register_forward_pre_hook(hook, with_kwargs=True)
        if attention_path:
            yield register_recorder("pattern", attention_path, lambda _, output: output[-1])
        else:
            yield register_recorder("act", projection_path, _select_input)
        yield register_recorder("write", projection_path, _select_output)
        if stream_path is not None:
            select_stream = _select_input if stream_path.endswith("<") else _select_output
            yield register_recorder("stream", stream_path, select_stream)


def build_model_params(model_ids):
    """Return `model_ids` as pytest parameters. All except GPT-2 have the `parity` mark."""
    return [pytest.param(model_id, marks=[] if model_id == "gpt2" else [pytest.mark.parity]) for model_id in model_ids]


class PermutedSummation(TorchFunctionMode):
    """Permute the summed axis of every `linear`. The exact result is unchanged, and float32 rounds differently."""

    def __init__(self, seed):
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.nn.functional.linear:
            inputs, weight, *bias = args
            order = torch.randperm(weight.shape[1], generator=self.generator)
            args = (inputs[..., order], weight[:, order], *bias)
        return function(*args, **kwargs or {})


def compute_max_errors(actual_tensors, expected_tensors):
    """Return the largest error per tensor part, relative to max(1, the largest magnitude in the expected row)."""
    errors = {}
    for name, expected in expected_tensors.items():
        assert actual_tensors[name].shape == expected.shape, name
        scale = np.maximum(np.abs(expected).max(axis=-1, keepdims=True), 1)
        part = name.rpartition(".")[2]
        errors[part] = float(np.max(np.abs(actual_tensors[name] - expected) / scale, initial=errors.get(part, 0)))
    return errors


def measure_reference_errors(run, reference, float64_tensors):
    """Return transformers' own largest float32 error per tensor part, over `SUMMATION_ORDER_COUNT` orders."""
    samples = []
    for seed in range(SUMMATION_ORDER_COUNT):
        with PermutedSummation(seed) if seed else nullcontext():
            samples.append(compute_max_errors(reference.compute_tensors(run), float64_tensors))
    return {part: max(sample[part] for sample in samples) for part in samples[0]}


def assert_matches_reference(run, reference):
    """Assert that `run` matches `reference`, and return the errors against its float32 tensors.

    An intermediate tensor whose error exceeds `TOLERANCE` is compared with float64 instead, and its error is bounded
    by transformers' own float32 error.
    """
    errors = compute_max_errors(run, reference.compute_tensors(run))
    output_part = "probs" if run.config.output_head else "out"
    assert errors.keys() == {"stream", "write", "pattern", "act", output_part}
    assert errors[output_part] < TOLERANCE, errors
    if parts := [part for part, error in errors.items() if not error < TOLERANCE]:
        float64_tensors = type(reference)(reference.directory, torch.float64, reference.class_name).compute_tensors(run)
        run_errors = compute_max_errors(run, float64_tensors)
        reference_errors = measure_reference_errors(run, reference, float64_tensors)
        for part in parts:
            assert run_errors[part] <= MAX_ERROR_RATIO * reference_errors[part], (run_errors, reference_errors)
    return errors


def run_with_token_count(model, token_count, **fields):
    """Return a run with `token_count` tokens per stack, or the minimum that the start and end tokens allow."""
    vocabulary = model.vocabulary
    ids = vocabulary.encode(" ".join([text for text, _ in REFERENCE_TEXTS] * 3), add_special_tokens=False)
    special_token_count = len(vocabulary.encode("a")) - len(vocabulary.encode("a", add_special_tokens=False))
    text = vocabulary.decode(ids[: max(token_count - special_token_count, 1)]).strip() or "a"
    if model.config.family == "encoder-decoder":
        fields["continuation"] = ids[40 : 39 + token_count]
    return model.run(text, **fields)


def build_head_ablations(config):
    """Return an ablation of one head in each attention sublayer of each stack's first and last block."""
    names = [
        name
        for name, sublayer in config.sublayers.items()
        if sublayer.is_attention and sublayer.block in (0, config.count_blocks(sublayer.stack) - 1)
    ]
    return [{"station": name, "head": (1 + index) % config.heads} for index, name in enumerate(names)]


def build_mask_overrides(config):
    """Return overrides that give block 1 of each stack the opposite of its default mask."""
    return {f"{stack}.1": "none" if stack == "decoder" else "causal" for stack in config.stacks}


# Each value maps a config to the `Experiment` fields of one test case.
INTERVENTION_BUILDERS = {
    "baseline": lambda config: {},
    "head ablations": lambda config: {"ablations": build_head_ablations(config)},
    "mask overrides": lambda config: {"masks": build_mask_overrides(config)},
}


def _select_input(inputs, output):
    return inputs[0]


def _select_output(inputs, output):
    return output[0] if isinstance(output, tuple) else output


def _register_zero_ablation(projection, head, head_width):
    if head is None:
        return projection.register_forward_hook(lambda _, inputs, output: output * 0)
    columns = torch.arange(head * head_width, (head + 1) * head_width)
    return projection.register_forward_pre_hook(lambda _, inputs: inputs[0].index_fill(-1, columns, 0))


def _override_mask(mask_type, keyword, module, args, kwargs):
    token_count = (args[0] if args else kwargs["hidden_states"]).shape[1]
    causal_mask = torch.full((1, 1, token_count, token_count), -torch.inf).triu(1)
    mask = causal_mask if mask_type == "causal" else torch.zeros_like(causal_mask)
    return args[:1], kwargs | {keyword: mask}  # ViT passes its mask as the second argument
