import pytest

from muster_model.plugins import runs_on_nodes


@pytest.mark.parametrize(
    ("path", "always", "with_deferred"),
    [
        ("modules/a/lib/facter/role.rb", True, True),
        ("modules/a/lib/puppet_x/a/helper.rb", True, True),
        ("site/own/a/facts.d/role.txt", True, True),
        ("modules/lib/lib/puppet/type/a.rb", True, True),
        ("modules/a/lib/puppet/functions/a/secret.rb", False, True),
        ("modules/a/functions/secret.pp", False, True),
        ("modules/a/lib/puppet/reports/mail.rb", False, False),
        ("modules/a/manifests/init.pp", False, False),
        ("lib/tasks/lint.rake", False, False),
    ],
)
def test_a_file_runs_on_nodes_if_an_agent_is_sent_it_and_may_load_it(path, always, with_deferred):
    assert (runs_on_nodes(path, with_deferred=False), runs_on_nodes(path, with_deferred=True)) == (
        always,
        with_deferred,
    )
