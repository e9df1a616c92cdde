"""A real orchestrator, worker, broker and database under thousands of simulated agents."""
