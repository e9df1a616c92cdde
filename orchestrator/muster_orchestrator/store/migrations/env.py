"""Runs the migrations on the connection that `Database.migrate` hands over."""

from alembic import context

from muster_orchestrator.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
