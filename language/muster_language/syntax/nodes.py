"""The syntax tree. A node's `start` is the offset that Puppet reports for it; a binary node starts at its operator."""

from dataclasses import dataclass
from typing import Literal as OneOf

from muster_language.errors import Source
from muster_language.values import MISSING, Value


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A piece of syntax, with its offsets in the source."""

    start: int
    end: int


@dataclass(slots=True, eq=False, repr=False)
class Literal(Node):
    """A string with no interpolation, a number, a boolean, undef or default."""

    value: Value


@dataclass(slots=True, eq=False, repr=False)
class Word(Node):
    """A bare word, whose value is its text."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class TypeName(Node):
    """A capitalized name, such as `String` or `Apache::Vhost`."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class Regex(Node):
    """A regular expression between slashes."""

    source: str


@dataclass(slots=True, eq=False, repr=False)
class Interpolation(Node):
    """A string with `$name` or `${...}` in it, as its texts and expressions in order."""

    parts: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Heredoc(Node):
    """A heredoc that names a syntax. One that names none is just its text."""

    syntax: str
    text: Node


@dataclass(slots=True, eq=False, repr=False)
class Variable(Node):
    """A variable that is read or assigned. `name` is as written, less the dollar: `x`, `::x`, `a::x` or `1`."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class ArrayLiteral(Node):
    """`[a, b]`."""

    items: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class HashLiteral(Node):
    """`{key => value}`."""

    entries: list[tuple[Node, Node]]


@dataclass(slots=True, eq=False, repr=False)
class Unary(Node):
    """`!`, `-` or the splat, `*`."""

    operator: str
    operand: Node


@dataclass(slots=True, eq=False, repr=False)
class Binary(Node):
    """Arithmetic, comparison, matching, `in`, `and` and `or`, with the operator as written."""

    operator: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False, repr=False)
class Assignment(Node):
    """`target = value`. The target is a variable, or an array of targets."""

    target: Node
    value: Node


@dataclass(slots=True, eq=False, repr=False)
class Relationship(Node):
    """`->`, `~>`, `<-` or `<~`."""

    operator: str
    left: Node
    right: Node


@dataclass(slots=True, eq=False, repr=False)
class Access(Node):
    """`target[keys]`: an index, a type's parameters or a resource reference."""

    target: Node
    keys: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Sequence(Node):
    """The statements of a block or a file, whose value is that of the last."""

    statements: list[Node]


@dataclass(slots=True, eq=False, repr=False)
class Parameter(Node):
    """`Type $name = default`, or `*$name` when it captures the rest."""

    name: str
    type: Node | None
    default: Node | None
    captures_rest: bool


@dataclass(slots=True, eq=False, repr=False)
class Lambda(Node):
    """`|parameters| { body }`, after a call."""

    parameters: list[Parameter]
    return_type: Node | None
    body: Sequence


@dataclass(slots=True, eq=False, repr=False)
class Call(Node):
    """A call of a function. A method call's receiver is its first argument, and `T(x)` is `new(T, x)`."""

    name: str
    arguments: list[Node]
    block: Lambda | None


@dataclass(slots=True, eq=False, repr=False)
class If(Node):
    """A conditional. `elsif` is an `If` in `otherwise`; `unless` is an `If` whose test is negated."""

    test: Node
    then: Node
    otherwise: Node | None


@dataclass(slots=True, eq=False, repr=False)
class Case(Node):
    """`case subject { patterns: { body } }`."""

    subject: Node
    options: list[tuple[list[Node], Sequence]]


@dataclass(slots=True, eq=False, repr=False)
class Selector(Node):
    """`subject ? { pattern => value }`."""

    subject: Node
    options: list[tuple[Node, Node]]


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Node):
    """`name => value`, or `name +> value` when it `appends`. The name `*` sets attributes from a hash."""

    name: str
    value: Node
    appends: bool


@dataclass(slots=True, eq=False, repr=False)
class ResourceBody(Node):
    """One `title: attributes` of a declaration."""

    title: Node
    attributes: list[Attribute]


@dataclass(slots=True, eq=False, repr=False)
class ResourceDeclaration(Node):
    """`type { title: attributes }`. For `class { ... }` the type is the word `class`."""

    type: Node
    bodies: list[ResourceBody]
    form: OneOf["regular", "virtual", "exported"]


@dataclass(slots=True, eq=False, repr=False)
class ResourceDefaults(Node):
    """`Type { attributes }`."""

    type: Node
    attributes: list[Attribute]


@dataclass(slots=True, eq=False, repr=False)
class ResourceOverride(Node):
    """`Type[title] { attributes }`."""

    target: Node
    attributes: list[Attribute]


@dataclass(slots=True, eq=False, repr=False)
class Collector(Node):
    """`Type <| query |>`, or `<<| query |>>` for exports.

    The query is made of `Binary` nodes: `and`, `or`, `==` and `!=`.
    """

    type: TypeName
    exported: bool
    query: Node | None
    attributes: list[Attribute]


@dataclass(slots=True, eq=False, repr=False)
class ClassDefinition(Node):
    """A `class` with its body.

    `name` is in lower case, with no leading `::`, and a nested definition's is qualified.
    """

    name: str
    parameters: list[Parameter]
    parent: str | None
    body: Sequence


@dataclass(slots=True, eq=False, repr=False)
class DefineDefinition(Node):
    """A `define` with its body."""

    name: str
    parameters: list[Parameter]
    body: Sequence


@dataclass(slots=True, eq=False, repr=False)
class NodeDefinition(Node):
    """A `node` with its body. Each name is a `Regex`, or a `Literal` string or default."""

    names: list[Node]
    body: Sequence


@dataclass(slots=True, eq=False, repr=False)
class FunctionDefinition(Node):
    """A `function` written in Puppet."""

    name: str
    parameters: list[Parameter]
    return_type: Node | None
    body: Sequence


@dataclass(slots=True, eq=False, repr=False)
class TypeAlias(Node):
    """`type Name = type`."""

    name: str
    type: Node


@dataclass(slots=True, eq=False, repr=False)
class Render(Node):
    """Adds a value's text to an EPP template's output. Plain text is a `Render` of a `Literal`."""

    value: Node


Definition = ClassDefinition | DefineDefinition | NodeDefinition | FunctionDefinition | TypeAlias


@dataclass(slots=True, eq=False, repr=False)
class Manifest:
    """A parsed `.pp` file.

    `definitions` lists every definition, nested ones too. Each also stands in the body that holds it.
    """

    source: Source
    body: Sequence
    definitions: list[Definition]
    repeated_key: Node | None


@dataclass(slots=True, eq=False, repr=False)
class Template:
    """An EPP template. `parameters` is None when it has no parameter tag."""

    source: Source
    parameters: list[Parameter] | None
    body: Sequence
    repeated_key: Node | None


def scalar_of(node: Node) -> Value:
    """The value of a literal or a bare word, or MISSING."""
    if type(node) is Literal:
        return node.value
    return node.name if type(node) is Word else MISSING
