# Put the orchestrator's name in place of `muster:8144`. With several replicas, list each one under `targets`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - muster-recording.yml
  - muster-alerts.yml

scrape_configs:
  - job_name: muster-orchestrator
    scheme: https
    authorization:
      type: Bearer
      credentials_file: muster/token
    tls_config:
      ca_file: muster/ca.pem
    static_configs:
      - targets: ["muster:8144"]

  - job_name: muster-worker
    http_sd_configs:
      - url: https://muster:8144/discovery/workers
        refresh_interval: 15s
        authorization:
          # In service discovery, Prometheus 2.42 has no default for this.
          type: Bearer
          credentials_file: muster/token
        tls_config:
          ca_file: muster/ca.pem
