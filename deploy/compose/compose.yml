# A fleet's servers on one host. Set the four variables of env.example in .env, then: docker compose up --detach
name: muster

x-muster: &muster
  image: muster
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: muster
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, muster]
      interval: 5s
      retries: 24

  # Makes the CA and the settings, the first time only, and hands RabbitMQ its certificate.
  init:
    <<: *muster
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Containerfile
    user: root
    entrypoint: [sh, -ec]
    command:
      - |
        [ -e /etc/muster/orchestrator.toml ] || muster init --name "$$FLEET_HOST" --name muster --broker "$$FLEET_HOST"
        chown 999 /broker
        [ -e /broker/key.pem ] || install -o 999 -m 600 /etc/muster/broker/*.pem /broker
    environment:
      FLEET_HOST: ${FLEET_HOST:?}
      MUSTER_BROKER_ADMIN: https://muster-admin:${BROKER_PASSWORD:?}@rabbitmq:15671
      MUSTER_DATABASE: postgresql://muster:${DATABASE_PASSWORD:?}@postgres/muster
    volumes: ["config:/etc/muster", "orchestrator:/var/lib/muster/orchestrator", "broker-files:/broker"]
    depends_on:
      postgres: {condition: service_healthy}

  rabbitmq:
    image: rabbitmq:4.2
    restart: unless-stopped
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: muster-admin
      RABBITMQ_DEFAULT_PASS: ${BROKER_PASSWORD:?}
    ports: ["5671:5671"]
    networks:
      default:
        # Nodes and containers then know the broker by one name.
        aliases: ["${FLEET_HOST:?}"]
    ulimits:
      nofile: 65536
    volumes:
      - ../rabbitmq/muster.conf:/etc/rabbitmq/conf.d/50-muster.conf:ro
      - ../rabbitmq/enabled_plugins:/etc/rabbitmq/enabled_plugins:ro
      - broker-files:/etc/rabbitmq/muster:ro
      - rabbitmq:/var/lib/rabbitmq
    depends_on:
      init: {condition: service_completed_successfully}

  # Keeps RabbitMQ's certificate and CAs up to date through a rotation.
  broker-keys:
    <<: *muster
    restart: unless-stopped
    command: [broker-keys]
    user: "999"
    cap_drop: [ALL]
    environment:
      MUSTER_ORCHESTRATORS: https://muster:8143
    volumes: ["broker-files:/etc/rabbitmq/muster"]
    depends_on:
      orchestrator: {condition: service_healthy}

  orchestrator:
    <<: *muster
    restart: unless-stopped
    command: [orchestrator, --config, /etc/muster/orchestrator.toml]
    cap_drop: [ALL]
    ports: ["8143:8143", "8144:8144"]
    networks:
      default:
        aliases: [muster]
    volumes: ["config:/etc/muster:ro", "orchestrator:/var/lib/muster/orchestrator"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - |
          import ssl, urllib.request
          trusted = ssl.create_default_context(cafile="/var/lib/muster/orchestrator/ca.pem")
          urllib.request.urlopen("https://muster:8144/ready", context=trusted)
      interval: 10s
      start_period: 2m
    depends_on:
      init: {condition: service_completed_successfully}
      rabbitmq: {condition: service_started}

  # Makes Prometheus's token, and one with which the worker can join within the hour.
  tokens:
    <<: *muster
    user: root
    entrypoint: [sh, -ec]
    command:
      - |
        muster tokens join --role worker > /join/token
        [ -s /prometheus/token ] || muster tokens create prometheus > /prometheus/token
        cp /etc/muster/broker/ca.pem /prometheus/
        chown nobody /prometheus/*
        chmod 600 /join/token /prometheus/token
    environment:
      MUSTER_URL: https://muster:8144
    volumes: ["config:/etc/muster:ro", "join:/join", "prometheus-login:/prometheus"]
    depends_on:
      orchestrator: {condition: service_healthy}

  worker:
    <<: *muster
    restart: unless-stopped
    hostname: worker
    user: root
    cap_drop: [ALL]
    cap_add: [SETUID, SETGID, KILL, CHOWN]
    entrypoint: [tini, --, sh, -ec]
    command: ["MUSTER_TOKEN=$$(cat /join/token) exec muster worker"]
    environment:
      MUSTER_PROCESSES: ${WORKER_PROCESSES:-1:4}
      MUSTER_COMPILE_USER: muster-compile
      MUSTER_METRICS_LISTEN: 0.0.0.0:9143
    stop_grace_period: 5m
    volumes: ["join:/join:ro", "worker:/var/lib/muster/worker"]
    depends_on:
      tokens: {condition: service_completed_successfully}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/muster-recording.yml:/etc/prometheus/muster-recording.yml:ro
      - ../prometheus/muster-alerts.yml:/etc/prometheus/muster-alerts.yml:ro
      - prometheus-login:/etc/prometheus/muster:ro
      - prometheus:/prometheus
    depends_on:
      tokens: {condition: service_completed_successfully}

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/muster:ro
      - grafana:/var/lib/grafana

volumes:
  broker-files:
  config:
  grafana:
  join:
  orchestrator:
  postgres:
  prometheus:
  prometheus-login:
  rabbitmq:
  worker:
