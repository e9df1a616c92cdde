"""Facts from a cloud's metadata service, which is asked only when the operator has turned that on."""

import http.client
import json
import time
from typing import Any
from urllib.parse import quote, urlsplit

LARGEST_ANSWER = 1024 * 1024
# Facts are stored and shown to people, so these stay on the node.
CREDENTIALS = ("security-credentials/", "identity-credentials/")


class MetadataService:
    """A cloud's metadata address, with one deadline for all that it is asked."""

    def __init__(self, url: str, timeout: float) -> None:
        self._address = urlsplit(url).netloc
        self._deadline = time.monotonic() + timeout

    def ask(self, path: str, headers: dict[str, str], method: str = "GET") -> str | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        # http.client uses no proxy and follows no redirect, so the request goes to this address alone.
        connection = http.client.HTTPConnection(self._address, timeout=min(left, 5))
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.read(LARGEST_ANSWER).decode(errors="replace") if response.status == 200 else None
        finally:
            connection.close()


def cloud_facts(url: str, core: dict[str, Any], timeout: float, problems: list[str]) -> dict[str, Any]:
    service = MetadataService(url, timeout)
    hypervisors = core.get("hypervisors", {})
    try:
        if hypervisors.get("kvm", {}).get("google"):
            return _google(service)
        if "hyperv" in hypervisors:
            return _azure(service)
        if "kvm" in hypervisors or "xen" in hypervisors:
            facts = _amazon(service)
            # OpenStack answers in Amazon's format.
            if hypervisors.get("kvm", {}).get("openstack"):
                facts.pop("cloud", None)
            return facts
    except (OSError, ValueError, AttributeError, RecursionError, http.client.HTTPException) as error:
        problems.append(f"The cloud's facts are left out: {url}: {error}")
    return {}


def _amazon(service: MetadataService) -> dict[str, Any]:
    token = service.ask("/latest/api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "100"}, "PUT")
    headers = {"X-aws-ec2-metadata-token": token} if token else {}

    def tree(folder: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for entry in (service.ask(folder, headers) or "").splitlines():
            # Public keys are listed as `0=name`, and are folders.
            name = f"{entry.partition('=')[0]}/" if "=" in entry else entry
            if name and name not in CREDENTIALS:
                path = folder + quote(name, safe="/:")
                found[name.rstrip("/")] = tree(path) if name.endswith("/") else service.ask(path, headers)
        return found

    metadata = tree("/latest/meta-data/")
    if not metadata:
        return {}
    userdata = service.ask("/latest/user-data/", headers)
    return {"cloud": {"provider": "aws"}, "ec2_metadata": metadata, "ec2_userdata": userdata}


def _azure(service: MetadataService) -> dict[str, Any]:
    answer = service.ask("/metadata/instance?api-version=2020-09-01", {"Metadata": "true"})
    return {"cloud": {"provider": "azure"}, "az_metadata": json.loads(answer)} if answer else {}


def _google(service: MetadataService) -> dict[str, Any]:
    answer = service.ask("/computeMetadata/v1/?recursive=true&alt=json", {"Metadata-Flavor": "Google"})
    if not answer:
        return {}
    metadata = json.loads(answer)
    instance = metadata.get("instance", {})
    for holder in (instance, *instance.get("networkInterfaces", ())):
        for name in holder.keys() & {"image", "machineType", "zone", "network"}:
            holder[name] = holder[name].rpartition("/")[2]
    for holder in (instance, metadata.get("project", {})):
        attributes = holder.get("attributes", {})
        for name in attributes.keys() & {"sshKeys", "ssh-keys"}:
            attributes[name] = attributes[name].strip().split("\n")
    return {"cloud": {"provider": "gce"}, "gce": metadata}
