import pytest

from muster_orchestrator.trust.sign_ins import give_code, spend_code
from muster_proto.errors import Forbidden

VERIFIER, CHALLENGE = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


def test_a_code_is_spent_once_however_it_is_typed(ledger):
    code = ledger.write(give_code, CHALLENGE, "someone", ["viewer", "web"])
    assert ledger.write(spend_code, code.lower().replace("-", " "), VERIFIER) == ("someone", ["viewer", "web"])
    with pytest.raises(Forbidden, match="used"):
        ledger.write(spend_code, code, VERIFIER)
