from typing import get_args, get_type_hints

import pytest

from muster_orchestrator.store import rows, tables


@pytest.mark.parametrize(
    ("row_type", "table", "left_out"),
    [
        (rows.AuditRow, tables.audit, []),
        (rows.BranchPinRow, tables.branch_pins, []),
        (rows.BrokerUserRow, tables.broker_users, ["settled"]),
        (
            rows.CatalogRow,
            tables.catalogs,
            ["sealed", "classification", "groups", "origins", "published", "held_exports"],
        ),
        (rows.CertificateRow, tables.certificates, []),
        (rows.DeployRow, tables.deploys, {"undoes"}),
        (rows.DriftRow, tables.drifts, ["cause", "resource"]),
        (rows.EnrolmentRow, tables.enrolments, []),
        (rows.EnvironmentRow, tables.environments, []),
        (rows.FreezeRow, tables.freezes, []),
        (rows.JobRow, tables.jobs, []),
        (rows.NodeRow, tables.nodes, []),
        (rows.PlanNodeRow, tables.plan_nodes, []),
        (rows.PlanRow, tables.plans, []),
        (rows.ReportSummary, tables.reports, ["sealed", "failures"]),
        (rows.PushRow, tables.pushes, []),
        (rows.DeadLetterRow, tables.dead_letters, ["sealed"]),
        (rows.RunbookRow, tables.runbook_runs, ["role", "leased_until", "sealed_invocation", "sealed_result"]),
        (rows.ScheduleRow, tables.schedules, ["role"]),
        (rows.ApprovalRow, tables.approvals, ["key", "role"]),
        (rows.ProtectionRow, tables.protections, ["approved"]),
        (rows.TaskRow, tables.tasks, ["kind", "due_at"]),
        (rows.TokenRow, tables.tokens, []),
        (rows.WorkerRow, tables.workers, {"classifies"}),
    ],
)
def test_a_row_type_has_its_tables_columns_and_their_nulls(row_type, table, left_out):
    nullable = {name: type(None) in get_args(hint) for name, hint in get_type_hints(row_type).items()}
    assert nullable == {column.name: column.nullable for column in table.c if column.name not in left_out}
