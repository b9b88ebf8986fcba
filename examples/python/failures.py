#!/usr/bin/env python3
"""Lists a namespace's failed runs with their causes: RUNHUB_TOKEN=... failures.py NAMESPACE

The token is one for the manager, whose user may list MLRuns in that namespace.
"""

import json
import os
import ssl
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request


def find_hub():
    """Returns the address and the CA that the newest hub has published on the manager."""
    command = ["kubectl", "get", "configmap", "runhub-hubs", "--namespace=runhub-system", "--output=json"]
    published = json.loads(subprocess.check_output(command))["data"]
    return max(map(json.loads, published.values()), key=lambda hub: hub["startedAt"])


def runs(hub, token, **filters):
    """Yields the runs that match, newest first, a page at a time."""
    tls = ssl.create_default_context(cadata=hub.get("ca") or None)
    while True:
        url = f"{hub['url']}/api/v1/runs?{urllib.parse.urlencode(filters)}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request, context=tls, timeout=60) as answer:
            page = json.load(answer)
        yield from page["items"]
        if not page["next"]:
            for omission in page["omissions"]:
                print("Warning:", omission["message"], file=sys.stderr)
            return
        filters["cursor"] = page["next"]


def cause_of(run):
    """The last interruption of the canonical attempt explains a failure."""
    status = run["status"]
    for attempt in status.get("attempts", []):
        if attempt["number"] == status["canonicalAttempt"] and attempt.get("interruptions"):
            return attempt["interruptions"][-1]["cause"]
    return status["reason"]


if __name__ == "__main__":
    if len(sys.argv) != 2 or "RUNHUB_TOKEN" not in os.environ:
        sys.exit(__doc__)
    try:
        for run in runs(find_hub(), os.environ["RUNHUB_TOKEN"], namespace=sys.argv[1], phase="Failed"):
            print(run["status"]["endedAt"], run["spec"]["source"]["name"], cause_of(run))
    except urllib.error.HTTPError as refusal:
        sys.exit(json.load(refusal)["message"])
