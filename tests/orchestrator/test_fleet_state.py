import time

from muster_orchestrator.fleet_state import raise_cache_epoch


def test_a_cleared_cache_makes_a_new_state_whose_epoch_no_earlier_database_had(ledger):
    before, began = ledger.state(), time.time()
    first, second = ledger.write(raise_cache_epoch), ledger.write(raise_cache_epoch)
    assert int(began * 1000) <= first < second
    assert (before.cache_epoch, ledger.state().cache_epoch) == (0, second)
    assert ledger.state().number > before.number
