# For `promtool test rules`. A sample is a minute, and "1x9" is ten of them. Replica a leads at first.
rule_files: [../../../config/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
- name: all is well, and only the standby's view is bad
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x40}
  - {series: 'runhub_leader{job="hub", instance="b"}', values: 0x40}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="w1"}', values: 1x40}
  - {series: 'runhub_worker_connected{job="hub", instance="b", cluster="w1"}', values: 0x40}
  - {series: 'runhub_export_oldest_pending_seconds{job="hub", instance="a"}', values: 0x40}
  - {series: 'runhub_export_oldest_pending_seconds{job="hub", instance="b"}', values: 0+60x40}
  - {series: 'runhub_stray_copies{job="hub", instance="b", cluster="w1"}', values: 1x40}
  alert_rule_test:
  - {eval_time: 40m, alertname: RunhubHubDown}
  - {eval_time: 40m, alertname: RunhubWorkerDisconnected}
  - {eval_time: 40m, alertname: RunhubExportBacklog}
  - {eval_time: 40m, alertname: RunhubStrayCopy}

- name: the leader is refused from the tenth minute, and the standby has a short outage
  interval: 1m
  input_series:
  - {series: 'runhub_ready{job="hub", instance="a"}', values: 1x9 0x10}
  - {series: 'runhub_ready{job="hub", instance="b"}', values: 1x11 0x2 1x5}
  alert_rule_test:
  - {eval_time: 14m, alertname: RunhubHubNotReady}
  - eval_time: 15m
    alertname: RunhubHubNotReady
    exp_alerts:
    - exp_labels: {severity: critical, job: hub, instance: a}
      exp_annotations: {summary: 'The hub at a cannot read or write the manager.', runbook: 'docs/alerts.md#runhubhubnotready'}

- name: both replicas vanish
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x9 stale}
  - {series: 'runhub_leader{job="hub", instance="b"}', values: 0x9 stale}
  alert_rule_test:
  - {eval_time: 14m, alertname: RunhubHubDown}
  - eval_time: 15m
    alertname: RunhubHubDown
    exp_alerts: &down
    - exp_labels: {severity: critical}
      exp_annotations: {summary: 'No runhub hub is leading, so no MLRun is written.', runbook: 'docs/alerts.md#runhubhubdown'}

- name: both replicas run, and neither leads until the tenth minute
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 0x9 1}
  - {series: 'runhub_leader{job="hub", instance="b"}', values: 0x10}
  alert_rule_test:
  - {eval_time: 9m, alertname: RunhubHubDown, exp_alerts: *down}
  - {eval_time: 10m, alertname: RunhubHubDown}

- name: the only replica keeps crashing before it leads
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 0 stale 0 stale 0 stale}
  alert_rule_test:
  - {eval_time: 5m, alertname: RunhubHubDown, exp_alerts: *down}

- name: one alert for each fault, which outlasts a handover from minute 20 to 22 and ends with the fault
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x19 stale}
  - {series: 'runhub_leader{job="hub", instance="b"}', values: 0x21 1x9}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="w1"}', values: 0x19 stale}
  - {series: 'runhub_worker_connected{job="hub", instance="b", cluster="w1"}', values: 0x29 1}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="w2"}', values: 1x19 stale}
  - {series: 'runhub_worker_connected{job="hub", instance="b", cluster="w2"}', values: 1x30}
  - {series: 'runhub_export_oldest_pending_seconds{job="hub", instance="a"}', values: 1200x19 stale}
  - {series: 'runhub_export_oldest_pending_seconds{job="hub", instance="b"}', values: 1200x29 0}
  - {series: 'runhub_stray_copies{job="hub", instance="a", cluster="w2"}', values: 2x19 stale}
  - {series: 'runhub_stray_copies{job="hub", instance="b", cluster="w2"}', values: 2x29 stale}
  alert_rule_test:
  - {eval_time: 21m, alertname: RunhubHubDown}

  - {eval_time: 9m, alertname: RunhubWorkerDisconnected}
  - eval_time: 10m
    alertname: RunhubWorkerDisconnected
    exp_alerts: &disconnected
    - exp_labels: {severity: warning, job: hub, cluster: w1}
      exp_annotations: {summary: The hub cannot watch worker w1., runbook: 'docs/alerts.md#runhubworkerdisconnected'}
  - {eval_time: 21m, alertname: RunhubWorkerDisconnected, exp_alerts: *disconnected}
  - {eval_time: 23m, alertname: RunhubWorkerDisconnected, exp_alerts: *disconnected}
  - {eval_time: 30m, alertname: RunhubWorkerDisconnected}

  - {eval_time: 9m, alertname: RunhubExportBacklog}
  - eval_time: 10m
    alertname: RunhubExportBacklog
    exp_alerts: &backlog
    - exp_labels: {severity: warning, job: hub}
      exp_annotations: {summary: A write to ML Diagnostics has been due for 20m 0s., runbook: 'docs/alerts.md#runhubexportbacklog'}
  - {eval_time: 21m, alertname: RunhubExportBacklog, exp_alerts: *backlog}
  - {eval_time: 23m, alertname: RunhubExportBacklog, exp_alerts: *backlog}
  - {eval_time: 30m, alertname: RunhubExportBacklog}

  - {eval_time: 4m, alertname: RunhubStrayCopy}
  - eval_time: 5m
    alertname: RunhubStrayCopy
    exp_alerts: &stray
    - exp_labels: {severity: warning, job: hub, cluster: w2}
      exp_annotations: {summary: Worker w2 runs 2 job(s) that nobody waits for., runbook: 'docs/alerts.md#runhubstraycopy'}
  - {eval_time: 21m, alertname: RunhubStrayCopy, exp_alerts: *stray}
  - {eval_time: 23m, alertname: RunhubStrayCopy, exp_alerts: *stray}
  - {eval_time: 30m, alertname: RunhubStrayCopy}

