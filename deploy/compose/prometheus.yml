global:
  scrape_interval: 2s
  evaluation_interval: 5s

rule_files:
  - pinchpoint.rules.yml

scrape_configs:
  - job_name: pinchpoint
    static_configs:
      - targets: ["127.0.0.1:10187"]
