openapi: 3.0.3
info:
  title: runhub
  version: v1
  description: >-
    The history of one MultiKueue manager, read-only. Send a bearer token or a client certificate that the
    manager accepts. The verb get on mlruns gives one run, get on pods/log gives logs, and list on mlruns
    gives the rest.
security:
- token: []
paths:
  /api/v1/runs:
    get:
      operationId: listRuns
      summary: One page of runs, newest first
      parameters:
      - &namespace {name: namespace, in: query, schema: {type: string}, description: "Without it, all. That needs the right in all."}
      - &name {name: name, in: query, schema: {type: string}, description: The run's name}
      - &job {name: job, in: query, schema: {type: string}, description: "The name of its job, or how that begins, as in vit-*"}
      - &kind {name: kind, in: query, schema: &texts {type: array, items: {type: string}}, description: "Such as jobset or job.batch"}
      - &user {name: user, in: query, schema: *texts, description: "Who submitted it, or (unknown)"}
      - &labelSelector {name: labelSelector, in: query, schema: {type: string}, description: As for kubectl}
      - &phase {name: phase, in: query, schema: *texts}
      - &cluster {name: cluster, in: query, schema: {type: string}, description: The worker of its canonical attempt}
      - &from {name: from, in: query, schema: &time {type: string, format: date-time}, description: Only runs that lasted until then}
      - &to {name: to, in: query, schema: *time, description: Only runs that began before then}
      - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
      - {name: cursor, in: query, schema: {type: string}, description: The next of the page before}
      responses:
        "200": {description: The page, content: {application/json: {schema: {$ref: "#/components/schemas/RunList"}}}}
        default: &refusal {$ref: "#/components/responses/Refusal"}
  /api/v1/runs/{namespace}/{name}:
    get:
      operationId: getRun
      summary: One run, whole, with the names of those preemptors whose runs the reader may read
      parameters:
      - &inNamespace {name: namespace, in: path, required: true, schema: {type: string}}
      - &ofRun {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The run, content: {application/json: {schema: &run {$ref: "#/components/schemas/Run"}}}}
        default: *refusal
  /api/v1/runs/{namespace}/{name}/attempts/{attempt}/tails:
    get:
      operationId: listTails
      summary: The last lines that were kept of an attempt's containers. The latest 100, oldest first.
      parameters:
      - *inNamespace
      - *ofRun
      - &attempt {name: attempt, in: path, required: true, schema: {type: string}, description: The attempt's id}
      responses:
        "200": {description: The tails, content: {application/json: {schema: {$ref: "#/components/schemas/TailList"}}}}
        default: *refusal
  /api/v1/runs/{namespace}/{name}/attempts/{attempt}/pods:
    get:
      operationId: listPods
      summary: The pods of a live attempt. The status is 410 once its copy is gone.
      parameters: [*inNamespace, *ofRun, *attempt]
      responses:
        "200":
          description: The pods
          content:
            application/json:
              schema: {type: object, properties: {items: {type: array, items: &pod {$ref: "#/components/schemas/Pod"}}, finished: {type: boolean}}}
        default: *refusal
  /api/v1/runs/{namespace}/{name}/attempts/{attempt}/pods/{pod}:
    get:
      operationId: getPod
      summary: One of them
      parameters: [*inNamespace, *ofRun, *attempt, &podName {name: pod, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The pod, content: {application/json: {schema: *pod}}}
        default: *refusal
  /api/v1/runs/{namespace}/{name}/attempts/{attempt}/pods/{pod}/log:
    get:
      operationId: getLog
      summary: Its log, relayed from the worker. The parameters are those of Kubernetes.
      parameters:
      - *inNamespace
      - *ofRun
      - *attempt
      - *podName
      - {name: container, in: query, schema: {type: string}}
      - {name: follow, in: query, schema: {type: boolean}}
      - {name: previous, in: query, schema: {type: boolean}}
      - {name: timestamps, in: query, schema: {type: boolean}}
      - {name: sinceTime, in: query, schema: *time}
      - {name: sinceSeconds, in: query, schema: {type: integer}}
      - {name: tailLines, in: query, schema: {type: integer}}
      - {name: limitBytes, in: query, schema: {type: integer}}
      responses:
        "200": {description: The log, content: {text/plain: {schema: {type: string}}}}
        default: *refusal
  /api/v1/search:
    get:
      operationId: searchRuns
      summary: One page of the runs that match some words, as the hub's page lists them
      parameters:
      - *namespace
      - *name
      - *job
      - *kind
      - *user
      - *labelSelector
      - *phase
      - {name: cluster, in: query, schema: {type: string}, description: "The worker of its canonical attempt, or of any that is open"}
      - *from
      - *to
      - {name: q, in: query, schema: {type: string, maxLength: 300}, description: "Up to 8 words, each of which has to match. One such as team=vision selects by label."}
      - {name: group, in: query, schema: {type: string}, description: "KEY=VALUE. Only the runs behind that row of a usage report."}
      - {name: sort, in: query, schema: {type: string, default: -submitted}, description: "submitted, job, kind, user, phase, cause, cluster, duration or accelerators. A - puts the greatest first."}
      - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
      - {name: cursor, in: query, schema: {type: string}, description: The next of the page before}
      responses:
        "200": {description: The page, content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: *refusal
  /api/v1/links:
    post:
      operationId: createLink
      summary: A link by which a browser logs in to the page as the caller, once
      parameters:
      - {name: next, in: query, schema: {type: string}, description: The path of the page that it leads to}
      responses:
        "200": {description: The link, content: {application/json: {schema: {$ref: "#/components/schemas/Link"}}}}
        default: *refusal
  /api/v1/nodes:
    get:
      operationId: getNodes
      summary: The nodes on which interruptions began, suspects first. It needs the right to list runs in all namespaces.
      parameters:
      - {name: from, in: query, required: true, schema: *time}
      - {name: to, in: query, required: true, schema: *time}
      responses:
        "200": {description: The report, content: {application/json: {schema: {$ref: "#/components/schemas/NodeReport"}}}}
        default: *refusal
  /api/v1/usage:
    get:
      operationId: getUsage
      summary: What runs held within a window. A label selector picks the time in which a run had those labels.
      parameters:
      - *namespace
      - *name
      - *job
      - *kind
      - *user
      - *labelSelector
      - *phase
      - *cluster
      - {name: from, in: query, required: true, schema: *time}
      - {name: to, in: query, required: true, schema: *time, description: It is not part of the window.}
      - name: by
        in: query
        schema: {type: array, items: {type: string}, default: [namespace]}
        description: Up to six of namespace, user, queue, cluster, accelerator, flavor, kind, outcome, cause, day, week, month, quarter and label:KEY
      - {name: timeZone, in: query, schema: {type: string, default: UTC}, description: "Where days begin, such as Europe/Berlin"}
      responses:
        "200": {description: The report, content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        default: *refusal
  /api/v1/watch:
    get:
      operationId: watchRuns
      summary: A line for each change to a run from now on. To miss nothing, list after the first line.
      parameters: [*namespace, *name, *job, *kind, *user, *labelSelector, *phase, *cluster, *from, *to]
      responses:
        "200": {description: One event in each line, content: {application/jsonl: {schema: {$ref: "#/components/schemas/Event"}}}}
        default: *refusal
  /api/v1/status:
    get:
      operationId: getStatus
      summary: Whether the history can be used
      security: []
      responses:
        "200": {description: The status, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
  /api/v1/openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      security: []
      responses:
        "200": {description: The document}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Refusal:
      description: A Kubernetes Status, whose message names the cause and the fix
      content:
        application/json:
          schema: {type: object, properties: {code: {type: integer}, reason: &text {type: string}, message: *text}}
  schemas:
    Run: THE_SCHEMA_OF_THE_CRD
    RunList:
      type: object
      properties:
        items: {type: array, items: *run}
        next: {type: string, description: "Empty on the last page. An earlier page can be short, or empty."}
        complete: &complete {type: boolean, description: False if there are omissions}
        omissions: &omissions {type: array, items: {$ref: "#/components/schemas/Omission"}}
    Omission:
      type: object
      properties:
        reason: *text
        kind: *text
        onWorker: {type: boolean}
        span: {type: object, properties: {from: *time, to: *time}}
        message: *text
    Report:
      type: object
      properties:
        from: *time
        to: *time
        by: {type: string, description: The keys between commas}
        timeZone: *text
        currency: *text
        rows: {type: array, items: &row {$ref: "#/components/schemas/Row"}}
        total: *row
        complete: *complete
        omissions: *omissions
    Row:
      type: object
      description: Lost hours are a part of the others. Unknown ones are the most that may have to be added.
      properties:
        key: {type: string, description: The keys' values between commas}
        keys: *texts
        runs: {type: integer}
        acceleratorHours: &number {type: number}
        lostAcceleratorHours: *number
        unknownAcceleratorHours: *number
        runHours: *number
        lostRunHours: *number
        unknownRunHours: *number
        queueHours: *number
        sliceHours: *number
        lostSliceHours: *number
        unknownSliceHours: *number
        unknownResources:
          type: object
          additionalProperties: {type: object, properties: {hours: *number, lostHours: *number, unknownHours: *number}}
        cpuHours: *number
        unknownCPUHours: *number
        goodput: {type: number, description: "The share of the accelerator-hours, or else of the run-hours, in which all pods were ready"}
        runningAcceleratorHours: *number
        interruptions: {type: integer}
        interruptedAcceleratorHours: *number
        interruptedRunHours: *number
        estimatedRedoneAcceleratorHours: *number
        estimatedRedoneRunHours: *number
        queueWait: {type: object, properties: {runs: {type: integer}, medianSeconds: *number, p95Seconds: *number}}
        cost:
          type: object
          description: Absent without a price list
          properties:
            amount: *number
            unknown: *number
            unpriced: {type: object, additionalProperties: *number, description: The hours of each model that has no price}
    Link:
      type: object
      properties:
        path: {type: string, description: It follows the hub's address}
        expiresAt: *time
    Listing:
      type: object
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Summary"}}
        next: {type: string, description: "The cursor of the next page, or empty"}
        counts:
          type: object
          description: Of the runs that match in any phase. Only a page of 50 has them.
          properties:
            cut: {type: boolean, description: "True if they cover only 10,000 of those"}
            phases: &counts {type: object, additionalProperties: {type: integer}}
            clusters: *counts
            namespaces: *counts
            openOn: *counts
        complete: {type: boolean}
        omissions: {type: array, items: {$ref: "#/components/schemas/Omission"}}
    Summary:
      type: object
      properties:
        namespace: {type: string}
        name: {type: string}
        kind: {type: string}
        job: {type: string}
        user: {type: string}
        phase: {type: string}
        reason: {type: string}
        message: {type: string, description: Its first 240 bytes}
        cause: {type: string, description: That of its last interruption}
        problem: {type: string}
        cluster: {type: string}
        attempts: {type: integer}
        accelerators: {type: string}
        acceleratorCount: *number
        submittedAt: *time
        startedAt: *time
        endedAt: *time
        openOn: *texts
    NodeReport:
      type: object
      properties:
        from: *time
        to: *time
        nodes: {type: integer, description: How many nodes ran anything}
        items:
          type: array
          items:
            type: object
            properties:
              cluster: *text
              name: *text
              suspect: {type: boolean}
              interruptions: {type: integer}
              expected: *number
              causes: {type: object, additionalProperties: {type: integer}}
              runs: {type: integer}
              users: {type: integer}
              runHours: *number
              lastAt: *time
              problem: *text
        complete: *complete
        omissions: *omissions
    TailList:
      type: object
      properties:
        retentionSeconds: {type: integer}
        items:
          type: array
          items:
            type: object
            properties:
              pod: *text
              container: *text
              occasion: {type: string, enum: [Failed, Succeeded, Stopped]}
              interruption: {type: string, description: The id of the interruption that the failure was a part of}
              at: *time
              text: *text
              missed: {type: string, description: Why the log could not be read}
    Pod: {type: object, description: "A Kubernetes Pod with only its name, its UID and status.containerStatuses"}
    Event:
      type: object
      properties:
        type: {type: string, enum: [WATCHING, CHANGED, ERROR]}
        run: *run
        message: *text
    Status:
      type: object
      properties:
        history: {type: string, enum: [Ready, Opening, Unreachable, Locked, Full, Unwritable, Corrupt, NewerSchema]}
        since: *time
