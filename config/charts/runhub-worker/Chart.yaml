apiVersion: v2
name: runhub-worker
description: runhub's spoke, and the hub's read-only role, for a MultiKueue worker.
type: application
# make dist sets both.
version: 0.0.0
appVersion: devel
kubeVersion: ">=1.30.0-0"
