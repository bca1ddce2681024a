"""Benchmarks. Each is a module whose `main()` prints a Markdown table; `python -m benchmarks` runs them."""
