import pytest

from tests.support.rehearsal import Died, Rehearsal

CHANCE = """
    Puppet::Functions.create_function(:'m::chance') do
      def chance(log)
        File.write(log, "called\\n", mode: 'a')
        rand(10**9)
      end
    end"""
RESTLESS = """
    plan m(TargetSpec $targets, String $log) {
      $seen = [Timestamp().strftime('%s%N'), m::chance($log), puppetdb_query('nodes {}'), file::read($log)]
      out::message($seen)
      $ends = parallelize(get_targets('all')) |$t| {
        run_command("first ${seen}", $t)
        run_command("second ${Timestamp().strftime('%N')}", $t).first['stdout']
      }
      apply('a') { notify { "${Timestamp()}": } }
      return [$seen, $ends]
    }"""


@pytest.mark.parametrize("position", [3, 5, 8, 12, 17, 21])
def test_a_replay_repeats_the_clock_chance_queries_files_and_parallel_order(tmp_path, compiler, position):
    rehearsal, log = Rehearsal(tmp_path / "code", compiler), tmp_path / "log"
    rehearsal.write({"plans/init.pp": RESTLESS, "lib/puppet/functions/m/chance.rb": CHANCE})
    rehearsal.dies_at = position
    with pytest.raises(Died):
        rehearsal.run(parameters={"log": str(log)})
    finish = rehearsal.run(parameters={"log": str(log)})
    assert finish.succeeded
    assert log.read_text() == "called\n"
    log.write_text("changed")
    assert rehearsal.run(parameters={"log": str(log)}) == finish
    assert [step.nodes for step in rehearsal.steps] == [["a"], ["b"], ["c"], ["c"], ["b"], ["a"], ["a"]]
    assert len(rehearsal.messages) == 1


def test_a_secret_that_a_skipped_call_gave_is_still_hidden(rehearsal):
    ruby = "Puppet::Functions.create_function(:'m::salt') { def salt(text) = \"#{text.reverse}#{rand(9)}\" }"
    rehearsal.write({"lib/puppet/functions/m/salt.rb": ruby})
    rehearsal.dies_at = 1
    with pytest.raises(Died):
        rehearsal.plan("out::message(m::salt(Sensitive('hunter2-pass').unwrap))")
    rehearsal.run()
    assert [message.text for message in rehearsal.messages] == ["[redacted]"]
