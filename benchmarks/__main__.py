"""python -m benchmarks [NAME...]"""

import argparse
import importlib

from streamglass.model.kernels.allocator import configure_allocator

from .reporting import describe_hardware

MODULE_NAMES = {  # by command-line name
    "serving": "serving",
    "launch": "launch",
    "page": "page",
    "notebook": "notebook",
    "site": "site",
    "calls": "endpoints",
    "recording": "recording",
    "catalogue": "catalog",
    "media": "media",
    "analysis": "analysis",
    "circuit": "circuit",
    "editing": "editing",
}


def main() -> None:
    choices = ", ".join(MODULE_NAMES)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print benchmarks as Markdown tables.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {choices}; default: all")
    names = parser.parse_args().names or list(MODULE_NAMES)
    if unknown_names := [name for name in names if name not in MODULE_NAMES]:
        parser.error(f"unknown benchmark {unknown_names[0]}; choose from {choices}")
    configure_allocator()  # process-wide, so it also applies to the in-process peers
    print(describe_hardware())
    for name in names:
        module = importlib.import_module(f"benchmarks.{MODULE_NAMES[name]}")
        print(f"\n### {name}\n\n{module.__doc__}\n", flush=True)
        module.main()


if __name__ == "__main__":
    main()
