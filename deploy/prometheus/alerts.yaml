# Every replica reports the backlogs that are in the database, so those take max and not sum.
groups:
  - name: countersign
    rules:
      - alert: CountersignDown
        expr: absent(countersign_database_up == 1)
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No replica is running and can reach the database, so every call fails.
      - alert: CountersignCommitsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(countersign_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Postgres is slow to commit, and every call waits for it.
      - alert: CountersignLogBacklog
        expr: countersign_commit_backlog_steps > 500
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is more than halfway to refusing new calls as overloaded."
      - alert: CountersignSealingStopped
        expr: max(countersign_seal_lag_seconds) > 60
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Events are not being sealed. The gateway's log says whether they were tampered with.
      - alert: CountersignSealerHalted
        expr: max(countersign_sealer_halted) == 1
        labels: { severity: page }
        annotations:
          summary: The log contradicts its seal, so a replica has stopped signing. Run `countersign audit verify`.
      - alert: CountersignKafkaBehind
        expr: max(countersign_relay_lag_seconds) > 300
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Kafka is over five minutes behind. The events are safe in Postgres.
      - alert: CountersignDeliveriesBehind
        expr: max(countersign_delivery_lag_seconds) > 900
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: A webhook or a notification has waited for over 15 minutes.
      - alert: CountersignAgentDown
        expr: max by (agent) (countersign_agent_health{health="down"}) == 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "A replica cannot reach the agent {{ $labels.agent }}."
      - alert: CountersignApprovalWaiting
        expr: max(countersign_approvals_oldest_seconds{state="pending"}) > 7200
        labels: { severity: ticket }
        annotations:
          summary: A request has waited for its approvers for over two hours.
      - alert: CountersignApprovedNotSent
        expr: max(countersign_approvals_open{state="approved"}) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Approved requests are held up by a freeze, a busy case or an agent that is down.
      - alert: CountersignHandoffWaiting
        expr: max(countersign_work_oldest_seconds{kind="handoff"}) > 3600
        labels: { severity: ticket }
        annotations:
          summary: Work that was handed to a person, such as a write with an unknown outcome, is over an hour old.
      - alert: CountersignEventLoopSlow
        expr: nodejs_eventloop_lag_p99_seconds > 0.2 and on (instance) countersign_database_up
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} is short of CPU."
