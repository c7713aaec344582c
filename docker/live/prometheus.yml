scrape_configs:
  - job_name: cachequake
    scrape_interval: 1s # a trial lasts only seconds
    static_configs:
      - targets: ['127.0.0.1:9464']
