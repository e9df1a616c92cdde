"""The reboot command is always a stand-in, and the boot's id a file of the test's."""

from muster_model.actions import Task
from tests.support.fleet import eventually


def begin(node, seconds=120, **parameters):
    asked = node.folder / "asked"
    node.restart(reboot_command=("sh", "-c", f'echo "$0" >> {asked}'))
    node.order(Task("reboot", parameters, builtin="reboot"), seconds)
    eventually(asked.exists)
    return asked


def test_the_result_comes_from_the_agent_that_starts_in_another_boot(node):
    asked = begin(node, message="Back $SOON")
    node.runner.close()
    node.restart()
    node.runner.close()
    assert not node.runner.has_results.is_set()
    (node.folder / "boot_id").write_text("second")
    node.restart()
    assert node.result() == {"status": "rebooted"}
    assert asked.read_text() == "Back $SOON\n"


def test_a_node_that_stays_up_fails_at_the_timeout(node):
    node.restart(reboot_command=("true",))
    assert node.do(Task("reboot", builtin="reboot"), seconds=0.5)["_error"]["kind"] == "muster/timeout"


def test_a_reboot_command_that_fails_is_the_result(node):
    assert node.do(Task("reboot", builtin="reboot"))["_error"]["details"] == {"exit_code": 1}
