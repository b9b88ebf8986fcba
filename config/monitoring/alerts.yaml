# Prometheus alerts for runhub. docs/alerts.md has the set-up, and a runbook for each.
groups:
# Every replica of a hub serves every metric, under one job. The clause
#   unless on (job, instance) (runhub_leader == 0 and on (job) runhub_leader == 1)
# drops a standby's view while there is a leader. Between two leaders the standby's counts, so
# that a handover neither resolves an alert nor restarts its wait.
#
# A scraper that sets a cluster label of its own renames the hub's to exported_cluster.
- name: runhub-hub
  rules:
  - alert: RunhubHubDown
    expr: absent(runhub_leader == 1)
    # Far longer than a handover, and well within the 15 minutes that a standby remembers.
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: No runhub hub is leading, so no MLRun is written.
      runbook: docs/alerts.md#runhubhubdown

  # A hub can hold the Lease, and still be refused every MLRun.
  - alert: RunhubHubNotReady
    expr: runhub_ready == 0
    # Outlasts a restart of the manager's API server, and the first list of a large fleet.
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: The hub at {{ $labels.instance }} cannot read or write the manager.
      runbook: docs/alerts.md#runhubhubnotready

  # Each replica can have a database of its own, so a standby's counts too.
  - alert: RunhubHistoryFault
    expr: runhub_history_fault == 1
    # Outlasts a restart or a failover of PostgreSQL.
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: The history of the hub at {{ $labels.instance }} is {{ $labels.fault }}, so runs wait in its memory.
      runbook: docs/alerts.md#runhubhistoryfault

  - alert: RunhubNotificationsLate
    # Slack's messages can be 10 minutes apart.
    expr: runhub_notifications_oldest_pending_seconds > 1800
    labels:
      severity: warning
    annotations:
      summary: The destination {{ $labels.destination }} has not taken an event for 30 minutes.
      runbook: docs/alerts.md#runhubnotificationslate

  - alert: RunhubWorkerDisconnected
    expr: |
      min by (job, cluster, exported_cluster) (
        runhub_worker_connected
        unless on (job, instance) (runhub_leader == 0 and on (job) runhub_leader == 1)
      ) == 0
    # Outlasts a restart of the worker's API server, and warns before Kueue's default of 15
    # minutes moves its jobs.
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: The hub cannot watch worker {{ or $labels.exported_cluster $labels.cluster }}.
      runbook: docs/alerts.md#runhubworkerdisconnected

  - alert: RunhubExportBacklog
    # Age, not size: one stuck region matters, and a burst that drains does not. Ten minutes is
    # five tries at the longest backoff.
    expr: |
      max by (job) (
        runhub_export_oldest_pending_seconds
        unless on (job, instance) (runhub_leader == 0 and on (job) runhub_leader == 1)
      ) > 600
    # Gives a hub that has just started the time to catch up.
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: A write to ML Diagnostics has been due for {{ $value | humanizeDuration }}.
      runbook: docs/alerts.md#runhubexportbacklog

  - alert: RunhubKindNotWatched
    expr: |
      max by (job, cluster, exported_cluster) (
        runhub_unwatched_kinds
        unless on (job, instance) (runhub_leader == 0 and on (job) runhub_leader == 1)
      ) > 0
    # A CRD that is being removed fails for a moment, and so do roles in the middle of an upgrade.
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: The hub cannot watch {{ $value }} kind(s) of job on {{ or $labels.exported_cluster $labels.cluster }}.
      runbook: docs/alerts.md#runhubkindnotwatched

  - alert: RunhubStrayCopy
    expr: |
      max by (job, cluster, exported_cluster) (
        runhub_stray_copies
        unless on (job, instance) (runhub_leader == 0 and on (job) runhub_leader == 1)
      ) > 0
    # Kueue collects the copies that it can reach once a minute.
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: Worker {{ or $labels.exported_cluster $labels.cluster }} runs {{ $value }} job(s) that nobody waits for.
      runbook: docs/alerts.md#runhubstraycopy

- name: runhub-spoke
  rules:
  - alert: RunhubRepairWithheld
    # Only the leading spoke reports problems. Not aggregated, since the scraper's own labels are
    # all that says which cluster this is.
    expr: runhub_spoke_problems{reason="RepairWithheld"} > 0
    # The Job's owner gets an Event at once. This is for when they have not acted on it.
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: The spoke may not repair the placement of {{ $value }} Job(s).
      runbook: docs/alerts.md#runhubrepairwithheld
