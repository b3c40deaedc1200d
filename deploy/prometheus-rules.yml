# Alert rules for Plimsoll. Name this file under `rule_files` in prometheus.yml.
# Replicas report the same gauges, so each rule joins those of one scrape job.
groups:
  - name: plimsoll
    rules:
      # Counters are checked every 6 hours, so this is two checks in a row.
      - alert: PlimsollSustainedDrift
        expr: max by (job, bucket) (abs(plimsoll_quota_reconcile_drift_bytes)) > 0
        for: 7h
        labels: { severity: warning }
        annotations:
          summary: The counters of bucket {{ $labels.bucket }} keep drifting from its rows.
          description: Look for something other than Plimsoll that writes to its database.

      # A full tenant is refused all day, so a spike is measured against the hour before.
      - alert: PlimsollSpikeOf403s
        expr: |
          sum by (job) (rate(plimsoll_http_requests_total{code="403"}[5m])) > 1
          unless
          sum by (job) (rate(plimsoll_http_requests_total{code="403"}[5m]))
            <= 3 * sum by (job) (rate(plimsoll_http_requests_total{code="403"}[1h] offset 30m))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Far more S3 requests than usual get a 403.
          description: If plimsoll_refusals_total rises too, a limit refuses them. Otherwise it is a key or a signature.

      - alert: PlimsollJobPaused
        expr: max by (job, task) (plimsoll_paused_jobs) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The job {{ $labels.task }} is paused.
          description: Run `plimsoll maintenance list`, mend the cause, and then `plimsoll maintenance resume --all`.

      - alert: PlimsollReconciliationStale
        expr: min by (job) (plimsoll_last_reconciliation_age_seconds - plimsoll_reconciliation_interval_seconds) > 86400
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The comparison of the store with the ledger is over a day late.
          description: Run `plimsoll reconcile`, and check that some process has the role inventory-reconcile.

      # The first is due a week after the first start.
      - alert: PlimsollNeverReconciled
        expr: max by (job) (plimsoll_buckets) > 0 unless max by (job) (plimsoll_last_reconciliation_age_seconds)
        for: 8d
        labels: { severity: warning }
        annotations:
          summary: The store has never been compared with the ledger.
          description: Run `plimsoll reconcile`, and check that some process has the role inventory-reconcile.

      - alert: PlimsollFeedLagging
        expr: max by (job, feed) (plimsoll_feed_lag_seconds) > 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The feed {{ $labels.feed }} is over an hour behind.
          description: Nothing is lost while it waits. Check its sink.

      - alert: PlimsollServerErrors
        expr: |
          sum by (job) (rate(plimsoll_http_requests_total{code="500"}[5m]))
            > 0.01 * sum by (job) (rate(plimsoll_http_requests_total[5m]))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of S3 requests get a 500.
          description: The log has the cause of each, under the request's id.
