"""The static site that `streamglass build` writes, and the Python side of its Web Worker."""
