groups:
  - name: muster-alerts
    rules:
      - alert: MusterOrchestratorDown
        expr: absent(up{job="muster-orchestrator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No orchestrator answers
          description: Nodes still converge, but deploys, jobs and enrolment have stopped. Run `muster doctor` on its host.

      - alert: MusterBrokerDown
        expr: max(muster_broker_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The orchestrator can't reach RabbitMQ
          description: Nodes apply their last good catalogs. Run `muster doctor` on the orchestrator's host.

      - alert: MusterDatabaseDown
        expr: max(muster_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The orchestrator can't reach its database
          description: Reports wait in the broker. Run `muster doctor` on the orchestrator's host.

      - alert: MusterNoWorkers
        expr: max(muster_workers) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is present
          description: Nodes apply their last good catalogs. Start a worker, or run `muster doctor` on one.

      - alert: MusterWorkerNotScraped
        expr: up{job="muster-worker"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus can't reach a worker that is present
          description: Set the worker's `metrics_listen` to an address that Prometheus can reach.

      - alert: MusterRequestsWaiting
        expr: queue:muster_queue_wait_seconds:p95_5m{queue!="previews"} > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Catalog requests wait more than 30 seconds for a worker
          description: Raise `processes`, or add workers.

      - alert: MusterCompilesFailing
        expr: >-
          sum(result:muster_catalog_requests:rate5m{result="failed"})
          / sum(result:muster_catalog_requests:rate5m) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of catalog requests fail
          description: The dashboard groups the failures by cause. `muster rollback` returns to the code before.

      - alert: MusterWorkerCrashes
        expr: sum(increase(muster_worker_crashes_total[15m])) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Compile processes keep dying
          description: Look for `request_crashed` in the workers' logs.

      - alert: MusterSharedCatalogMismatch
        expr: sum(increase(muster_compiles_total{method="mismatched"}[1h])) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A catalog made from another node's compile was wrong
          description: Set `sharing = false` on the workers, run `muster cache clear`, and report `sharing_mismatch` from their logs.

      - alert: MusterNodesFailing
        expr: fleet:muster_nodes_failed:ratio > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last run failed on more than 5% of nodes
          description: The dashboard groups the failures by cause.

      - alert: MusterNodesStale
        expr: fleet:muster_nodes_stale:ratio > 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of nodes have stopped reporting
          description: Run `muster doctor` on one of them, and retire those that are gone.

      - alert: MusterCodeNotConverging
        expr: fleet:muster_nodes_on_current_code:ratio < 0.9
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: For two hours, under 90% of nodes have been on the deployed code
          description: "`muster status` shows a halted rollout or a freeze."

      - alert: MusterDriftPersists
        expr: max(muster_drifted_nodes) > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Runs have found drift for two hours on end
          description: Something keeps changing what muster manages. The dashboard lists drift by resource.

      - alert: MusterReportsBacklog
        expr: queue:muster_queue_depth:max{queue=~"reports|records"} > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The orchestrator stores reports more slowly than they arrive
          description: Check the database, or add a replica on PostgreSQL.

      - alert: MusterDeadLetters
        expr: max(muster_dead_letters) > max(min_over_time(muster_dead_letters[1h]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Messages were given up on in the last hour
          description: Look for `message_refused` in the services' logs. A wrong clock is one cause.

      - alert: MusterReportProcessorFailing
        expr: sum by (processor) (rate(muster_report_processor_failures_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A report processor keeps failing
          description: Look for `report_processor_failed` in the orchestrator's log.

      - alert: MusterCertificateExpiring
        expr: min by (role) (muster_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A certificate expires within 14 days
          description: For the broker's, see that muster-broker-keys runs. For others, look for `renewal_failed` in their logs.
