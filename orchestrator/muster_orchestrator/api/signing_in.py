"""Signing in on the command line, and out again."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Identified
from muster_orchestrator.trust.tokens import CreatedToken
from muster_orchestrator.usecases import signing_in
from muster_orchestrator.web import Service

router = APIRouter(tags=["signing in"])


@router.get("/sign-in")
def start_address(service: Service) -> signing_in.SignInAddress:
    """Needs no token. A person opens `url` with `?challenge=` and the S256 challenge of a verifier, and gets a code."""
    return signing_in.start_address(service)


@router.post("/sign-in", status_code=201)
def redeem(service: Service, body: signing_in.SignInCode) -> CreatedToken:
    """Needs no token."""
    return signing_in.redeem(service, body)


@router.delete("/sign-in")
def sign_out(service: Service, caller: Identified) -> signing_in.Whoami:
    """Revokes the caller's token, if it is from a sign-in."""
    return signing_in.sign_out(service, caller)


@router.get("/whoami")
def whoami(service: Service, caller: Identified) -> signing_in.Whoami:
    return signing_in.whoami(service, caller)
