"""Saliency and steering with forward hooks on a model of transformers. None of it calls the engine."""

import numpy as np

# By `model_type`: the module that outputs the residual stream after the FFN of block {} of the first stack.
BLOCK_PATHS = {
    "gpt2": "transformer.h.{}",
    "llama": "model.layers.{}",
    "bert": "bert.encoder.layer.{}",
    "t5": "encoder.block.{}",
}


class EmbeddingReference:
    """`token_ids` maps each stack to its ids."""

    def __init__(self, directory):
        import torch  # slow to import
        import transformers

        self.torch = torch
        config = transformers.AutoConfig.from_pretrained(directory)
        model_class = getattr(transformers, config.architectures[0])
        self.model = model_class.from_pretrained(directory, attn_implementation="eager").eval().requires_grad_(False)

    def embed_tokens(self, token_ids):
        """Return the token embeddings of all stacks, [T, d]."""
        ids = [token_id for stack_ids in token_ids.values() for token_id in stack_ids]
        return self.model.get_input_embeddings().weight[ids]

    def compute_logits(self, token_ids, embeddings):
        """`embeddings` is a batch of results of `embed_tokens`."""
        parts = embeddings.split([len(ids) for ids in token_ids.values()], dim=1)
        return self.model(**dict(zip(("inputs_embeds", "decoder_inputs_embeds"), parts, strict=False))).logits

    def compute_metrics(self, token_ids, embeddings, question):
        logits = self.compute_logits(token_ids, embeddings)[:, question.position]
        return logits[:, question.token] - logits[:, question.versus]

    def occlude_spans(self, token_ids, question, spans):
        """Return the metric, and its decrease with each of `spans`, which index all stacks' tokens, zeroed."""
        embeddings = self.embed_tokens(token_ids).repeat(1 + len(spans), 1, 1)
        for row, (start, stop) in enumerate(spans, 1):
            embeddings[row, start:stop] = 0
        metrics = self.compute_metrics(token_ids, embeddings, question).numpy()
        return metrics[0], metrics[0] - metrics[1:]

    def integrate_gradients(self, token_ids, question, step_count, power):
        """Use the midpoint rule in u, where the scale is u ** `power`, which concentrates the steps near 0."""
        torch, embeddings = self.torch, self.embed_tokens(token_ids)
        scores = np.zeros(len(embeddings))
        for u in ((torch.arange(step_count) + 0.5) / step_count).split(64):
            batch = (u[:, None, None] ** power * embeddings).requires_grad_()
            self.compute_metrics(token_ids, batch, question).sum().backward()
            scores += (power * u ** (power - 1) / step_count @ (batch.grad * embeddings).sum(-1)).numpy()
        return scores

    def add_steering(self, block, positive_ids, negative_ids, scale):
        """Steer all later passes. Return the handle that removes the hook."""
        module = self.model.get_submodule(BLOCK_PATHS[self.model.config.model_type].format(block))

        def get_stream(output):
            return output[0] if isinstance(output, tuple) else output

        def compute_mean_row(texts):
            rows = []
            with module.register_forward_hook(lambda _module, _inputs, output: rows.append(get_stream(output)[0, -1])):
                for token_ids in texts:
                    self.compute_logits(token_ids, self.embed_tokens(token_ids)[None])
            return self.torch.stack(rows).mean(0)

        vector = scale * (compute_mean_row(positive_ids) - compute_mean_row(negative_ids))

        def add_vector(_module, _inputs, output):
            return (output[0] + vector, *output[1:]) if isinstance(output, tuple) else output + vector

        return module.register_forward_hook(add_vector)
