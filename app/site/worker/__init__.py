"""The code that runs in a site's Web Worker, under Pyodide. The build uses `services` too."""
