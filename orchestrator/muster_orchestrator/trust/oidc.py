"""The orchestrator as a client of an OpenID Connect provider: the code flow, with PKCE, a state and a nonce."""

import hmac
import secrets
import ssl
from collections.abc import Mapping
from typing import Any, Final, NamedTuple, TypeVar
from urllib.parse import quote_plus

import httpx
import msgspec
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from cachetools.func import ttl_cache
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from muster_orchestrator.settings import Oidc, is_private_channel
from muster_proto.errors import Forbidden, Unavailable

CALLBACK: Final = "/sign-in/callback"
ALGORITHMS: Final = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512")
LEEWAY_SECONDS: Final = 60
METADATA_SECONDS: Final = 300
TIMEOUT_SECONDS: Final = 10.0
LONGEST_NAME: Final = 200

T = TypeVar("T")


class Attempt(NamedTuple):
    """The secrets of one sign-in, which the browser keeps while it is at the provider."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class Person(NamedTuple):
    """Whom the provider vouches for."""

    subject: str
    name: str
    groups: list[str]


class _Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""


class _Tokens(msgspec.Struct):
    id_token: str
    access_token: str


class _Fault(msgspec.Struct):
    error: str


class Provider:
    """It is first asked when someone signs in, so its outage keeps nothing else from working."""

    def __init__(self, settings: Oidc, dashboard: str) -> None:
        self._settings = settings
        self.dashboard = dashboard.rstrip("/")
        """Where a sign-in starts and ends, since its cookie belongs to one host."""
        self._metadata = ttl_cache(maxsize=1, ttl=METADATA_SECONDS)(self._discover)

    def address(self, attempt: Attempt) -> str:
        """Where to send the browser."""
        address: str = prepare_grant_uri(
            self._metadata().authorization_endpoint,
            self._settings.client_id,
            "code",
            self.dashboard + CALLBACK,
            list(dict.fromkeys(("openid", *self._settings.scopes))),
            attempt.state,
            nonce=attempt.nonce,
            code_challenge=create_s256_code_challenge(attempt.verifier),
            code_challenge_method="S256",
        )
        return address

    def person(self, attempt: Attempt, answer: Mapping[str, str]) -> Person:
        """`answer` is the query with which the browser came back."""
        if not hmac.compare_digest(answer.get("state", "").encode(errors="replace"), attempt.state.encode()):
            raise Forbidden("This is not the answer to the sign-in that this browser began last")
        if "code" not in answer:
            raise Forbidden(f"The provider did not sign you in: {answer.get('error', 'it gave no code')[:100]}")
        settings, tokens = self._settings, self._redeem(answer["code"], attempt.verifier)
        claims = self._verify(tokens, attempt.nonce)
        if not {settings.name_claim, settings.groups_claim} <= claims.keys() and self._metadata().userinfo_endpoint:
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            more = self._ask(dict[str, Any], "GET", self._metadata().userinfo_endpoint, headers=bearer)
            if more.get("sub") != claims["sub"]:
                raise Forbidden("The provider's ID token and its user info are of different people")
            # A name is judged by the document that it came from.
            source = claims if settings.name_claim in claims else more
            return Person(str(claims["sub"]), self._name(source), self._groups(more | claims))
        return Person(str(claims["sub"]), self._name(claims), self._groups(claims))

    def _discover(self) -> _Metadata:
        issuer = self._settings.issuer
        metadata = self._ask(_Metadata, "GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        if metadata.issuer != issuer:
            raise Unavailable(f"The provider calls itself {metadata.issuer[:200]}, and oidc.issuer is {issuer}")
        if not all(map(is_private_channel, filter(None, msgspec.structs.astuple(metadata)))):
            raise Unavailable("The provider names an endpoint that is not https://")
        return metadata

    def _redeem(self, code: str, verifier: str) -> _Tokens:
        client, secret = self._settings.client_id, self._settings.client_secret
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "client_id": client}
        form["redirect_uri"] = self.dashboard + CALLBACK
        auth = (quote_plus(client), quote_plus(secret)) if secret else None
        return self._ask(_Tokens, "POST", self._metadata().token_endpoint, data=form, auth=auth)

    def _verify(self, tokens: _Tokens, nonce: str) -> dict[str, Any]:
        """The keys are fetched each time, so the provider may change them when it likes."""
        settings = self._settings
        keys: Any = self._ask(dict[str, Any], "GET", self._metadata().jwks_uri)
        try:
            token = jwt.decode(tokens.id_token, KeySet.import_key_set(keys), ALGORITHMS)
            CodeIDToken(
                token.claims,
                token.header,
                {"iss": {"value": settings.issuer}, "aud": {"value": settings.client_id}, "sub": {"essential": True}},
                {"nonce": nonce, "client_id": settings.client_id, "access_token": tokens.access_token},
            ).validate(leeway=LEEWAY_SECONDS)
        except JoseError as error:
            raise Forbidden(f"The provider's ID token was refused: {str(error).rstrip(': ')[:200]}") from None
        except (ValueError, KeyError, TypeError):
            raise Forbidden("The provider's ID token, or its list of keys, is malformed") from None
        return token.claims

    def _name(self, claims: Mapping[str, Any]) -> str:
        claim = self._settings.name_claim
        name = claims.get(claim)
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise Forbidden(f"The provider gave no usable {claim} for you. See oidc.name_claim and oidc.scopes")
        if claim == "email" and claims.get("email_verified") not in (True, "true"):
            raise Forbidden(f"The provider has not verified that {name} is yours. See oidc.name_claim")
        return name

    def _groups(self, claims: Mapping[str, Any]) -> list[str]:
        groups = claims.get(self._settings.groups_claim)
        return [each for each in (groups if isinstance(groups, list) else [groups]) if isinstance(each, str)]

    def _ask(self, kind: type[T], method: str, url: str, **request: Any) -> T:
        """An error quotes only the provider's code for it, since the rest of an answer may hold a secret."""
        try:
            tls = ssl.create_default_context(cafile=self._settings.ca)
            is_remote = url.startswith("https:")
            answer = httpx.request(method, url, verify=tls, timeout=TIMEOUT_SECONDS, trust_env=is_remote, **request)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            cause = str(error) if isinstance(error, httpx.ConnectError | OSError) else type(error).__name__
            raise Unavailable(f"The provider can't be asked at {url}: {cause}") from None
        try:
            if answer.is_success:
                return msgspec.json.decode(answer.content, type=kind)
            fault = msgspec.json.decode(answer.content, type=_Fault).error
        except msgspec.DecodeError:
            raise Unavailable(f"The answer of {url}, with status {answer.status_code}, is not OpenID Connect") from None
        raise Forbidden(f"The provider refused the orchestrator's request: {fault[:100]}")
