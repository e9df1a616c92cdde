"""What a route's handler is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import orjson
from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response

from muster_gateway.callers import Node
from muster_gateway.parts import Gateway
from muster_proto.errors import Forbidden
from muster_proto.pki.identity import check_environment


@dataclass(frozen=True)
class Call:
    """One HTTP request of a Puppet agent, as its handler sees it."""

    gateway: Gateway
    certificate: bytes | None
    key: str
    """The path after the route's name: a node's name, or a file's mount and path."""
    query: QueryParams
    headers: Headers
    body: bytes

    @property
    def environment(self) -> str:
        return check_environment(self.query.get("environment", ""))

    def caller(self) -> Node:
        return self.gateway.callers.identify(self.certificate)

    def named_node(self) -> Node:
        """The caller, which may ask only about itself."""
        node = self.caller()
        if self.key != node.name:
            raise Forbidden(f"{node.name} may not act for {self.key[:200]!r}")
        return node


def json_answer(value: Any, status: int = 200, media_type: str = "application/json") -> Response:
    return Response(orjson.dumps(value), status, media_type=f"{media_type}; charset=utf-8")
