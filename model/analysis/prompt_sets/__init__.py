"""Sets of clean and corrupted prompts, and the metrics that are averaged over them."""
