# Each node runs:  mutscope record --keep 60s --metrics 0.0.0.0:9464 -- ./service
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: mutscope
    static_configs:
      - targets:
          - node-1.example:9464
          - node-2.example:9464
          - node-3.example:9464
