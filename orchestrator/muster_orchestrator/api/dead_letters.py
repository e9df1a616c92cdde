"""The messages that were given up on."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Admin, Operator, Paged, viewer
from muster_orchestrator.store.paging import Page
from muster_orchestrator.usecases import dead_letters, requests
from muster_orchestrator.web import Service

router = APIRouter(tags=["dead letters"], dependencies=[viewer])


@router.get("/dead-letters")
def list_dead_letters(service: Service, paging: Paged) -> Page[dead_letters.ListedLetter]:
    """Newest first. No route gives a message's content."""
    return dead_letters.list_letters(service, paging)


@router.post("/dead-letters/replay")
def replay_dead_letters(service: Service, caller: Operator, body: requests.LetterChoice) -> dead_letters.Replayed:
    return dead_letters.replay_letters(service, caller, body)


@router.post("/dead-letters/drop")
def drop_dead_letters(service: Service, caller: Admin, body: requests.LetterChoice) -> dead_letters.Dropped:
    return dead_letters.drop_letters(service, caller, body)
