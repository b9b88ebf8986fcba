# Rolls the folder members out to the fleet's workers. Fill in the capitals, here and there, and run:
#   gcloud container fleet packages create runhub-worker --project PROJECT --source fleetpackage.yaml
resourceBundleSelector:
  cloudBuildRepository:
    name: projects/PROJECT/locations/us-central1/connections/CONNECTION/repositories/REPOSITORY
    tag: TAG
    # It needs roles/configdelivery.resourceBundlePublisher, roles/logging.logWriter and
    # roles/artifactregistry.writer.
    serviceAccount: projects/PROJECT/serviceAccounts/BUILDER@PROJECT.iam.gserviceaccount.com
    path: fleet/members
target:
  fleet:
    project: projects/PROJECT
    selector:
      matchLabels: {runhub: worker}
rolloutStrategy:
  rolling:
    maxConcurrent: 1
