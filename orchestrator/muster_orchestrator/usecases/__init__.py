"""What people and programs can ask of a running orchestrator. The API and the dashboard both call these.

A use case opens the transaction, writes the audit entry in it, and tells the broker or the job driver afterwards. One
that needs a role takes an `Operator` or an `Admin`, which only `access` makes, so no caller can skip the check.
"""
