"""The CA's routes. The orchestrator holds the key and makes every decision."""

from starlette.responses import PlainTextResponse, Response

from muster_gateway.api.calls import Call
from muster_proto.errors import NotFound
from muster_proto.messages import PuppetCaRequest


def certificate(call: Call) -> Response:
    if call.key == "ca":
        return PlainTextResponse(call.gateway.codec.credentials.ca)
    found = call.gateway.client.puppet_ca(PuppetCaRequest(name=call.key, certificate=True))
    if not found:
        raise NotFound(f"There is no certificate for {call.key[:200]!r}")
    return PlainTextResponse(found)


def certificate_request(call: Call) -> Response:
    call.gateway.client.puppet_ca(PuppetCaRequest(name=call.key, csr=call.body))
    return PlainTextResponse()


def revocations(call: Call) -> Response:
    return PlainTextResponse(call.gateway.client.puppet_ca(PuppetCaRequest(revocations=True)))


def renewal(call: Call) -> Response:
    return PlainTextResponse(call.gateway.client.puppet_ca(PuppetCaRequest(renewal=call.caller().certificate)))
