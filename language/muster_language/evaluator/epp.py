"""EPP templates."""

from functools import lru_cache

from muster_language.errors import PuppetError, Source, did_you_mean
from muster_language.evaluator.builder import Builder
from muster_language.evaluator.jumps import Next
from muster_language.evaluator.scope import Scope
from muster_language.evaluator.signature import Signature, checked_result
from muster_language.syntax.decode import decode_source
from muster_language.syntax.parser import parse_template
from muster_language.syntax.validation import check_repeated_keys
from muster_language.types import core_type
from muster_language.types.text import to_text
from muster_language.values import Sensitive, Value


class Template:
    """An EPP template, built and ready to render."""

    def __init__(self, source: Source) -> None:
        parsed = parse_template(source)
        builder = Builder(source)
        self._parsed = parsed
        self._name = f"The template {source.path}"
        self._signature = None if parsed.parameters is None else Signature(builder, parsed.parameters)
        self._body = builder.build(parsed.body, views=True)

    def render(self, outer: Scope, arguments: dict[str, Value]) -> Value:
        """The text, which is Sensitive if any part of it is."""
        compilation = outer.compilation
        check_repeated_keys(self._parsed, compilation.settings)
        scope = Scope(compilation, outer.frame, outer, {})
        if self._signature is None:
            scope.variables.update(arguments)
        else:
            for name in arguments.keys() - self._signature.places.keys():
                if arguments[name] is not None:
                    hint = did_you_mean(name, self._signature.names)
                    raise PuppetError(f"{self._name} has no parameter named '{name}'", hint=hint)
            known = {name: value for name, value in arguments.items() if name in self._signature.places}
            self._signature.bind_names(scope, known, self._name, compilation.place)
        compilation.descend()
        earlier = compilation.output
        parts: list[Value] = []
        compilation.output = parts
        try:
            self._body(scope)
        except Next as jump:
            return checked_result(core_type("String"), jump.value, "the template")
        finally:
            compilation.output = earlier
            compilation.depth -= 1
        if Sensitive not in map(type, parts):
            return compilation.secrets.joined(parts)
        text = "".join(to_text(part.value) if type(part) is Sensitive else part for part in parts)
        compilation.secrets.note(text)
        return Sensitive(text)


def template_file(path: str, content: bytes) -> Template:
    return Template(decode_source(path, content))


@lru_cache(maxsize=256)
def inline_template(text: str) -> Template:
    return Template(Source("inline_epp", text))
