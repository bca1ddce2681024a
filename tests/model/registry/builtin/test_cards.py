import subprocess
import sys

from streamglass.model.registry.builtin import list_builtin_cards
from streamglass.model.registry.builtin.pretrained import get_checkpoint_directory, list_pretrained_cards


def test_builtin_cards_start_with_default_model():
    assert [card.id for card in list_builtin_cards()] == [
        "tiny-gpt",
        "tiny-chat",
        "tiny-translator",
        "tiny-bert",
        "lesson",
    ]


def test_pretrained_checkpoints_total_less_than_8_mb():
    paths = [path for card in list_pretrained_cards() for path in get_checkpoint_directory(card.id).iterdir()]
    assert sum(path.stat().st_size for path in paths) < 8_000_000


def test_listing_builtin_cards_does_not_import_recipes():
    code = "import sys, streamglass.model.registry.builtin as b; b.list_builtin_cards(); print(*sys.modules)"
    module_names = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "builtin.pretrained" in module_names
    assert "model.recipes" not in module_names
