"""The routes of a run: node, catalog, facts and report."""

from typing import Final
from urllib.parse import unquote_to_bytes

from starlette.responses import Response

from muster_gateway.api.calls import Call, json_answer
from muster_gateway.facts import packed_facts, read_object
from muster_gateway.reports import convert, run_id
from muster_proto.amqp import topology
from muster_proto.errors import Forbidden, Refused
from muster_proto.messages import CatalogRequest, FactsUpload, LocateRequest
from muster_proto.pki.identity import check_environment

RICH_JSON: Final = "application/vnd.puppet.rich+json"
MOST_FIELDS: Final = 50


def node(call: Call) -> Response:
    caller = call.named_node()
    located = call.gateway.locate(LocateRequest(environment=call.environment, node_certificate=caller.certificate))
    return json_answer({"name": caller.name, "environment": located.environment})


def catalog(call: Call) -> Response:
    caller = call.named_node()
    pairs = (pair.partition(b"=") for pair in call.body.split(b"&", MOST_FIELDS))
    form = {name.decode(errors="replace"): _unquoted(value) for name, _, value in pairs}
    if "facts" not in form:
        raise Refused("A request for a catalog must hold the node's facts")
    # The agent encodes its facts, and then the form that holds them.
    facts = packed_facts(caller.name, _unquoted(form.pop("facts")))
    fields = {name: value.decode(errors="replace") for name, value in form.items()}
    request = CatalogRequest(
        run_id=run_id(fields.get("transaction_uuid")),
        facts=facts,
        environment=check_environment(fields.get("environment") or call.environment),
        check_environment=fields.get("check_environment") == "true",
    )
    static = fields.get("static_catalog") == "true" and "sha256" in fields.get("checksum_type", "").split(".")
    document = call.gateway.catalogs.obtain(caller, request, static=static)
    call.gateway.agent_trust.add_files(caller, facts, document)
    rich = RICH_JSON in call.headers.get("Accept", "")
    answer = json_answer(document, media_type=RICH_JSON if rich else "application/json")
    answer.headers["X-Puppet-Compiler-Name"] = call.gateway.codec.credentials.identity.name
    return answer


def facts(call: Call) -> Response:
    caller = call.named_node()
    upload = FactsUpload(node_certificate=caller.certificate, facts=packed_facts(caller.name, call.body))
    call.gateway.send_to_orchestrator(upload, topology.RECORDS)
    return json_answer({})


def report(call: Call) -> Response:
    caller = call.named_node()
    document = read_object(call.body, "A report")
    if document.get("host") != caller.name:
        raise Forbidden(f"{caller.name} sent the report of another node")
    served = call.gateway.catalogs.last_served(caller.name)
    converted = convert(document, served.secrets, served)
    converted.node_certificate = caller.certificate
    call.gateway.send_to_orchestrator(converted, topology.REPORTS)
    return json_answer(["muster"])


def _unquoted(text: bytes) -> bytes:
    return unquote_to_bytes(text.replace(b"+", b" "))
