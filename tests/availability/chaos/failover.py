"""Two PostgreSQL servers on loopback: a primary, and a synchronous standby that can take its place."""

from contextlib import contextmanager

import psycopg

from tests.support.fleet import eventually
from tests.support.postgres import running_postgres


class PostgresPair:
    def __init__(self, primary, standby):
        self.primary, self.standby = primary, standby
        self.addresses = [f"127.0.0.1:{server.port}" for server in (primary, standby)]
        self._name = primary.new_database().rpartition("/")[2]
        _execute(primary, "ALTER SYSTEM SET synchronous_standby_names = '*'")
        _execute(primary, "SELECT pg_reload_conf()")
        self.replace_standby()

    def url(self, addresses):
        """It leads to whichever of the two takes writes."""
        hosts, ports = (",".join(column) for column in zip(*(each.split(":") for each in addresses), strict=True))
        return f"postgresql://muster@/{self._name}?host={hosts}&port={ports}&target_session_attrs=read-write"

    def fail_over(self):
        """The primary crashes, and all that it alone held is lost. Commits then wait for `replace_standby`."""
        eventually(lambda: _execute(self.primary, "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"))
        self.primary.crash()
        _execute(self.standby, "SELECT pg_promote(wait_seconds => 120)")
        self.primary, self.standby = self.standby, self.primary

    def replace_standby(self):
        self.standby.stop()
        self.standby.copy_from(self.primary)
        self.standby.start()


def _execute(server, statement):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        return connection.execute(statement).rowcount > 0


@contextmanager
def running_pair():
    with running_postgres() as primary, running_postgres() as standby:
        yield PostgresPair(primary, standby)
