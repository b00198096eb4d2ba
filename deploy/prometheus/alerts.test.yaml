rule_files: [alerts.yaml]
tests:
  - name: one replica that is left is enough, and none is not
    interval: 1m
    input_series:
      - { series: 'countersign_database_up{instance="a"}', values: "0x10" }
      - { series: 'countersign_database_up{instance="b"}', values: "1x4 stale" }
    alert_rule_test:
      - { eval_time: 4m, alertname: CountersignDown }
      - eval_time: 7m
        alertname: CountersignDown
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: No replica is running and can reach the database, so every call fails.
  - name: one halted sealer pages, though another replica seals
    interval: 1m
    input_series:
      - { series: 'countersign_sealer_halted{instance="a"}', values: "0x10" }
      - { series: 'countersign_sealer_halted{instance="b"}', values: "0x4 1x5" }
    alert_rule_test:
      - { eval_time: 4m, alertname: CountersignSealerHalted }
      - eval_time: 6m
        alertname: CountersignSealerHalted
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: The log contradicts its seal, so a replica has stopped signing. Run `countersign audit verify`.
