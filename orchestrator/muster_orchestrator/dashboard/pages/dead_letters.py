"""The messages that were given up on."""

from collections.abc import Mapping

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import CurrentPage, KeyedForm, PageRoute, parse_form
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import dead_letters
from muster_orchestrator.usecases.requests import LetterChoice

router = APIRouter(route_class=PageRoute, prefix="/dead-letters")


@router.get("")
def list_letters(page: CurrentPage, after: After = None) -> Response:
    return page.show("dead_letters", letters=dead_letters.list_letters(page.service, PageRequest(50, after)))


@router.post("/replay")
def replay(form: KeyedForm, page: CurrentPage) -> Response:
    """One that fails again stays in the list, with its new reason."""
    caller = page.as_operator()

    def carry_out() -> str:
        dead_letters.replay_letters(page.service, caller, _choice(form))
        return router.prefix

    return page.submit(form, carry_out)


@router.post("/drop")
def drop(form: KeyedForm, page: CurrentPage) -> Response:
    caller = page.as_admin()

    def carry_out() -> str:
        dead_letters.drop_letters(page.service, caller, _choice(form))
        return router.prefix

    return page.submit(form, carry_out)


def _choice(form: Mapping[str, str]) -> LetterChoice:
    return parse_form(LetterChoice, {"ids": [form.get("letter", "")]})
