# Copied from config/rbac/account.yaml by make generate. DO NOT EDIT.
# The hub's identity, on the manager and on each worker.
apiVersion: v1
kind: Namespace
metadata:
  name: runhub-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runhub-hub
  namespace: runhub-system
