# Each orchestrator replica reports the whole fleet's gauges, so those take `max`. Counters and histograms add up.
groups:
  - name: muster-recording
    rules:
      - record: status:muster_nodes:max
        expr: max by (status) (muster_nodes)
      - record: queue:muster_queue_depth:max
        expr: max by (queue) (muster_queue_depth)
      - record: fleet:muster_nodes_failed:ratio
        expr: max(muster_nodes{status="failed"}) / (sum(status:muster_nodes:max) > 0)
      - record: fleet:muster_nodes_stale:ratio
        expr: max(muster_nodes{status="stale"}) / (sum(status:muster_nodes:max) > 0)
      - record: fleet:muster_nodes_on_current_code:ratio
        expr: max(muster_nodes_on_current_code) / (sum(status:muster_nodes:max) > 0)
      - record: result:muster_catalog_requests:rate5m
        expr: sum by (result) (rate(muster_catalog_requests_total[5m]))
      - record: pool:muster_cache_hits:ratio_rate5m
        expr: >-
          sum(result:muster_catalog_requests:rate5m{result=~"cached|unchanged"})
          / (sum(result:muster_catalog_requests:rate5m) > 0)
      - record: pool:muster_compile_duration_seconds:p95_5m
        expr: histogram_quantile(0.95, sum by (le) (rate(muster_compile_duration_seconds_bucket[5m])))
      - record: queue:muster_queue_wait_seconds:p95_5m
        expr: histogram_quantile(0.95, sum by (le, queue) (rate(muster_queue_wait_seconds_bucket[5m])))
      - record: fleet:muster_ingest_lag_seconds:p95_5m
        expr: histogram_quantile(0.95, sum by (le) (rate(muster_ingest_lag_seconds_bucket[5m])))
