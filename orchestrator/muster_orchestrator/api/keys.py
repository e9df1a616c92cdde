"""The rotation of the fleet's keys."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Admin, viewer
from muster_orchestrator.usecases import keys
from muster_orchestrator.web import Service

router = APIRouter(tags=["keys"], dependencies=[viewer])


@router.get("/keys")
def keys_status(service: Service, caller: Admin) -> keys.KeysStatus:
    return keys.keys_status(service, caller)


@router.post("/keys/rotate")
def rotate_keys(service: Service, caller: Admin, body: keys.KeyChoice) -> keys.KeysStatus:
    """Stages new keys, which are put to use once all who must have them do. A rotation that is under way goes on."""
    return keys.rotate(service, caller, body)


@router.post("/keys/retire")
def retire_keys(service: Service, caller: Admin, body: keys.KeyChoice) -> keys.KeysStatus:
    """Forgets the old keys, or answers 409 with who still holds one."""
    return keys.retire(service, caller, body)
