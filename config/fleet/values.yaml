# The values of the chart runhub-worker from which members/runhub-worker.yaml is rendered.
image: REGISTRY/runhub-spoke:VERSION
subjects: [runhub-hub@PROJECT.iam.gserviceaccount.com]
