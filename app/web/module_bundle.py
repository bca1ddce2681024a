"""Rewriting a module so that it can load from a blob URL.

Such a URL has no directory, so each relative specifier becomes `streamglass:{name}`, which an import map resolves.
"""

import posixpath
import re
from collections.abc import Container

SPECIFIER_PREFIX = "streamglass:"
RELATIVE_SPECIFIER_PATTERN = re.compile(r'"(\.\.?/[^"\s]+)"')
RELATIVE_URL_PATTERN = re.compile(rf'new URL\(("{SPECIFIER_PREFIX}[^"]+"), import\.meta\.url\)')


def rewrite_specifiers(name: str, source: str, file_names: Container[str]) -> str:
    """Replace each string literal in the module `name` that is a relative path to one of `file_names`.

    Names are relative to static/. Any `import.meta.url` that remains is not the base of such a path.
    """

    def resolve_specifier(match: re.Match[str]) -> str:
        target_name = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
        return f'"{SPECIFIER_PREFIX}{target_name}"' if target_name in file_names else match[0]

    source = RELATIVE_SPECIFIER_PATTERN.sub(resolve_specifier, source)
    return RELATIVE_URL_PATTERN.sub(r"new URL(import.meta.resolve(\1))", source)
