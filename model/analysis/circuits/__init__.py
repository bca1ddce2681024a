"""Circuit discovery by edge attribution patching with integrated gradients, and exact tests of edges."""
