"""What people and programs can ask of a running orchestrator. The API and the dashboard both call these.

A use case opens the transaction, writes the audit entry in it, and tells the broker or the job driver afterwards. One
that needs a role takes an `Operator` or an `Admin`, which only `access` makes, so no caller can skip the check.
Those are of the whole fleet. One that takes a `LimitedOperator`, a `LimitedAdmin` or an `Actor` asks `limits` for more.
One that only reads is held to a role's limits by being given the service that `limits.seen_by` makes.
"""
