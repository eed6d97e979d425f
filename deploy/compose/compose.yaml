# Watches a load test on this Linux host:
#
#   docker compose -f deploy/compose/compose.yaml up --build --detach
#
# Grafana is then at http://127.0.0.1:3000. All three share the host's network,
# so that pinchpoint sees its sockets, and listen on loopback only.
name: pinchpoint

services:
  pinchpoint:
    build: ../..
    command:
      - --web.listen-address=127.0.0.1:10187
    network_mode: host
    pid: host
    cgroup: host
    cap_drop: [ALL]
    cap_add: [SYS_PTRACE, DAC_READ_SEARCH, BPF, PERFMON]
    # Docker's default profiles forbid reading /proc entries of processes outside the container.
    security_opt: [apparmor=unconfined, label=disable]
    read_only: true
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    network_mode: host
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/pinchpoint.rules.yml:/etc/prometheus/pinchpoint.rules.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      # Otherwise admin/admin would work for every user of the host.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
    network_mode: host
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/pinchpoint.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/pinchpoint.yml:ro
      - ../../dashboards:/etc/grafana/dashboards:ro
    restart: unless-stopped

volumes:
  prometheus:
