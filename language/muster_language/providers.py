"""Gives the evaluator its functions, Hiera and Ruby, which are built on it. Each is loaded when code first needs it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.functions.resolution import find_function, result_type, unknown_function

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.hiera.lookup import Hiera
    from muster_language.ruby.bridge import Ruby
    from muster_language.types import PType

__all__ = ["find_function", "lookup_type", "open_hiera", "open_ruby", "result_type", "unknown_function"]


def open_hiera(compilation: Compilation) -> Hiera:
    from muster_language.hiera.lookup import Hiera

    return Hiera(compilation)


def open_ruby(compilation: Compilation) -> Ruby:
    from muster_language.ruby.bridge import Ruby

    return Ruby(compilation.environment.compiler.ruby_pool, compilation)


def lookup_type(name: str) -> PType | None:
    from muster_language.hiera import types

    return types.lookup_type(name)
