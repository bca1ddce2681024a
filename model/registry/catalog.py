"""The Hugging Face models that Streamglass offers. Each is pinned to a commit, so that share links are reproducible."""

from dataclasses import dataclass
from pathlib import Path

from ..checkpoints.loader import load_checkpoint
from ..errors import N_, NotDownloadedError
from ..model import Model
from ..transformer.config import Family
from ..transformer.input_layout import InputKind
from .cards import ModelCard

CHECKPOINT_FILENAMES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    id: str
    title: str
    repo_id: str
    revision: str
    family: Family
    parameter_count: int
    download_bytes: int
    description: str
    languages: tuple[str, ...] = ("en",)
    license: str = "Apache-2.0"
    input_kind: InputKind = "tokens"  # of the first stack
    filenames: tuple[str, ...] = CHECKPOINT_FILENAMES  # `download_bytes` is their total size

    def find_cached_directory(self) -> Path | None:
        """Return the directory in the Hugging Face cache, or None if a file is missing. No request is sent."""
        from huggingface_hub import try_to_load_from_cache  # slow to import, and the built-in models do not need it

        paths = [try_to_load_from_cache(self.repo_id, name, revision=self.revision) for name in self.filenames]
        return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None

    def load_model(self) -> Model:
        directory = self.find_cached_directory()
        if directory is None:
            raise self.build_not_downloaded_error()
        return load_checkpoint(directory, self.id)

    def build_not_downloaded_error(self) -> NotDownloadedError:
        return NotDownloadedError(
            "not_downloaded",
            "{model} is not downloaded yet. Download it from the model picker, or run: streamglass pull {model}",
            model=self.id,
        )

    @property
    def card(self) -> ModelCard:
        return ModelCard(
            id=self.id,
            title=self.title,
            family=self.family,
            parameter_count=self.parameter_count,
            load_model=self.load_model,
            description=self.description,
            languages=self.languages,
            license=self.license,
        )


CATALOG = {
    entry.id: entry
    for entry in (
        CatalogEntry(
            id="gpt2",
            title="GPT-2",
            repo_id="openai-community/gpt2",
            revision="607a30d783dfa663caf39e06633721c8d4cfcd7e",
            family="decoder",
            parameter_count=124_439_808,
            download_bytes=549_461_092,
            description=N_("Continues a text. The most studied model: many of its heads have known jobs."),
            license="MIT",
        ),
        CatalogEntry(
            id="distilgpt2",
            title="DistilGPT-2",
            repo_id="distilbert/distilgpt2",
            revision="2290a62682d06624634c1f46a6ad5be0f47f38aa",
            family="decoder",
            parameter_count=81_912_576,
            download_bytes=354_180_431,
            description=N_("GPT-2 with half the blocks: quicker, and easier to take in at a glance."),
        ),
        CatalogEntry(
            id="smollm2-135m",
            title="SmolLM2",
            repo_id="HuggingFaceTB/SmolLM2-135M",
            revision="93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
            family="decoder",
            parameter_count=134_515_008,
            download_bytes=271_165_812,
            description=N_("Continues a text and knows more facts. Built like Llama and most chat models."),
        ),
        CatalogEntry(
            id="smollm2-135m-instruct",
            title="SmolLM2 Instruct",
            repo_id="HuggingFaceTB/SmolLM2-135M-Instruct",
            revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
            family="decoder",
            parameter_count=134_515_008,
            download_bytes=271_169_733,
            description=N_("SmolLM2 trained further to chat: it replies to a message, and stops."),
            filenames=(*CHECKPOINT_FILENAMES, "tokenizer_config.json"),
        ),
        CatalogEntry(
            id="pythia-70m",
            title="Pythia 70M",
            repo_id="EleutherAI/pythia-70m",
            revision="a39f36b100fe8a5377810d56c3f4789b9c53ac42",
            family="decoder",
            parameter_count=70_426_624,
            download_bytes=168_144_525,
            description=N_("Continues a text. Made for research, with attention and the FFN side by side."),
            filenames=(*CHECKPOINT_FILENAMES, "tokenizer_config.json"),
        ),
        CatalogEntry(
            id="bert-base-uncased",
            title="BERT",
            repo_id="google-bert/bert-base-uncased",
            revision="86b5e0934494bd15c9632b12f734a8a67f723594",
            family="encoder",
            parameter_count=109_514_298,
            download_bytes=440_916_400,
            description=N_("Fills a [MASK] gap, using the words on both sides of it."),
        ),
        CatalogEntry(
            id="bert-base-multilingual-cased",
            title="BERT multilingual",
            repo_id="google-bert/bert-base-multilingual-cased",
            revision="3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
            family="encoder",
            parameter_count=177_974_523,
            download_bytes=716_253_135,
            description=N_("Fills a [MASK] gap in 104 languages, Spanish, Catalan and Chinese among them."),
            languages=("mul",),
        ),
        CatalogEntry(
            id="distilbert-sst2",
            title="DistilBERT SST-2",
            repo_id="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            revision="714eb0fa89d2f80546fda750413ed43d93601a13",
            family="encoder",
            parameter_count=66_955_010,
            download_bytes=268_064_743,
            description=N_("A classifier: says whether a text is positive or negative."),
            filenames=("config.json", "tokenizer_config.json", "vocab.txt", "model.safetensors"),
        ),
        CatalogEntry(
            id="t5-small",
            title="T5",
            repo_id="google-t5/t5-small",
            revision="df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
            family="encoder-decoder",
            parameter_count=60_506_624,
            download_bytes=243_433_615,
            description=N_("Translates English into French, German or Romanian, and summarises."),
            languages=("en", "fr", "de", "ro"),
        ),
        CatalogEntry(
            id="flan-t5-small",
            title="Flan-T5",
            repo_id="google/flan-t5-small",
            revision="0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
            family="encoder-decoder",
            parameter_count=76_961_152,
            download_bytes=310_292_513,
            description=N_("T5 trained further to follow short instructions and answer questions."),
            languages=("en", "fr", "de", "ro"),
        ),
        CatalogEntry(
            id="whisper-tiny",
            title="Whisper",
            repo_id="openai/whisper-tiny",
            revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
            family="encoder-decoder",
            parameter_count=37_760_640,
            download_bytes=154_015_541,
            description=N_("Listens to speech, and writes down the words."),
            languages=("mul",),
            filenames=(
                *CHECKPOINT_FILENAMES,
                "tokenizer_config.json",
                "generation_config.json",
                "preprocessor_config.json",
            ),
            input_kind="audio",
        ),
        CatalogEntry(
            id="vit-base",
            title="ViT",
            repo_id="google/vit-base-patch16-224",
            revision="3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
            family="encoder",
            parameter_count=86_567_656,
            download_bytes=346_363_677,
            description=N_("A vision transformer: says which of 1,000 things a picture shows."),
            languages=(),
            input_kind="image",
            filenames=("config.json", "preprocessor_config.json", "model.safetensors"),
        ),
    )
}
TEXT_MODEL_IDS = tuple(model_id for model_id, entry in CATALOG.items() if entry.input_kind == "tokens")