- name: the role on the manager lacks two kinds
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x20}
  - {series: 'runhub_unwatched_kinds{job="hub", instance="a", cluster="(manager)"}', values: 2x15 0x5}
  - {series: 'runhub_unwatched_kinds{job="hub", instance="a", cluster="w1"}', values: 0x20}
  alert_rule_test:
  - {eval_time: 9m, alertname: RunhubKindNotWatched}
  - eval_time: 10m
    alertname: RunhubKindNotWatched
    exp_alerts:
    - exp_labels: {severity: warning, job: hub, cluster: (manager)}
      exp_annotations: {summary: The hub cannot watch 2 kind(s) of job on (manager)., runbook: 'docs/alerts.md#runhubkindnotwatched'}
  - {eval_time: 18m, alertname: RunhubKindNotWatched}

- name: another hub's healthy worker of the same name hides nothing
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x10}
  - {series: 'runhub_leader{job="other", instance="a"}', values: 1x10}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="w1"}', values: 0x10}
  - {series: 'runhub_worker_connected{job="other", instance="a", cluster="w1"}', values: 1x10}
  alert_rule_test:
  - {eval_time: 10m, alertname: RunhubWorkerDisconnected, exp_alerts: *disconnected}

- name: the scraper has a cluster label of its own
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a", cluster="manager"}', values: 1x10}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="manager", exported_cluster="w1"}', values: 0x10}
  - {series: 'runhub_worker_connected{job="hub", instance="a", cluster="manager", exported_cluster="w2"}', values: 1x10}
  - {series: 'runhub_stray_copies{job="hub", instance="a", cluster="manager", exported_cluster="w2"}', values: 1x10}
  alert_rule_test:
  - eval_time: 10m
    alertname: RunhubWorkerDisconnected
    exp_alerts:
    - exp_labels: {severity: warning, job: hub, cluster: manager, exported_cluster: w1}
      exp_annotations: {summary: The hub cannot watch worker w1., runbook: 'docs/alerts.md#runhubworkerdisconnected'}
  - eval_time: 10m
    alertname: RunhubStrayCopy
    exp_alerts:
    - exp_labels: {severity: warning, job: hub, cluster: manager, exported_cluster: w2}
      exp_annotations: {summary: Worker w2 runs 1 job(s) that nobody waits for., runbook: 'docs/alerts.md#runhubstraycopy'}

- name: an export that is always busy, but never over ten minutes late
  interval: 1m
  input_series:
  - {series: 'runhub_leader{job="hub", instance="a"}', values: 1x30}
  - {series: 'runhub_export_oldest_pending_seconds{job="hub", instance="a"}', values: 600x30}
  alert_rule_test:
  - {eval_time: 30m, alertname: RunhubExportBacklog}

- name: one spoke withholds repairs, and another has a different problem
  interval: 1m
  input_series:
  - {series: 'runhub_spoke_problems{cluster="w1", reason="RepairWithheld"}', values: 3x19 stale}
  - {series: 'runhub_spoke_problems{cluster="w2", reason="ImagePullFailed"}', values: 1x20}
  alert_rule_test:
  - {eval_time: 14m, alertname: RunhubRepairWithheld}
  - eval_time: 15m
    alertname: RunhubRepairWithheld
    exp_alerts:
    - exp_labels: {severity: warning, cluster: w1, reason: RepairWithheld}
      exp_annotations: {summary: The spoke may not repair the placement of 3 Job(s)., runbook: 'docs/alerts.md#runhubrepairwithheld'}
  - {eval_time: 20m, alertname: RunhubRepairWithheld}

- name: the leader's database restarts, and the standby's disk stays full
  interval: 1m
  input_series:
  - {series: 'runhub_history_fault{job="hub", instance="a", fault="Unreachable"}', values: 1x3 0x10}
  - {series: 'runhub_history_fault{job="hub", instance="b", fault="Full"}', values: 1x9 0x4}
  alert_rule_test:
  - {eval_time: 4m, alertname: RunhubHistoryFault}
  - eval_time: 5m
    alertname: RunhubHistoryFault
    exp_alerts:
    - exp_labels: {severity: critical, job: hub, instance: b, fault: Full}
      exp_annotations: {summary: 'The history of the hub at b is Full, so runs wait in its memory.', runbook: 'docs/alerts.md#runhubhistoryfault'}
  - {eval_time: 10m, alertname: RunhubHistoryFault}

- name: a receiver that takes nothing
  interval: 1m
  input_series:
  - {series: 'runhub_notifications_oldest_pending_seconds{job="hub", destination="ops"}', values: 0+60x35 0x4}
  alert_rule_test:
  - {eval_time: 29m, alertname: RunhubNotificationsLate}
  - eval_time: 32m
    alertname: RunhubNotificationsLate
    exp_alerts:
    - exp_labels: {severity: warning, job: hub, destination: ops}
      exp_annotations: {summary: The destination ops has not taken an event for 30 minutes., runbook: 'docs/alerts.md#runhubnotificationslate'}
  - {eval_time: 38m, alertname: RunhubNotificationsLate}
