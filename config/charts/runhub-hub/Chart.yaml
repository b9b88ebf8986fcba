apiVersion: v2
name: runhub-hub
description: runhub's hub, for a MultiKueue manager. It keeps one MLRun for each job.
type: application
# make dist sets both.
version: 0.0.0
appVersion: devel
kubeVersion: ">=1.30.0-0"
