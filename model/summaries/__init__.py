"""What a model, a run or a result prints: plain text in a terminal, and HTML in a notebook."""
