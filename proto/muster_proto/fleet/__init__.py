"""Being a member of a fleet: enrolment, calls to the orchestrator, and the fleet state."""
