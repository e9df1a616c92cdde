from muster_agent.types.index import NATIVE
from muster_model.native_types import NATIVE_TYPES, types_without_ruby


def test_plans_know_the_agents_native_types():
    assert NATIVE.keys() == NATIVE_TYPES


def test_python_types_and_promise_modules_need_no_ruby():
    paths = [
        "modules/a/lib/muster/types/jar.py",
        "site/b/lib/muster/promises/git.toml",
        "modules/c/lib/puppet/type/db.rb",
    ]
    assert types_without_ruby(paths) - NATIVE_TYPES == {"jar", "git"}
