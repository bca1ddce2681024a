"""The reference texts, and the mean activations over them that mean ablation substitutes.

The texts are fixed so that a share link is reproducible: editing one changes every stored result.
A mean over the experiment's own text would leak its later tokens into its earlier positions.
"""

from collections.abc import Sequence

import numpy as np

from ..kernels.arrays import Array, Weights
from ..media.files import list_samples
from ..tokenization.vocabulary import Vocabulary
from ..transformer.activation_cache import match_parts, run_with_cache
from ..transformer.config import Config
from ..transformer.input_layout import MediaKind
from ..transformer.inputs import add_batch_axis, build_inputs, pad_sequences
from ..transformer.names import get_stack
from ..transformer.stages import Stack
from .encoding import MAX_TEXT_BYTES, encode_experiment
from .schemas import Experiment

REFERENCE_SAMPLE_COUNT = 3

ReferenceText = tuple[str, str | None]  # a text, and its target for an encoder-decoder

REFERENCE_TEXTS: tuple[ReferenceText, ...] = (
    ("The train left the station ten minutes late.", "Le train a quitté la gare avec dix minutes de retard."),
    ("She put the letter back in the drawer.", "Elle a remis la lettre dans le tiroir."),
    ("Water boils sooner on a high mountain.", "L'eau bout plus tôt sur une haute montagne."),
    ("Why did nobody answer the phone yesterday?", "Pourquoi personne n'a répondu au téléphone hier ?"),
    ("Our team lost the match by two points.", "Notre équipe a perdu le match de deux points."),
    ("Add the flour slowly and stir until smooth.", "Ajoutez lentement la farine et mélangez bien."),
    ("The council voted to repair the old bridge.", "Le conseil a voté la réparation du vieux pont."),
    ("I have never seen so many birds in one tree.", "Ich habe noch nie so viele Vögel in einem Baum gesehen."),
    ("Prices rose by 3 percent in the first quarter.", "Die Preise stiegen im ersten Quartal um 3 Prozent."),
    ('He said, "Wait here until the rain stops."', 'Er sagte: "Warte hier, bis der Regen aufhört."'),
    ("The function returns an empty list on failure.", "Die Funktion gibt bei einem Fehler eine leere Liste zurück."),
    ("Their grandmother was born in a small village.", "Ihre Großmutter wurde in einem kleinen Dorf geboren."),
    ("Please close the window before you leave.", "Bitte schließen Sie das Fenster, bevor Sie gehen."),
    ("A week has seven days, and a year has twelve months.", "Eine Woche hat sieben Tage, ein Jahr zwölf Monate."),
    ("The doctor told him to rest for a few days.", "The doctor advised some rest."),
    ("We walked along the river and talked about music.", "They talked during a walk."),
    ("If the light is red, the machine is not ready.", "A red light means wait."),
    ("Anna thanked Peter because he had found her keys.", "Peter found the keys."),
    ("It was the best film that they had watched all summer.", "They liked the film."),
    ("Most children learn to read between five and seven.", "Children read by the age of seven."),
)


def compute_reference_means(
    config: Config, weights: Weights, vocabulary: Vocabulary, references: Sequence[ReferenceText]
) -> dict[str, Array]:
    """Return the baseline mean of every `z`, [H, d_head], and `write`, [d], over `references`.

    Position 0 is excluded, because in many models its stream has a far larger norm than any other.
    """
    if config.media:
        return _compute_sample_means(config, weights, vocabulary, config.media.kind)
    has_target = config.family == "encoder-decoder"
    experiments = [
        Experiment(model="", text=text, target=target if has_target else None) for text, target in references
    ]
    encoded = [encode_experiment(experiment, config, vocabulary, MAX_TEXT_BYTES) for experiment in experiments]

    ids: dict[Stack, Array] = {}
    attention_mask: dict[Stack, Array] = {}
    token_weights: dict[Stack, Array] = {}
    for stack in config.stacks:
        ids[stack], attention_mask[stack] = pad_sequences([text[stack][: config.max_tokens] for text in encoded])
        is_included = attention_mask[stack] & (np.arange(ids[stack].shape[1]) > 0)
        token_weights[stack] = (is_included / max(int(is_included.sum()), 1)).astype(np.float32)

    def average_tokens(name: str, value: Array) -> Array:
        return np.einsum("bt,b...td->...d", token_weights[get_stack(name)], value)

    inputs = build_inputs(config, ids, attention_mask=attention_mask)
    _, means = run_with_cache(
        config, weights, inputs, name_filter=match_parts("z", "write"), reduce_tensor=average_tokens
    )
    return means


def _compute_sample_means(
    config: Config, weights: Weights, vocabulary: Vocabulary, kind: MediaKind
) -> dict[str, Array]:
    """Average over every position of the first bundled samples. They run one at a time, which bounds the memory."""
    sample_means = []
    for sample in list_samples(kind)[:REFERENCE_SAMPLE_COUNT]:
        target = sample.transcript if "decoder" in config.stacks else None
        experiment = Experiment(model="", text="", media=sample.name, target=target)
        inputs = build_inputs(
            config, add_batch_axis(encode_experiment(experiment, config, vocabulary, config.max_tokens))
        )
        _, means = run_with_cache(
            config,
            weights,
            inputs,
            name_filter=match_parts("z", "write"),
            reduce_tensor=lambda _, x: x[0].mean(axis=-2),
        )
        sample_means.append(means)
    return {name: np.mean([means[name] for means in sample_means], axis=0) for name in sample_means[0]}
