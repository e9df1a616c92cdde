"""Makes each call of a function a step through which secrets are followed.

A function is watched unless it is known not to need it, so a new one can't leak by forgetting to say so.
"""

from typing import Final

from muster_language.code.derivation import Derivation
from muster_language.code.secrets import CompileSecrets
from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Function, Scope
from muster_language.values import Block, Value
from muster_language.values.binary import Binary

_PASSING: Final = """assert_type break call contain create_resources defined dig epp flatten get getvar hiera
    hiera_array hiera_hash hiera_include include keys lest lookup next realize require return then tree_each unwrap
    values with"""
"""These only hand on their arguments, or parts of them, or run code that is watched itself."""
_MEASURING: Final = "compare empty index length size versioncmp"
"""A count or a position says too little to be worth hiding each number that equals it."""
_UNWATCHED: Final = frozenset(f"{_PASSING} {_MEASURING}".split())
_ITERATING: Final = frozenset({"all", "any", "each", "filter", "group_by", "map", "partition", "reduce"})
_ITERATORS: Final = frozenset({"reverse_each", "slice", "step"})


def watched(name: str, function: Function, secrets: CompileSecrets) -> Function:
    """Functions in Puppet and in Ruby say `follows_secrets`, since their own steps are watched."""
    is_builtin = getattr(function, "is_builtin", False)
    if getattr(function, "follows_secrets", False) or (is_builtin and name in _UNWATCHED):
        return function
    is_foreign = not is_builtin or name == "generate"

    def call(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        if block is None and not is_foreign and not secrets.may_be_in(arguments):
            return function(scope, arguments, None)
        derivation = Derivation(secrets, arguments, opens=is_foreign)
        derivation.read_code = getattr(function, "read_code", None)
        try:
            result = function(scope, arguments, derivation.watched(block))
        except PuppetError as error:
            if is_foreign:
                error.message = derivation.censored(error.message)
            raise
        derivation.made(result)
        return result

    def iterate(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        whole = arguments[0] if arguments else None
        if type(whole) is str:
            secrets.derive(whole, [*whole])
        elif type(whole) is Binary:
            secrets.derive(whole, [*whole.data])
        return function(scope, arguments, block)

    wrapper = iterate if is_builtin and (name in _ITERATING or name in _ITERATORS) else call
    vars(wrapper).update(takes_views=getattr(function, "takes_views", False), follows_secrets=True)
    return wrapper
