"""Records what a real PuppetDB answers: `python -m tests.support.puppetdb.record URL`, for an empty one."""

import json
import sys
import time
from datetime import UTC, datetime

import httpx

from tests.support.puppetdb.recorded import ANSWERS, comparable_rows, read_queries
from tests.support.puppetdb.sample_fleet import RELEASE, RETIRED, SECONDS, VERSION, containment, sample_nodes

RELATIONSHIPS = {"before": "before", "require": "required-by", "subscribe": "subscription-of"}


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def facts_of(node):
    hostname, _, domain = node.name.partition(".")
    trusted = {"certname": node.name, "hostname": hostname, "domain": domain, "authenticated": "remote"}
    return {"values": node.facts | {"trusted": trusted | {"extensions": node.extensions, "external": {}}}}


def edge(source, target, relationship):
    ends = {"source": source, "target": target}
    named = {end: {"type": each["type"], "title": each["title"]} for end, each in ends.items()}
    return named | {"relationship": relationship}


def catalog_of(node):
    by_name = {f"{each['type']}[{each['title']}]": each for each in node.resources}
    edges = [edge(*pair, "contains") for pair in containment(node)]
    for each in node.resources:
        for parameter, relationship in RELATIONSHIPS.items():
            named = each["parameters"].get(parameter, [])
            for other in map(by_name.get, [named] if isinstance(named, str) else named):
                edges.append(edge(*((each, other) if parameter == "before" else (other, each)), relationship))
    return {
        "version": VERSION[:12],
        "code_id": VERSION,
        **dict.fromkeys(("transaction_uuid", "catalog_uuid", "job_id")),
        "edges": edges,
        "resources": [{"exported": False} | each for each in node.resources + node.exports],
    }


def report_of(run):
    resources = [
        {
            "resource_type": change.kind,
            "resource_title": change.title,
            "timestamp": moment(run.at),
            "skipped": change.status == "skipped",
            "corrective_change": change.corrective,
            "file": "/code/init.pp",
            "line": len(change.title),
            "containment_path": ["Stage[main]", change.within, f"{change.kind}[{change.title}]"],
            "events": [] if change.status == "skipped" else [event_of(change, run)],
        }
        for change in run.changes
    ]
    return {
        "puppet_version": RELEASE,
        "report_format": 12,
        "configuration_version": VERSION[:12],
        "code_id": VERSION,
        "start_time": moment(run.at - SECONDS),
        **dict.fromkeys(("end_time", "producer_timestamp"), moment(run.at)),
        "transaction_uuid": run.id,
        **dict.fromkeys(("catalog_uuid", "job_id")),
        "cached_catalog_status": "not_used",
        "status": run.status,
        "noop": run.noop,
        "noop_pending": any(change.status == "noop" for change in run.changes),
        "corrective_change": any(change.corrective for change in run.changes),
        "resources": resources,
        "metrics": [],
        "logs": [],
    }


def event_of(change, run):
    return {
        "status": change.status,
        "timestamp": moment(run.at),
        "name": None,
        "property": change.property,
        "old_value": change.old,
        "new_value": change.new,
        "message": change.message,
        "corrective_change": change.corrective,
    }


def load(client):
    def submit(command, version, body):
        wanted = {"command": command, "version": version, "certname": body["certname"]}
        reply = client.post("/pdb/cmd/v1", params=wanted | {"secondsToWaitForCompletion": 120}, json=body)
        assert reply.json().get("processed"), reply.text

    for node in sample_nodes():
        sender = {"certname": node.name, "environment": node.environment, "producer": None}
        sender["producer_timestamp"] = moment(node.at)
        submit("replace_facts", 5, sender | facts_of(node))
        if node.resources:
            submit("replace_catalog", 9, sender | catalog_of(node))
        for run in node.runs:
            submit("store_report", 8, sender | report_of(run))
    submit("deactivate_node", 3, {"certname": RETIRED, "producer_timestamp": moment(time.time())})


def record(client):
    """A line for each query, with null for one that PuppetDB refuses."""
    with ANSWERS.open("w") as answers:
        for query in read_queries():
            reply = client.get("/pdb/query/v4", params={"query": query})
            rows = comparable_rows(reply.json()) if reply.is_success else None
            print(json.dumps([query, rows], ensure_ascii=False, separators=(",", ":")), file=answers)


if __name__ == "__main__":
    with httpx.Client(base_url=sys.argv[1], timeout=300, trust_env=False) as puppetdb:
        load(puppetdb)
        record(puppetdb)
