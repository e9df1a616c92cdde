# promtool test rules muster-alerts.test.yml
rule_files: [muster-recording.yml, muster-alerts.yml]
group_eval_order: [muster-recording, muster-alerts]
evaluation_interval: 1m

tests:
  - name: MusterOrchestratorDown fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'up{job="muster-orchestrator", instance="a"}', values: 0x200}
      - {series: 'up{job="muster-orchestrator", instance="b"}', values: 0x200}
    alert_rule_test:
      - {alertname: MusterOrchestratorDown, eval_time: 4m, exp_alerts: []}
      - alertname: MusterOrchestratorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No orchestrator answers
              description: Nodes still converge, but deploys, jobs and enrolment have stopped. Run `muster doctor` on its host.
  - name: MusterOrchestratorDown stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="muster-orchestrator", instance="a"}', values: 0x200}
      - {series: 'up{job="muster-orchestrator", instance="b"}', values: 1x200}
    alert_rule_test:
      - {alertname: MusterOrchestratorDown, eval_time: 15m, exp_alerts: []}

  - name: MusterBrokerDown fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_broker_up{instance="a"}', values: 0x200}
      - {series: 'muster_broker_up{instance="b"}', values: 0x200}
    alert_rule_test:
      - {alertname: MusterBrokerDown, eval_time: 1m, exp_alerts: []}
      - alertname: MusterBrokerDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The orchestrator can't reach RabbitMQ
              description: Nodes apply their last good catalogs. Run `muster doctor` on the orchestrator's host.
  - name: MusterBrokerDown stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_broker_up{instance="a"}', values: 1x200}
      - {series: 'muster_broker_up{instance="b"}', values: 1x200}
    alert_rule_test:
      - {alertname: MusterBrokerDown, eval_time: 12m, exp_alerts: []}

  - name: MusterDatabaseDown fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_database_up{instance="a"}', values: 0x200}
      - {series: 'muster_database_up{instance="b"}', values: 0x200}
    alert_rule_test:
      - {alertname: MusterDatabaseDown, eval_time: 1m, exp_alerts: []}
      - alertname: MusterDatabaseDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The orchestrator can't reach its database
              description: Reports wait in the broker. Run `muster doctor` on the orchestrator's host.
  - name: MusterDatabaseDown stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_database_up{instance="a"}', values: 1x200}
      - {series: 'muster_database_up{instance="b"}', values: 1x200}
    alert_rule_test:
      - {alertname: MusterDatabaseDown, eval_time: 12m, exp_alerts: []}

  - name: MusterNoWorkers fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_workers{instance="a"}', values: 0x200}
      - {series: 'muster_workers{instance="b"}', values: 0x200}
    alert_rule_test:
      - {alertname: MusterNoWorkers, eval_time: 4m, exp_alerts: []}
      - alertname: MusterNoWorkers
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is present
              description: Nodes apply their last good catalogs. Start a worker, or run `muster doctor` on one.
  - name: MusterNoWorkers stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_workers{instance="a"}', values: 2x200}
      - {series: 'muster_workers{instance="b"}', values: 2x200}
    alert_rule_test:
      - {alertname: MusterNoWorkers, eval_time: 15m, exp_alerts: []}

  - name: MusterWorkerNotScraped fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'up{job="muster-worker", instance="a"}', values: 0x200}
      - {series: 'up{job="muster-worker", instance="b"}', values: 1x200}
    alert_rule_test:
      - {alertname: MusterWorkerNotScraped, eval_time: 9m, exp_alerts: []}
      - alertname: MusterWorkerNotScraped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: muster-worker, instance: a}
            exp_annotations:
              summary: Prometheus can't reach a worker that is present
              description: Set the worker's `metrics_listen` to an address that Prometheus can reach.
  - name: MusterWorkerNotScraped stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="muster-worker", instance="a"}', values: 1x200}
      - {series: 'up{job="muster-worker", instance="b"}', values: 1x200}
    alert_rule_test:
      - {alertname: MusterWorkerNotScraped, eval_time: 20m, exp_alerts: []}

  - name: MusterRequestsWaiting fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="1.0"}', values: 0+50x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="30.0"}', values: 0+50x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="120.0"}', values: 0+100x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="+Inf"}', values: 0+100x200}
    alert_rule_test:
      - {alertname: MusterRequestsWaiting, eval_time: 14m, exp_alerts: []}
      - alertname: MusterRequestsWaiting
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, queue: scheduled}
            exp_annotations:
              summary: Catalog requests wait more than 30 seconds for a worker
              description: Raise `processes`, or add workers.
  - name: MusterRequestsWaiting stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="1.0"}', values: 0+99x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="30.0"}', values: 0+99x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="120.0"}', values: 0+100x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="scheduled", le="+Inf"}', values: 0+100x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="previews", le="1.0"}', values: 0+0x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="previews", le="30.0"}', values: 0+0x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="previews", le="120.0"}', values: 0+100x200}
      - {series: 'muster_queue_wait_seconds_bucket{queue="previews", le="+Inf"}', values: 0+100x200}
    alert_rule_test:
      - {alertname: MusterRequestsWaiting, eval_time: 25m, exp_alerts: []}

  - name: MusterCompilesFailing fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_catalog_requests_total{result="failed"}', values: 0+10x200}
      - {series: 'muster_catalog_requests_total{result="unchanged"}', values: 0+90x200}
    alert_rule_test:
      - {alertname: MusterCompilesFailing, eval_time: 14m, exp_alerts: []}
      - alertname: MusterCompilesFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than 5% of catalog requests fail
              description: The dashboard groups the failures by cause. `muster rollback` returns to the code before.
  - name: MusterCompilesFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_catalog_requests_total{result="failed"}', values: 0+1x200}
      - {series: 'muster_catalog_requests_total{result="unchanged"}', values: 0+99x200}
    alert_rule_test:
      - {alertname: MusterCompilesFailing, eval_time: 25m, exp_alerts: []}

  - name: MusterWorkerCrashes fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_worker_crashes_total', values: 0+1x200}
    alert_rule_test:
      - {alertname: MusterWorkerCrashes, eval_time: 4m, exp_alerts: []}
      - alertname: MusterWorkerCrashes
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Compile processes keep dying
              description: Look for `request_crashed` in the workers' logs.
  - name: MusterWorkerCrashes stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_worker_crashes_total', values: 0 1x200}
    alert_rule_test:
      - {alertname: MusterWorkerCrashes, eval_time: 15m, exp_alerts: []}

  - name: MusterSharedCatalogMismatch fires for a single mismatch
    interval: 1m
    input_series:
      - {series: 'muster_compiles_total{method="mismatched"}', values: 0x4 1x200}
    alert_rule_test:
      - {alertname: MusterSharedCatalogMismatch, eval_time: 4m, exp_alerts: []}
      - alertname: MusterSharedCatalogMismatch
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A catalog made from another node's compile was wrong
              description: Set `sharing = false` on the workers, run `muster cache clear`, and report `sharing_mismatch` from their logs.
  - name: MusterSharedCatalogMismatch stays quiet while checks pass
    interval: 1m
    input_series:
      - {series: 'muster_compiles_total{method="mismatched"}', values: 0x200}
      - {series: 'muster_compiles_total{method="checked"}', values: 0+1x200}
    alert_rule_test:
      - {alertname: MusterSharedCatalogMismatch, eval_time: 15m, exp_alerts: []}

  - name: MusterNodesFailing fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="failed", instance="a"}', values: 6x200}
      - {series: 'muster_nodes{status="failed", instance="b"}', values: 6x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 94x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 94x200}
    alert_rule_test:
      - {alertname: MusterNodesFailing, eval_time: 29m, exp_alerts: []}
      - alertname: MusterNodesFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The last run failed on more than 5% of nodes
              description: The dashboard groups the failures by cause.
  - name: MusterNodesFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="failed", instance="a"}', values: 4x200}
      - {series: 'muster_nodes{status="failed", instance="b"}', values: 4x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 96x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 96x200}
    alert_rule_test:
      - {alertname: MusterNodesFailing, eval_time: 40m, exp_alerts: []}

  - name: MusterNodesStale fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="stale", instance="a"}', values: 6x200}
      - {series: 'muster_nodes{status="stale", instance="b"}', values: 6x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 94x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 94x200}
    alert_rule_test:
      - {alertname: MusterNodesStale, eval_time: 29m, exp_alerts: []}
      - alertname: MusterNodesStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than 5% of nodes have stopped reporting
              description: Run `muster doctor` on one of them, and retire those that are gone.
  - name: MusterNodesStale stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="stale", instance="a"}', values: 4x200}
      - {series: 'muster_nodes{status="stale", instance="b"}', values: 4x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 96x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 96x200}
    alert_rule_test:
      - {alertname: MusterNodesStale, eval_time: 40m, exp_alerts: []}

  - name: MusterCodeNotConverging fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="changed", instance="a"}', values: 0x200}
      - {series: 'muster_nodes{status="changed", instance="b"}', values: 0x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 100x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 100x200}
      - {series: 'muster_nodes_on_current_code{instance="a"}', values: 50x200}
      - {series: 'muster_nodes_on_current_code{instance="b"}', values: 50x200}
    alert_rule_test:
      - {alertname: MusterCodeNotConverging, eval_time: 119m, exp_alerts: []}
      - alertname: MusterCodeNotConverging
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: For two hours, under 90% of nodes have been on the deployed code
              description: "`muster status` shows a halted rollout or a freeze."
  - name: MusterCodeNotConverging stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_nodes{status="changed", instance="a"}', values: 0x200}
      - {series: 'muster_nodes{status="changed", instance="b"}', values: 0x200}
      - {series: 'muster_nodes{status="unchanged", instance="a"}', values: 100x200}
      - {series: 'muster_nodes{status="unchanged", instance="b"}', values: 100x200}
      - {series: 'muster_nodes_on_current_code', values: 0+3x33 100x170}
    alert_rule_test:
      - {alertname: MusterCodeNotConverging, eval_time: 130m, exp_alerts: []}

  - name: MusterDriftPersists fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_drifted_nodes{instance="a"}', values: 3x200}
      - {series: 'muster_drifted_nodes{instance="b"}', values: 3x200}
    alert_rule_test:
      - {alertname: MusterDriftPersists, eval_time: 119m, exp_alerts: []}
      - alertname: MusterDriftPersists
        eval_time: 130m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Runs have found drift for two hours on end
              description: Something keeps changing what muster manages. The dashboard lists drift by resource.
  - name: MusterDriftPersists stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_drifted_nodes', values: 3x30 0x170}
    alert_rule_test:
      - {alertname: MusterDriftPersists, eval_time: 130m, exp_alerts: []}

  - name: MusterReportsBacklog fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_queue_depth{queue="reports"}', values: 2000+100x200}
    alert_rule_test:
      - {alertname: MusterReportsBacklog, eval_time: 14m, exp_alerts: []}
      - alertname: MusterReportsBacklog
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, queue: reports}
            exp_annotations:
              summary: The orchestrator stores reports more slowly than they arrive
              description: Check the database, or add a replica on PostgreSQL.
  - name: MusterReportsBacklog stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_queue_depth{queue="reports"}', values: 5000-1000x5 0x200}
    alert_rule_test:
      - {alertname: MusterReportsBacklog, eval_time: 25m, exp_alerts: []}

  - name: MusterDeadLetters fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_dead_letters', values: 0 4x200}
    alert_rule_test:
      - {alertname: MusterDeadLetters, eval_time: 4m, exp_alerts: []}
      - alertname: MusterDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Messages were given up on in the last hour
              description: Look for `message_refused` in the services' logs. A wrong clock is one cause.
  - name: MusterDeadLetters stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_dead_letters', values: 4x200}
    alert_rule_test:
      - {alertname: MusterDeadLetters, eval_time: 15m, exp_alerts: []}

  - name: MusterReportProcessorFailing fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_report_processor_failures_total{processor="http",reason="error"}', values: 0+1x200}
    alert_rule_test:
      - {alertname: MusterReportProcessorFailing, eval_time: 25m, exp_alerts: []}
      - alertname: MusterReportProcessorFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, processor: http}
            exp_annotations:
              summary: A report processor keeps failing
              description: Look for `report_processor_failed` in the orchestrator's log.
  - name: MusterReportProcessorFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_report_processor_failures_total{processor="http",reason="error"}', values: 0 3x200}
    alert_rule_test:
      - {alertname: MusterReportProcessorFailing, eval_time: 40m, exp_alerts: []}

  - name: MusterCertificateExpiring fires, once it has lasted
    interval: 1m
    input_series:
      - {series: 'muster_certificate_expiry_timestamp_seconds{role="broker"}', values: 864000x200}
    alert_rule_test:
      - {alertname: MusterCertificateExpiring, eval_time: 59m, exp_alerts: []}
      - alertname: MusterCertificateExpiring
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, role: broker}
            exp_annotations:
              summary: A certificate expires within 14 days
              description: For the broker's, see that muster-broker-keys runs. For others, look for `renewal_failed` in their logs.
  - name: MusterCertificateExpiring stays quiet
    interval: 1m
    input_series:
      - {series: 'muster_certificate_expiry_timestamp_seconds{role="broker"}', values: 2592000x200}
    alert_rule_test:
      - {alertname: MusterCertificateExpiring, eval_time: 70m, exp_alerts: []}
