from muster_proto.wire.packing import unpack
from muster_worker.fleet.inventory import View
from tests.support.worker import Origin, WorkerParts

QUERY = ("query", "nodes[certname] {}")


def test_a_query_is_asked_again_only_when_a_topic_behind_it_has_moved(tmp_path):
    origin = Origin(tmp_path)
    worker = WorkerParts(origin)

    def ask_twice(rows, topics, view=None):
        origin.rows, origin.topics, origin.questions = rows, topics, 0
        origin.fleet.topics.update(topics)
        origin.fleet.number += 1
        worker.state.at_least(origin.fleet.number)
        answers = [unpack(worker.inventory.rows(QUERY, view or View()).packed) for _ in range(2)]
        return answers[-1], origin.questions

    assert ask_twice(["may change at any time"], {}) == (["may change at any time"], 2)
    assert ask_twice(["a"], {"nodes": 1}) == (["a"], 1)
    assert ask_twice(["never asked for"], {"another": 5}) == (["a"], 0)
    assert ask_twice(["pinned"], {}, View("a version")) == (["pinned"], 2)
    assert ask_twice(["b"], {"nodes": 2}) == (["b"], 1)
