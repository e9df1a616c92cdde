"""Tells whether any code or data could name a template, without running it.

A name need not stand in a call of `template`: it may be a parameter's default or a value in Hiera, and may be built by
interpolation. So every word of the code and data that looks like a path counts, and each interpolation in it stands
for any text. When in doubt, a template is named.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Final

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout

TEMPLATE_ENDINGS: Final = (".epp", ".erb")
_CODE_ENDINGS: Final = (".pp", ".rb", ".py", ".yaml", ".yml", ".eyaml", ".json", ".conf", *TEMPLATE_ENDINGS)
_UNUSED_FOLDERS: Final = ("spec/", "examples/", "tests/")
_INTERPOLATION: Final = r"[$%#]\{[^{}\n]*\}|\$(?:::)?\w+(?:::\w+)*|%s"
_WORD: Final = re.compile(rf"(?:{_INTERPOLATION}|[\w./@+:-])+")
_MODULE_NAME: Final = re.compile(r"\$module_name\b|\$\{\s*\$?module_name\s*\}")
_COMMENT_LINE: Final = re.compile(r"^[ \t]*#(?!\{).*", re.MULTILINE)


class TemplateNames:
    """The words of an environment's code and data. It reads them when first asked."""

    def __init__(self, inputs: Inputs, layout: Layout) -> None:
        self._inputs = inputs
        self._layout = layout

    def is_named(self, module: str, name: str) -> bool:
        """`name` is the template's path below the module's `templates`."""
        return any(self._could_name(word, module, name) for word in self._paths)

    def _could_name(self, word: str, module: str, name: str) -> bool:
        whole = f"{module}/{name}"
        if "*" not in word:
            # The end of a name is enough, since code may join it to the rest.
            return f"/{whole}".endswith("/" + word.lstrip("/")) or word.endswith(f"/{module}/templates/{name}")
        if word.endswith(TEMPLATE_ENDINGS) and not word.rpartition(".")[0].strip("*/."):
            # Such a word fits every template, so the stem must come from somewhere.
            return fnmatchcase(whole, word) and _stem(name) in self._stems
        if "/templates/" in word:
            folder, _, rest = word.rpartition("/templates/")
            if fnmatchcase(module, folder.rpartition("/")[2]) and fnmatchcase(name, rest):
                return True
        if word.startswith(f"{module}/") or word.endswith(TEMPLATE_ENDINGS):
            return fnmatchcase(f"/{whole}", f"*/{word}")
        return False

    @cached_property
    def _words(self) -> set[str]:
        """Each interpolation is a `*`."""
        words = set()
        for path, module in self._files():
            text = _COMMENT_LINE.sub("", (self._inputs.file(path) or b"").decode(errors="replace"))
            if module and path.endswith(".pp"):
                text = _MODULE_NAME.sub(module, text)
            words.update(_WORD.findall(text))
        return {re.sub(f"(?:{_INTERPOLATION})+", "*", word) for word in words}

    @cached_property
    def _paths(self) -> list[str]:
        return [word for word in self._words if "/" in word or word.endswith(TEMPLATE_ENDINGS)]

    @cached_property
    def _stems(self) -> set[str]:
        return set(map(_stem, self._words))

    def _files(self) -> Iterator[tuple[str, str | None]]:
        """Each file that may hold a name, with its module."""
        for module in self._layout.module_names():
            yield from ((path, module) for path in self._code_under(str(self._layout.module(module))))
        yield from ((path, None) for path in {*self._code_under("."), *self._layout.manifests()})

    def _code_under(self, folder: str) -> Iterator[str]:
        for name in self._inputs.listing(folder) or ():
            path = self._inputs.path(f"{folder}/{name}")
            if name.startswith(".") or name in _UNUSED_FOLDERS or path in self._layout.modulepath:
                continue
            files = self._layout.files_under(path) if name.endswith("/") else [path]
            yield from (file for file in files if file.endswith(_CODE_ENDINGS))


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].rstrip(":")
