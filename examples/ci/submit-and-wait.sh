#!/bin/sh
# Submits the job in a file, and exits as `runhub wait` does: with 0 only if the job succeeds.
# It needs credentials for the manager alone.
set -eu

job=$(kubectl create --filename "${1:?name a file with one job}" --output name)

status=0
runhub wait "$job" --timeout "${TIMEOUT:-48h}" || status=$?
if [ "$status" -ne 0 ]; then
	# Neither has anything to show for a job that never started.
	runhub describe "$job" || true
	runhub logs "$job" --tail 50 || true
fi
exit "$status"
