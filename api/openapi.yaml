openapi: 3.1.0
info:
  title: Hutch
  version: "1"
  description: |
    Linux sandboxes for AI agents. The service listens on a Unix socket, whose user is the
    administrator unless it gives a key, and optionally on TCP, where every call needs one.

    JSON bodies hold at most 16 MiB, 64 levels and 100,000 values. Unknown, repeated and mistyped
    fields are refused by name. In a request, null is the same as leaving a field out. Replies may
    gain fields, and streams may gain event types: ignore what you do not know.

    Any route may answer 429 `too_many_requests`, when the caller's tenant has used up its share of
    something, or 503 `busy`. Both have `Retry-After`. The service sends that header only when it has
    done nothing, so any call that gets it may be repeated, a POST too.

    On TCP, a call that may be slow and answers with a JSON object gives a **late answer** once it has
    been silent for 45 seconds, so that no proxy cuts it: its status of success with
    `Hutch-Late-Answer: true`, then a newline every 15 seconds, and at last the JSON. If the call has
    failed by then, that JSON is a `Problem`, whose `status` is the one that the call would have had.
security:
  - apiKey: []
  - {}

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the service answers
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {const: ok}
        default: {$ref: "#/components/responses/Problem"}

  /v1/info:
    get:
      operationId: getInfo
      summary: What this service is
      responses:
        "200":
          description: The service.
          content:
            application/json:
              schema:
                type: object
                required: [version, host, singleSandbox, owner, key, spares, preparing, images]
                properties:
                  version: {type: string}
                  host: {enum: [hardware, emulated]}
                  singleSandbox: {type: boolean, description: True under `hutch vm`.}
                  owner: {type: string, description: The tenant that the caller acts as.}
                  key: {oneOf: [$ref: "#/components/schemas/Key", type: "null"], description: The caller's key.}
                  spares: {type: integer, description: Sandboxes that are started ahead.}
                  preparing:
                    type: array
                    description: The templates that are being made. The first create of a shape waits for one.
                    items:
                      type: object
                      required: [image, cpus, memory, step]
                      properties:
                        image: {type: string}
                        cpus: {type: integer}
                        memory: {type: integer, description: In bytes.}
                        step: {type: string, description: "What is being done, in words for a person."}
                  images: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/openapi.yaml:
    get:
      operationId: getOpenApi
      summary: This document
      security: []
      responses:
        "200":
          description: This document.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/e2b:
    post:
      operationId: openE2b
      summary: Find the E2B front end, which the administrator's call also turns on
      responses:
        "200":
          description: It is on.
          content:
            application/json:
              schema:
                type: object
                required: [url, domain]
                properties:
                  url: {type: string, format: uri}
                  domain: {type: string, description: "A sandbox's port is at PORT-ID under this."}
        default: {$ref: "#/components/responses/Problem"}

  /v1/backups:
    post:
      operationId: takeBackup
      summary: A consistent copy of all that the service has, taken while it runs (administrator only)
      description: The answer begins once every running sandbox has been saved. It is whole only if its last chunk arrives.
      responses:
        "200":
          description: A tar of a home.
          content:
            application/x-tar:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Problem"}

  /v1/shutdown:
    post:
      operationId: shutDown
      summary: Pause every running sandbox and end the service (administrator only)
      responses:
        "204": {description: "They are paused, and the service is ending."}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes:
    post:
      operationId: createSandbox
      summary: Create a sandbox, or get the one with a name
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CreateSandbox"}
      responses:
        "201": {$ref: "#/components/responses/Sandbox"}
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listSandboxes
      summary: List sandboxes
      parameters:
        - name: label
          in: query
          description: KEY=VALUE. A sandbox must have every one given.
          schema: {type: array, items: {type: string, pattern: "="}}
        - {name: state, in: query, schema: {enum: [running, paused, crashed]}}
        - $ref: "#/components/parameters/owner"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The last page's `nextCursor`., schema: {type: string}}
        - {name: order, in: query, description: Which come first., schema: {enum: [oldest, newest], default: oldest}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes, nextCursor]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
                  nextCursor: {type: [string, "null"]}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getSandbox
      summary: Describe a sandbox, without waking it
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateSandbox
      summary: Change a sandbox's labels, policy or lease, without waking it
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/UpdateSandbox"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: stopSandbox
      summary: End a sandbox and delete its state
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/lease:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: extendLease
      summary: Extend a sandbox's lease
      description: Fails with `conflict` if it has none.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                seconds: {type: number, minimum: 1, description: "From now, at least. By default, the lease's own term."}
      responses:
        "200":
          description: The lease.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Lease"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/pause:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: pauseSandbox
      summary: Save a sandbox durably and end its monitor
      description: It ends the lease and starts retention. If it fails, the sandbox runs on.
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/wake:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: wakeSandbox
      summary: Make a paused or crashed sandbox run
      description: Any call into a paused sandbox wakes it too. A crashed one boots with all that it had synced.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                cold: {type: boolean, default: false, description: "Boot its disk afresh: the files stay, and the processes go."}
                lastSave:
                  type: boolean
                  default: false
                  description: >-
                    Return a crashed sandbox to the memory and disk of its last pause, fork or snapshot.
                    The newer disk becomes the snapshot `keptSnapshot`.
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/resize:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: resizeSandbox
      summary: Change a sandbox's vCPUs or memory, or grow its disk
      description: Unless only the disk changes, the sandbox boots afresh, so its files stay and its processes go. What is left out stays as it is.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                cpus: {type: integer, minimum: 1, maximum: 16}
                memory: {$ref: "#/components/schemas/Size", description: 128 MiB to 64 GiB.}
                disk: {$ref: "#/components/schemas/Size", description: From its present size to 1 TiB.}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/logs:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getLogs
      summary: The end of what the guest wrote to its console, without waking it
      responses:
        "200":
          description: The guest's bytes, which need not be UTF-8.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/fork:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: forkSandbox
      summary: Make running copies of a sandbox, all or none
      description: The copies have its memory, processes, disk, policy, labels and read-only volumes, and no name.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                count: {type: integer, minimum: 1, maximum: 100, default: 1}
                labels: {$ref: "#/components/schemas/Strings", description: Merged into the parent's labels.}
                leaseSeconds: {type: number, minimum: 1, description: A lease for each copy.}
      responses:
        "201":
          description: The copies.
          headers:
            Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/snapshots:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: createSnapshot
      summary: Save a sandbox's memory, processes and disk, without its volumes
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: {type: string, minLength: 1, description: "Up to 128 bytes, unique among its tenant's snapshots."}
      responses:
        "201": {$ref: "#/components/responses/Snapshot"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/rollback:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: rollBackSandbox
      summary: Return a sandbox to a snapshot of the same shape, and run it
      description: Its volumes keep their contents.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [snapshot]
              properties:
                snapshot: {type: string, minLength: 1, description: A name or an id.}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/verify:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: verifySandbox
      summary: Hash all that is saved of a sandbox, without waking it
      description: Fails with `snapshot_damaged`, naming the file.
      responses:
        "204": {description: It is whole.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/snapshots:
    get:
      operationId: listSnapshots
      summary: List snapshots, oldest first
      responses:
        "200":
          description: The snapshots.
          content:
            application/json:
              schema:
                type: object
                required: [snapshots]
                properties:
                  snapshots: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/snapshots/{snapshot}:
    parameters: [$ref: "#/components/parameters/snapshot"]
    get:
      operationId: getSnapshot
      summary: Describe a snapshot
      responses:
        "200": {$ref: "#/components/responses/Snapshot"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSnapshot
      summary: Delete a snapshot
      responses:
        "204": {description: It is gone. Sandboxes that were made from it go on.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/snapshots/{snapshot}/verify:
    parameters: [$ref: "#/components/parameters/snapshot"]
    post:
      operationId: verifySnapshot
      summary: Hash all of a snapshot's contents
      description: Fails with `snapshot_damaged`, naming the file.
      responses:
        "204": {description: It is whole.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/volumes:
    post:
      operationId: createVolume
      summary: Make an empty disk that outlives sandboxes
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string, minLength: 1, description: "Up to 128 bytes, unique among its tenant's volumes."}
                size: {$ref: "#/components/schemas/Size", default: 10GiB, description: "128 MiB to 1 TiB, sparse."}
      responses:
        "201": {$ref: "#/components/responses/Volume"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listVolumes
      summary: List volumes, oldest first
      responses:
        "200":
          description: The volumes.
          content:
            application/json:
              schema:
                type: object
                required: [volumes]
                properties:
                  volumes: {type: array, items: {$ref: "#/components/schemas/Volume"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/volumes/{volume}:
    parameters: [$ref: "#/components/parameters/volume"]
    get:
      operationId: getVolume
      summary: Describe a volume
      responses:
        "200": {$ref: "#/components/responses/Volume"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: growVolume
      summary: Make a volume larger
      description: Fails with `volume_in_use` while a running sandbox has it. A paused one mounts it anew when it wakes.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [size]
              properties:
                size: {$ref: "#/components/schemas/Size", description: From its present size to 1 TiB.}
      responses:
        "200": {$ref: "#/components/responses/Volume"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteVolume
      summary: Delete a volume and its contents
      description: Fails with `volume_in_use` while any sandbox has it.
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/images:
    get:
      operationId: listImages
      summary: The images that the caller can name
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema:
                type: object
                required: [images]
                properties:
                  images: {type: array, items: {$ref: "#/components/schemas/Image"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/image-pulls:
    post:
      operationId: pullImage
      summary: Fetch an image from its registry
      description: >-
        The image is the caller's own, and replaces one of that name. Calls for one name share the
        work. If the caller leaves, the layers that are done are kept for an hour.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RegistryAccess"
              unevaluatedProperties: false
              required: [reference]
              properties:
                reference: {type: string, minLength: 1, examples: ["localhost:5000/team/app:1.2"]}
                ifMissing: {type: boolean, default: false, description: Do nothing if the caller has an image of that name.}
      responses:
        "200": {$ref: "#/components/responses/ImageEvents"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/image-builds:
    post:
      operationId: buildImage
      summary: Build a Dockerfile in a sandbox
      requestBody:
        description: One line of JSON, which is a `BuildOptions`, and then a tar of the build's context.
        content:
          application/octet-stream: {}
      responses:
        "200": {$ref: "#/components/responses/ImageEvents"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/image-imports:
    post:
      operationId: importImage
      summary: Make an image from an archive
      description: Every tenant can use an image that the administrator imports.
      parameters:
        - {name: name, in: query, required: true, schema: {type: string, minLength: 1}}
      requestBody:
        description: An OCI image layout, the output of `docker save`, or a root file system, as a tar.
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The image.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Image"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/image-prunes:
    post:
      operationId: pruneImages
      summary: Free the caller's build cache, and the layers that nothing uses
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                all: {type: boolean, default: false, description: Also delete the caller's images that no sandbox or snapshot has.}
      responses:
        "200":
          description: What went.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PrunedImages"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/images/{image}:
    parameters:
      - {name: image, in: path, required: true, description: "Its name, with any slash percent-encoded.", schema: {type: string}}
    put:
      operationId: putImage
      summary: Add an EROFS file as an image for every tenant, or replace one (administrator only)
      description: Its name is up to 64 letters, digits, '.', '_' and '-'. Sandboxes keep the image that they were made from.
      requestBody:
        description: An EROFS file system of up to 64 GiB, as `hutch image import --output` writes.
        content:
          application/octet-stream: {}
      responses:
        "204": {description: Creates can name it.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteImage
      summary: Delete one of the caller's images
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/usage:
    get:
      operationId: getUsage
      summary: What was used, as the host measured it, and its price
      parameters:
        - {name: sandbox, in: query, description: "One sandbox's name or id. An id still answers after a stop.", schema: {type: string}}
        - {name: owner, in: query, description: "One tenant. It is for the administrator, who otherwise sees every tenant's usage.", schema: {type: string}}
        - {name: since, in: query, description: "A date or an RFC 3339 time. A run that spans it counts in proportion.", schema: {type: string, examples: ["2026-01-01"]}}
        - {name: vcpuHour, in: query, description: A rate to price at instead of the service's., schema: {type: number, minimum: 0, maximum: 1000000}}
        - {name: memoryGibHour, in: query, description: A rate to price at instead of the service's., schema: {type: number, minimum: 0, maximum: 1000000}}
        - {name: storageGibMonth, in: query, description: A rate to price at instead of the service's., schema: {type: number, minimum: 0, maximum: 1000000}}
      responses:
        "200":
          description: The report.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UsageReport"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/stats:
    get:
      operationId: getFleetStats
      summary: What running sandboxes use now, as the host measures it, which wakes none
      parameters:
        - $ref: "#/components/parameters/owner"
        - {name: sandbox, in: query, description: Only this sandbox's line in `busiest`. A name or an id., schema: {type: string}}
        - {name: limit, in: query, description: How many lines `busiest` has at most., schema: {type: integer, minimum: 0, maximum: 1000, default: 100}}
        - {name: history, in: query, description: Also give the last hour., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: Since the last sample, which was at most 5 seconds ago.
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes, now, busiest]
                properties:
                  sandboxes: {type: integer, description: In any state.}
                  now: {$ref: "#/components/schemas/Load"}
                  busiest: {type: array, items: {$ref: "#/components/schemas/SandboxLoad"}, description: Running sandboxes by their use of the CPU.}
                  history:
                    type: array
                    items: {$ref: "#/components/schemas/Load"}
                    description: A point for every 5 seconds. Oldest first, from the service's start at the earliest.
        default: {$ref: "#/components/responses/Problem"}

  /v1/events:
    get:
      operationId: listEvents
      summary: The record of what happened
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/eventSandbox"
        - $ref: "#/components/parameters/eventType"
        - $ref: "#/components/parameters/eventKey"
        - $ref: "#/components/parameters/eventsSince"
        - {name: until, in: query, description: "A date or an RFC 3339 time, which is left out.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: "An event's `id`, after which the page begins.", schema: {type: string}}
        - {name: order, in: query, description: Which come first., schema: {enum: [oldest, newest], default: oldest}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [events, nextCursor]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/RecordedEvent"}}
                  nextCursor: {type: [string, "null"]}
        default: {$ref: "#/components/responses/Problem"}

  /v1/events/stream:
    get:
      operationId: followEvents
      summary: Follow the record of what happens
      parameters:
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/eventSandbox"
        - $ref: "#/components/parameters/eventType"
        - $ref: "#/components/parameters/eventKey"
        - $ref: "#/components/parameters/eventsSince"
        - {name: cursor, in: query, description: "The `id` of the last event that you have. With neither this nor `since`, the stream begins now.", schema: {type: string}}
      responses:
        "200":
          description: |
            One JSON object a line: `start` with the cursor that the stream begins after, then events
            and pings, and perhaps `error`. The schema is that of a line.
          content:
            application/x-ndjson:
              schema:
                type: object
                required: [type]
                properties:
                  type: {enum: [start, event, ping, error]}
                  cursor: {type: string}
                  event: {$ref: "#/components/schemas/RecordedEvent"}
                  error: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/quotas:
    get:
      operationId: listQuotas
      summary: The quotas of each tenant that has a quota, a key or a sandbox, or the caller's own
      responses:
        "200":
          description: By name.
          content:
            application/json:
              schema:
                type: object
                required: [quotas]
                properties:
                  quotas: {type: array, items: {$ref: "#/components/schemas/Quota"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/quotas/{owner}:
    parameters: [{name: owner, in: path, required: true, description: A tenant., schema: {type: string, minLength: 1}}]
    get:
      operationId: getQuota
      summary: A tenant's limits, and what it uses of them
      responses:
        "200": {$ref: "#/components/responses/Quota"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: setQuota
      summary: Change a tenant's limits (administrator only)
      description: What is left out stays as it is, and `none` removes a limit.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                sandboxes: {oneOf: [{type: integer, minimum: 0}, const: none]}
                cpus: {oneOf: [{type: integer, minimum: 0}, const: none]}
                memory: {$ref: "#/components/schemas/Size"}
                storedBytes: {$ref: "#/components/schemas/Size"}
                monthlySpending: {oneOf: [{type: number, minimum: 0}, const: none]}
      responses:
        "200": {$ref: "#/components/responses/Quota"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/keys:
    post:
      operationId: createKey
      summary: Make an API key
      description: >-
        The administrator can make any key. A tenant can make only keys of its own that are read-only or
        for one sandbox, and those end with the key that made them.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                owner: {type: string, minLength: 1, description: "The tenant: any name but `admin`. By default the sandbox's, or a calling tenant itself."}
                administrator: {const: true, description: A key that can do all that the Unix socket can.}
                expiresInSeconds: {type: number, minimum: 1, description: By default it does not expire.}
                readOnly: {type: boolean, default: false, description: "It can look, and can neither change nor wake anything."}
                sandbox: {type: string, minLength: 1, description: "A name or an id. The key reaches only that sandbox, and ends with it."}
      responses:
        "201":
          description: The key.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Key"
                required: [token]
                properties:
                  token: {type: string, description: It is shown only this once.}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listKeys
      summary: List the API keys of the caller's tenant, or of all, oldest first
      responses:
        "200":
          description: The keys.
          content:
            application/json:
              schema:
                type: object
                required: [keys]
                properties:
                  keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/keys/{key}:
    parameters: [{name: key, in: path, required: true, description: A key's `id`., schema: {type: string, minLength: 1}}]
    delete:
      operationId: revokeKey
      summary: Revoke an API key, and the keys that it made
      description: A tenant can revoke only keys that have `madeBy`.
      responses:
        "204": {description: The key no longer works. What its tenant has made stays.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/console/tickets:
    post:
      operationId: createTicket
      summary: Get a ticket that signs a browser in as the caller
      description: The console takes it at `/console/#ticket=TICKET`. It works once, within ten minutes.
      responses:
        "201":
          description: The ticket.
          content:
            application/json:
              schema:
                type: object
                required: [ticket, url]
                properties:
                  ticket: {type: string}
                  url: {type: [string, "null"], description: "For a caller on the Unix socket, where a browser on that machine finds the service."}
        default: {$ref: "#/components/responses/Problem"}

  /v1/console/session:
    post:
      operationId: signIn
      summary: Trade a ticket or a key, sent as the bearer token, for a session's token
      description: The token stands for the key. It ends after 12 hours, with the key, or when the service restarts.
      responses:
        "201":
          description: The session.
          content:
            application/json:
              schema:
                type: object
                required: [token]
                properties:
                  token: {type: string}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      summary: End the session whose token is sent
      responses:
        "204": {description: The token no longer works.}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus (administrator only)
      responses:
        "200":
          description: In Prometheus's text format.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/stats:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getStats
      summary: What the guest says that it uses now, which wakes it
      responses:
        "200":
          description: Sizes are in bytes.
          content:
            application/json:
              schema:
                type: object
                required: [cpuPercent, memoryUsed, memoryCached, memoryTotal, diskUsed, diskTotal]
                properties:
                  cpuPercent: {type: number, description: "Of all its vCPUs together, over 200 ms."}
                  memoryUsed: {type: integer, description: Without the page cache that it could drop.}
                  memoryCached: {type: integer}
                  memoryTotal: {type: integer}
                  diskUsed: {type: integer}
                  diskTotal: {type: integer}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/footprint:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getFootprint
      summary: What a sandbox costs the host (administrator only)
      responses:
        "200":
          description: All zeros unless it is running.
          content:
            application/json:
              schema:
                type: object
                required: [monitorPid, privateMemory, pageFaults, startSeconds]
                properties:
                  monitorPid: {type: integer}
                  privateMemory: {type: integer, description: "Bytes, with page tables."}
                  pageFaults: {type: integer}
                  startSeconds:
                    type: object
                    description: The phases of its last start or wake.
                    properties:
                      launch: {type: number}
                      restore: {type: number}
                      prepare: {type: number}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/exec:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: exec
      summary: Run a command to its end
      description: A command that fails or times out is a result, not an error.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Command"
              unevaluatedProperties: false
              properties:
                stdin: {type: string, description: All of its input.}
                stdinBase64: {type: string, contentEncoding: base64, description: "The same, for bytes."}
                encoding: {$ref: "#/components/schemas/Encoding"}
                killOnDisconnect: {$ref: "#/components/schemas/KillOnDisconnect"}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/exec/stream:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: execStreaming
      summary: Run a command and follow its output
      description: Nothing is lost, because the process waits for a slow reader. Input goes to the process's `stdin` route.
      parameters: [$ref: "#/components/parameters/wake"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Command"
              unevaluatedProperties: false
              properties:
                openStdin: {$ref: "#/components/schemas/OpenStdin"}
                killOnDisconnect: {$ref: "#/components/schemas/KillOnDisconnect"}
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: startProcess
      summary: Start a command in the background
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Command"
              unevaluatedProperties: false
              properties:
                openStdin: {$ref: "#/components/schemas/OpenStdin"}
      responses:
        "201": {$ref: "#/components/responses/Process"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listProcesses
      summary: List the running commands and the latest finished ones, oldest first
      responses:
        "200":
          description: The processes.
          content:
            application/json:
              schema:
                type: object
                required: [processes]
                properties:
                  processes: {type: array, items: {$ref: "#/components/schemas/Process"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    get:
      operationId: getProcess
      summary: Describe a process
      responses:
        "200": {$ref: "#/components/responses/Process"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: killProcess
      summary: Kill a process and all that it started
      responses:
        "204": {description: They have ended.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}/output:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    get:
      operationId: followProcess
      summary: Follow a process's output, from byte offsets
      description: |
        The process goes on if the client disconnects. Of what it wrote while no client followed it,
        the first and last 512 KiB of each stream are kept, and an event's `offset` shows the gap. An
        offset past the end means "from now on".
      parameters:
        - {name: stdoutOffset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: stderrOffset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - $ref: "#/components/parameters/wake"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}/result:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    get:
      operationId: waitForProcess
      summary: Wait for a process to end
      parameters:
        - {name: encoding, in: query, schema: {$ref: "#/components/schemas/Encoding"}}
      responses:
        "200": {$ref: "#/components/responses/Result"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}/stdin:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    post:
      operationId: writeStdin
      summary: Write to a process's input
      description: The body is passed on as it arrives, so one chunked request can carry live input.
      parameters:
        - {name: close, in: query, description: Close the input after the body., schema: {type: boolean, default: false}}
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The outcome.
          content:
            application/json:
              schema:
                type: object
                required: [accepted]
                properties:
                  accepted: {type: boolean, description: False if the input closed before it had taken everything.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}/signal:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    post:
      operationId: signalProcess
      summary: Signal a process's group
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                signal: {type: [string, integer], default: SIGTERM, examples: [SIGINT, 9]}
      responses:
        "204": {description: It was sent.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/processes/{process}/resize:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/process"]
    post:
      operationId: resizeTerminal
      summary: Resize a process's terminal
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TerminalSize"}
      responses:
        "204": {description: It was resized.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    get:
      operationId: readFile
      summary: Read a file, or a range of it
      description: If reading fails midway, the connection closes before the last chunk.
      parameters:
        - {name: offset, in: query, schema: {$ref: "#/components/schemas/Size"}}
        - {name: length, in: query, schema: {$ref: "#/components/schemas/Size"}}
      responses:
        "200":
          description: Its bytes.
          headers:
            Hutch-File-Size: {description: Of the whole file., schema: {type: integer}}
            Hutch-File-Mode: {schema: {$ref: "#/components/schemas/Mode"}}
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: writeFile
      summary: Write a whole file, atomically, making missing folders
      parameters:
        - name: mode
          in: query
          description: By default a replaced file keeps its own, and a new one gets 0644.
          schema: {$ref: "#/components/schemas/Mode"}
        - name: attribute
          in: query
          description: user.NAME=VALUE, for each extended attribute. Those of a replaced file are not kept.
          schema: {type: array, items: {type: string, pattern: "^user\\..+="}}
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeFile
      summary: Remove a file, a link or a folder
      parameters:
        - {name: recursive, in: query, description: Also what a folder holds., schema: {type: boolean, default: false}}
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/list:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/user"]
    get:
      operationId: listFiles
      summary: List a folder
      parameters:
        - {name: path, in: query, description: "By default, the working folder.", schema: {type: string}}
        - {name: depth, in: query, schema: {type: integer, minimum: 1, default: 1}}
        - {name: attributes, in: query, description: Also give the extended attributes of `user.`., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: Sorted by name, each folder before what it holds, and never through a link.
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/File"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/stat:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    get:
      operationId: statFile
      summary: Describe a file
      parameters:
        - {name: followLinks, in: query, schema: {type: boolean, default: true}}
        - {name: attributes, in: query, description: Also give the extended attributes of `user.`., schema: {type: boolean, default: false}}
      responses:
        "200": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/rename:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    post:
      operationId: renameFile
      summary: Move a file or a folder, making missing folders and replacing a file
      parameters:
        - {name: to, in: query, required: true, schema: {type: string, minLength: 1}}
      responses:
        "204": {description: It was moved.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/mkdir:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    post:
      operationId: makeDirectory
      summary: Make a folder and its missing parents
      responses:
        "204": {description: It is there.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/symlink:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    post:
      operationId: makeSymlink
      summary: Make a symbolic link at `path`, replacing a file or link
      parameters:
        - {name: target, in: query, required: true, schema: {type: string, minLength: 1}}
      responses:
        "204": {description: It is there.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/files/chmod:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    post:
      operationId: setMode
      summary: Change a file's permissions
      parameters:
        - {name: mode, in: query, required: true, schema: {$ref: "#/components/schemas/Mode"}}
      responses:
        "204": {description: They were changed.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/network:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getNetwork
      summary: A sandbox's network settings and traffic, without waking it
      responses:
        "200": {$ref: "#/components/responses/Network"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateNetwork
      summary: Change a sandbox's network settings
      description: |
        Each field that is given replaces the old one. Open connections that are no longer allowed
        are reset. After an error the old settings stay in force.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NetworkSettings"}
      responses:
        "200": {$ref: "#/components/responses/Network"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/network/denials:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: listDenials
      summary: What a sandbox was denied, and why
      responses:
        "200":
          description: The last 256 distinct denials since the service started, the latest last.
          content:
            application/json:
              schema:
                type: object
                required: [denials]
                properties:
                  denials: {type: array, items: {$ref: "#/components/schemas/Denial"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/previews:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: createPreview
      summary: Give a port in the guest a web address of its own
      description: Asking again gives the same address, unless `public` has changed, which revokes the old one.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [port]
              properties:
                port: {$ref: "#/components/schemas/Port"}
                public: {type: boolean, default: false, description: Open to anyone. Otherwise the address holds a secret token.}
      responses:
        "200":
          description: The preview.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listPreviews
      summary: List a sandbox's previews
      responses:
        "200":
          description: By port.
          content:
            application/json:
              schema:
                type: object
                required: [previews]
                properties:
                  previews: {type: array, items: {$ref: "#/components/schemas/Preview"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/previews/{port}:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/port"]
    delete:
      operationId: revokePreview
      summary: Revoke a preview, and end its open connections
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/ports/{port}:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/port"]
    get:
      operationId: connectToPort
      summary: Turn this connection into a TCP connection to a port of the guest
      description: "Send `Connection: Upgrade` and `Upgrade: tcp`. The server may listen at any of the guest's addresses. Fails with `unavailable` if none does."
      responses:
        "101": {description: "Raw bytes follow, both ways. A half-close is passed on."}
        default: {$ref: "#/components/responses/Problem"}

  /v1/secrets:
    get:
      operationId: listSecrets
      summary: List secrets, without their values
      responses:
        "200":
          description: By key.
          content:
            application/json:
              schema:
                type: object
                required: [secrets]
                properties:
                  secrets: {type: array, items: {$ref: "#/components/schemas/Secret"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/secrets/{key}:
    parameters:
      - name: key
        in: path
        required: true
        description: The name of the environment variable that will hold its placeholder.
        schema: {type: string, pattern: "^[A-Za-z_][A-Za-z0-9_]{0,127}$"}
    put:
      operationId: setSecret
      summary: Store or rotate a secret
      description: Running sandboxes use the new value from their next request.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [value]
              properties:
                value: {type: string, minLength: 4, maxLength: 8192, description: One line.}
                hosts:
                  type: array
                  items: {type: string}
                  description: Such as `api.example.com` or `*.example.com:8443`. Leave it out to keep those of an existing secret.
      responses:
        "200":
          description: The secret.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Secret"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSecret
      summary: Delete a secret
      responses:
        "204": {description: "It is gone, and its placeholder is replaced no more."}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/folder:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    get:
      operationId: readFolder
      summary: Read a whole folder, or a file, as one stream
      parameters:
        - $ref: "#/components/parameters/exclude"
        - {name: gitignore, in: query, description: Leave out what .gitignore files name., schema: {type: boolean, default: false}}
        - {name: contents, in: query, description: "With false, each file is empty.", schema: {type: boolean, default: true}}
      responses:
        "200":
          description: Its records, which docs/folders.md describes.
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: writeFolder
      summary: Write such a stream at the path, beside what is there
      description: After an error, the files that were complete stay.
      parameters:
        - {name: update, in: query, description: Keep each file that is no older than its copy., schema: {type: boolean, default: false}}
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: All is on the disk.
          headers:
            Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CopyReport"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/folder/watch:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/user"
    get:
      operationId: watchFolder
      summary: Follow the changes in a folder
      parameters:
        - {name: path, in: query, schema: {type: string, default: .}}
        - $ref: "#/components/parameters/exclude"
        - {name: recursive, in: query, schema: {type: boolean, default: true}}
      responses:
        "200":
          description: |
            One event a line: `start` once the watch is in place, then changes and pings, and perhaps
            `error`. The schema is that of a line.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/WatchEvent"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/code:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: runCode
      summary: Run code in a Jupyter kernel of the `interpreter` image
      description: If the client disconnects, the code is interrupted.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Cell"}
      responses:
        "200":
          description: |
            One event a line: output, results, an exception and pings, then `end` or `error`. The
            schema is that of a line.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/CodeEvent"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/contexts:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: listContexts
      summary: List the interpreter's contexts
      responses:
        "200":
          description: The contexts, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [contexts]
                properties:
                  contexts: {type: array, items: {$ref: "#/components/schemas/Context"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/contexts/{context}:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/context"]
    put:
      operationId: createContext
      summary: Make a context, or set its folder, without starting its kernel
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                language: {$ref: "#/components/schemas/Language"}
                cwd: {type: string, pattern: "^/"}
      responses:
        "204": {description: It is there.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteContext
      summary: End a context's kernel, with its variables
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/contexts/{context}/interrupt:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/context"]
    post:
      operationId: interruptContext
      summary: Interrupt the code that a context is running, if any
      responses:
        "204": {description: The interrupt is on its way.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/contexts/{context}/restart:
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/context"]
    post:
      operationId: restartContext
      summary: End a context's kernel, and keep its language and folder for the next
      responses:
        "204": {description: Its variables are gone.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/tools:
    get:
      operationId: listTools
      summary: The tools for a model, as MCP defines a tool
      responses:
        "200":
          description: The four that a model gets by default, and the rest.
          content:
            application/json:
              schema:
                type: object
                required: [tools, moreTools]
                properties:
                  moreTools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
                  tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/sandboxes/{id}/tools/{name}:
    parameters:
      - $ref: "#/components/parameters/id"
      - name: name
        in: path
        required: true
        schema:
          enum:
            - runtime_exec
            - runtime_read_file
            - runtime_write_file
            - runtime_list_files
            - runtime_edit_file
            - runtime_search_files
            - runtime_find_files
            - runtime_read_job
            - runtime_stop_job
            - runtime_preview
            - runtime_run_code
      - name: answerSeconds
        in: query
        description: After this long, and at least 2 s, a command or code with no `timeoutSeconds` goes on as a job.
        schema: {type: number, minimum: 0, default: 50}
    post:
      operationId: runTool
      summary: Run a tool
      description: |
        An error that a model can fix, such as a bad argument or a missing file, is a result with
        `isError`. If the client disconnects, the command is killed.
      requestBody:
        content:
          application/json:
            schema: {type: object, description: As the tool's `inputSchema` says.}
      responses:
        "200":
          description: The result, as MCP shapes one.
          headers:
            Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ToolResult"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/mcp:
    parameters:
      - name: name
        in: query
        description: The sandbox to get or create. Without it each MCP session has a fresh one.
        schema: {type: string}
      - {name: cpus, in: query, schema: {type: integer, minimum: 1, maximum: 16}}
      - {name: memory, in: query, schema: {$ref: "#/components/schemas/Size"}}
      - {name: disk, in: query, schema: {$ref: "#/components/schemas/Size"}}
      - {name: image, in: query, schema: {type: string}}
      - {name: idlePauseSeconds, in: query, schema: {type: number, minimum: 0}}
      - {name: keepDays, in: query, schema: {$ref: "#/components/schemas/KeepDays"}}
      - {name: spendingCap, in: query, schema: {$ref: "#/components/schemas/SpendingCap"}}
      - {name: snapshot, in: query, schema: {type: string}}
      - {name: user, in: query, schema: {type: string}}
      - {name: entrypoint, in: query, schema: {type: boolean}}
      - {name: spares, in: query, schema: {type: integer, minimum: 0, maximum: 100}}
      - {name: env, in: query, description: "KEY=VALUE", schema: {type: array, items: {type: string}}}
      - {name: label, in: query, description: "KEY=VALUE", schema: {type: array, items: {type: string}}}
      - {name: volume, in: query, description: "NAME:/PATH or NAME:/PATH:ro", schema: {type: array, items: {type: string}}}
      - {name: unplugged, in: query, schema: {type: boolean}}
      - {name: network, in: query, schema: {$ref: "#/components/schemas/NetworkMode"}}
      - {name: allow, in: query, schema: {type: array, items: {type: string}}}
      - {name: deny, in: query, schema: {type: array, items: {type: string}}}
      - {name: secrets, in: query, schema: {type: array, items: {type: string}}}
      - {name: maxConnections, in: query, schema: {type: integer, minimum: 1, maximum: 16384}}
      - {name: bytesPerSecond, in: query, schema: {$ref: "#/components/schemas/Size"}}
      - {name: caRoots, in: query, schema: {type: string}}
      - {name: wireguard, in: query, schema: {type: string}}
      - {name: tools, in: query, schema: {enum: [default, all], default: default}}
      - {name: Mcp-Session-Id, in: header, schema: {type: string}}
    post:
      operationId: sendMcpMessage
      summary: The Model Context Protocol's streamable HTTP endpoint
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: A JSON-RPC response. That of runtime_exec comes as events, after its progress.
          content:
            application/json:
              schema: {type: object}
            text/event-stream: {}
        "202": {description: The notification was taken.}
        default:
          description: A JSON-RPC error, or a problem.
          content:
            application/json:
              schema: {type: object}
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
    delete:
      operationId: endMcpSession
      summary: End an MCP session, and stop its sandbox if that is a fresh one
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    apiKey: {type: http, scheme: bearer}

  parameters:
    id: {name: id, in: path, required: true, description: A sandbox's id or name., schema: {type: string, minLength: 1}}
    snapshot: {name: snapshot, in: path, required: true, description: A snapshot's id or name., schema: {type: string, minLength: 1}}
    volume: {name: volume, in: path, required: true, description: A volume's id or name., schema: {type: string, minLength: 1}}
    process: {name: process, in: path, required: true, description: A process's `id`., schema: {type: string, minLength: 1}}
    port: {name: port, in: path, required: true, schema: {$ref: "#/components/schemas/Port"}}
    path:
      name: path
      in: query
      required: true
      description: Absolute, or from the user's home with `~/`, or relative to the working folder, which is /workspace or an OCI image's WorkingDir. Percent-encoded, it can hold any byte but NUL.
      schema: {type: string, minLength: 1}
    user:
      name: user
      in: query
      description: Whose permissions hold, such as `root`. By default, the ordinary user's. With `+` in front, new files are that user's, and the permissions are root's.
      schema: {type: string}
    owner: {name: owner, in: query, description: "One tenant. It is for the administrator, who otherwise sees every tenant's.", schema: {type: string}}
    eventSandbox: {name: sandbox, in: query, description: "A sandbox's id or name, which still answer after a stop.", schema: {type: string}}
    eventType: {name: type, in: query, description: Any of these., schema: {type: array, items: {$ref: "#/components/schemas/EventType"}}}
    eventKey: {name: key, in: query, description: The id of the key that acted., schema: {type: string}}
    eventsSince: {name: since, in: query, description: A date or an RFC 3339 time., schema: {type: string}}
    context: {name: context, in: path, required: true, description: A context's name., schema: {type: string, minLength: 1}}
    exclude:
      name: exclude
      in: query
      description: What to leave out, each as a line of a .gitignore at the top of the folder.
      schema: {type: array, items: {type: string}}
    wake:
      name: Hutch-Wake
      in: header
      description: With true, a pause is followed by a wake, as in a wait for a result. Otherwise the stream waits until something else wakes the sandbox.
      schema: {type: boolean, default: false}

  headers:
    RetryAfter:
      description: With 429 or 503. The call did nothing, and may be repeated after this many seconds.
      schema: {type: integer, minimum: 0}
    LateAnswer:
      description: The status was sent before the outcome was known, so the body may be a `Problem`.
      schema: {const: "true"}

  responses:
    Problem:
      description: A refusal or a failure.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Sandbox:
      description: The sandbox.
      headers:
        Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Sandbox"}
    Snapshot:
      description: The snapshot.
      headers:
        Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Snapshot"}
    Volume:
      description: The volume.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Volume"}
    Quota:
      description: The tenant's quota.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Quota"}
    Network:
      description: The sandbox's network.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Network"}
    Process:
      description: The process.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Process"}
    Result:
      description: How the command ended, and what it wrote.
      headers:
        Hutch-Late-Answer: {$ref: "#/components/headers/LateAnswer"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Result"}
    Events:
      description: |
        One event a line: `start`, then output and pings, then `exit` or `error`. The schema is that
        of a line.
      content:
        application/x-ndjson:
          schema: {$ref: "#/components/schemas/Event"}
    ImageEvents:
      description: |
        One event a line: logs, progress and pings, then `done` or `error`. The schema is that of a line.
      content:
        application/x-ndjson:
          schema: {$ref: "#/components/schemas/ImageEvent"}
    File:
      description: The file.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/File"}

  schemas:
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: "Stable, for programs. docs/api.md lists them.", examples: [sandbox_not_found]}
        detail: {type: string, description: "For people: what failed, why, and what to do."}

    Size:
      type: [integer, string]
      minimum: 0
      description: Bytes, or text with a unit. Every unit is a power of 1024.
      examples: [268435456, 4GiB, 512m]
    Time: {type: string, format: date-time}
    Mode: {type: string, pattern: "^[0-7]{1,4}$", description: Permissions in octal., examples: ["0644"]}
    Strings: {type: object, additionalProperties: {type: string}}

    CreateSandbox:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, description: "Up to 128 bytes, unique among its tenant's sandboxes."}
        getOrCreate:
          type: boolean
          default: false
          description: >-
            If a sandbox has the name, answer 200 with it, as it is, or with `conflict` if it is less
            confined than `network` or `unplugged` asks. Without this, a name that is
            taken is `already_exists`.
        cpus: {type: integer, minimum: 1, maximum: 16, default: 2}
        memory: {$ref: "#/components/schemas/Size", default: 4GiB, description: 128 MiB to 64 GiB.}
        disk: {$ref: "#/components/schemas/Size", default: 10GiB, description: 128 MiB to 1 TiB.}
        image: {type: string, default: default, description: "A name, or a registry's reference such as `python:3.13`."}
        pull: {type: boolean, default: true, description: Pull the image if the caller lacks it. One that needs a login must be pulled first.}
        user: {type: string, description: "The user of each command and file call that names none. By default, the image's."}
        entrypoint: {type: boolean, default: false, description: "Start the image's Entrypoint and Cmd as the process `entrypoint`, now and at every boot."}
        env: {$ref: "#/components/schemas/Strings", description: Variables for every command.}
        labels: {$ref: "#/components/schemas/Strings"}
        idlePauseSeconds: {type: number, minimum: 0, default: 60, description: Pause the sandbox once it has been idle for this long. 0 turns the idle pause off.}
        leaseSeconds:
          type: number
          minimum: 1
          description: Unless the lease is extended in time, the sandbox stops, or pauses if it has a name.
        keepDays: {$ref: "#/components/schemas/KeepDays", description: "How long it is kept once paused or crashed. By default 30, or with a name `none`, which is until it is stopped."}
        spendingCap: {$ref: "#/components/schemas/SpendingCap", description: "Pause the sandbox once it has cost this many dollars in all."}
        strictLease: {type: boolean, default: false, description: "Its lease ends on time, even during a call."}
        pauseAtLeaseEnd: {type: boolean, default: false, description: "It then pauses, even if it has no name."}
        autoWake: {type: boolean, default: true, description: "If false, only the `wake` route undoes a pause that was asked for, or that a lease's end made. Other calls get `conflict`."}
        wakeLeaseSeconds: {type: number, minimum: 0, default: 0, description: "A wake gives it a lease of this term, if it has none. 0 gives none."}
        snapshot: {type: string, minLength: 1, description: "The name or id of a snapshot to start from. Only `coldBoot` can change its `cpus` and `memory`, and its network policy holds unless `network` has `mode` or `allow`."}
        volumes:
          type: array
          maxItems: 8
          items:
            type: object
            additionalProperties: false
            required: [volume, path]
            properties:
              volume: {type: string, minLength: 1, description: A name or an id.}
              path: {type: string, pattern: "^/"}
              readOnly: {type: boolean, default: false}
        network: {$ref: "#/components/schemas/NetworkSettings"}
        unplugged:
          type: boolean
          default: false
          description: Give it no network for life, which works on a host that cannot make one. Previews still work.
        spares:
          type: integer
          minimum: 0
          maximum: 100
          default: 0
          description: >-
            Take a sandbox that was started ahead with the same shape, snapshot, env and network, if
            there is one, and keep this many ready for the next ten minutes.
        coldBoot: {type: boolean, default: false, description: "Boot Linux instead of restoring a template, or a snapshot's memory."}

    Image:
      type: object
      required: [name, origin, digest, size, layers, createdAt]
      properties:
        name: {type: string}
        origin: {enum: [pulled, built, imported, file], description: "A file is one of Hutch's own, or was added as EROFS. Its other fields are null."}
        digest: {type: [string, "null"], description: Of the manifest or index that it came with.}
        size: {type: [integer, "null"], description: "In bytes, with the layers that it shares."}
        layers: {type: [integer, "null"]}
        createdAt: {oneOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]}

    PrunedImages:
      type: object
      required: [deleted, freedBytes]
      properties:
        deleted: {type: array, items: {type: string}}
        freedBytes: {type: integer}

    RegistryAccess:
      type: object
      description: Without any of these, the administrator gets the Docker settings of the service's user.
      properties:
        username: {type: string, description: "With `<token>`, the password is an identity token."}
        password: {type: string}
        caRoots: {type: string, description: PEM certificates to trust besides the system's.}
        plainHttp: {type: boolean, default: false, description: The registry has no TLS. One on loopback needs no such setting.}

    BuildOptions:
      type: object
      additionalProperties: false
      required: [tag, dockerfile]
      properties:
        tag: {type: string, description: The new image's name.}
        dockerfile: {type: string, description: Its text.}
        buildArgs: {$ref: "#/components/schemas/Strings"}
        target: {type: string}
        noCache: {type: boolean, default: false}
        cpus: {type: integer, minimum: 1, maximum: 16, default: 2}
        memory: {$ref: "#/components/schemas/Size", default: 4GiB}
        network: {$ref: "#/components/schemas/NetworkSettings", description: "For the steps, without `secrets` and `caRoots`."}
        registries:
          type: array
          description: For the images that the Dockerfile names.
          items:
            $ref: "#/components/schemas/RegistryAccess"
            required: [registry]
            properties:
              registry: {type: string, examples: [docker.io]}

    ImageEvent:
      oneOf:
        - type: object
          required: [type, text]
          properties:
            type: {const: log}
            text: {type: string, description: With its line ends.}
        - type: object
          required: [type, bytes, totalBytes]
          properties:
            type: {const: progress}
            bytes: {type: integer}
            totalBytes: {type: integer, description: It shrinks as layers are found to be at hand.}
        - type: object
          required: [type]
          properties:
            type: {const: ping}
        - type: object
          required: [type, image]
          properties:
            type: {const: done}
            image: {$ref: "#/components/schemas/Image"}
        - type: object
          required: [type, error]
          properties:
            type: {const: error}
            error: {$ref: "#/components/schemas/Problem"}

    KeepDays:
      oneOf: [{type: integer, minimum: 1, maximum: 365}, {const: none}]
      description: How long it is kept once paused or crashed. With none, until it is stopped.

    SpendingCap: {oneOf: [{type: number, exclusiveMinimum: 0, maximum: 1000000000}, {const: none}]}

    UpdateSandbox:
      type: object
      additionalProperties: false
      description: What is left out stays as it is.
      properties:
        labels: {$ref: "#/components/schemas/Strings", description: Merged into the sandbox's labels.}
        removeLabels: {type: array, items: {type: string}}
        idlePauseSeconds: {type: number, minimum: 0}
        keepDays: {$ref: "#/components/schemas/KeepDays", description: Counted from now at the earliest.}
        spendingCap: {$ref: "#/components/schemas/SpendingCap"}
        strictLease: {type: boolean}
        pauseAtLeaseEnd: {type: boolean}
        autoWake: {type: boolean}
        wakeLeaseSeconds: {type: number, minimum: 0}
        leaseSeconds: {type: number, minimum: 0, description: "A new lease from now, or with 0 none."}

    Sandbox:
      type: object
      required: [id, name, owner, state, reason, pauseReason, cpus, memory, disk, image, labels, idlePauseSeconds,
                 keepDays, keptUntil, spendingCap, lease, volumes, forkedFrom, storedBytes, lastSnapshotBytes, createdAt,
                 node, lastLoss, strictLease, pauseAtLeaseEnd, autoWake, wakeLeaseSeconds]
      properties:
        id: {type: string}
        name: {type: [string, "null"]}
        state: {enum: [running, paused, crashed, stopped]}
        reason: {type: [string, "null"], description: "Why it crashed, or what a running one is waiting for."}
        pauseReason: {enum: [idle, requested, lease_ended, spending_cap, quota, shutdown, host_memory, null], description: Null unless it is paused.}
        owner: {type: string, description: The tenant that it belongs to.}
        cpus: {type: integer}
        memory: {type: integer, description: Bytes.}
        disk: {type: integer, description: Bytes.}
        image: {type: string}
        labels: {$ref: "#/components/schemas/Strings"}
        idlePauseSeconds: {type: integer}
        keepDays: {type: [integer, "null"], description: Null if it is kept until it is stopped.}
        keptUntil: {oneOf: [$ref: "#/components/schemas/Time", type: "null"], description: When it is deleted unless it runs again.}
        spendingCap: {type: [number, "null"]}
        strictLease: {type: boolean}
        pauseAtLeaseEnd: {type: boolean}
        autoWake: {type: boolean}
        wakeLeaseSeconds: {type: integer}
        lease: {oneOf: [$ref: "#/components/schemas/Lease", type: "null"]}
        volumes:
          type: array
          items:
            type: object
            required: [id, name, path, readOnly]
            properties:
              id: {type: string}
              name: {type: string}
              path: {type: string}
              readOnly: {type: boolean}
        forkedFrom: {type: [string, "null"], description: Its parent's id.}
        storedBytes: {type: integer, description: Apart from its image and template.}
        lastSnapshotBytes: {type: integer, description: "What its last pause, fork or snapshot wrote."}
        createdAt: {$ref: "#/components/schemas/Time"}
        node: {type: [string, "null"], description: "In a cluster, the node that it runs on."}
        lastLoss: {type: [string, "null"], description: "What it last lost by a crash or a reboot, or when a node went down under it."}
        keptSnapshot: {type: string, description: "Only in the reply to a wake with `lastSave`: the id of the snapshot with the newer disk."}

    Snapshot:
      type: object
      required: [id, name, owner, sandboxId, storedBytes, createdAt]
      properties:
        id: {type: string}
        name: {type: [string, "null"]}
        owner: {type: string, description: The tenant that it belongs to.}
        sandboxId: {type: [string, "null"], description: What it was taken of.}
        storedBytes: {type: integer}
        createdAt: {$ref: "#/components/schemas/Time"}

    Volume:
      type: object
      required: [id, name, owner, size, storedBytes, mounts, createdAt]
      properties:
        id: {type: string}
        name: {type: string}
        owner: {type: string, description: The tenant that it belongs to.}
        size: {type: integer, description: Its capacity in bytes.}
        storedBytes: {type: integer}
        mounts:
          type: array
          description: One writer, or any number of readers.
          items:
            type: object
            required: [sandboxId, path, readOnly]
            properties:
              sandboxId: {type: string}
              path: {type: string}
              readOnly: {type: boolean}
        createdAt: {$ref: "#/components/schemas/Time"}

    Usage:
      type: object
      required: [runs, runningSeconds, cpuSeconds, billedCpuSeconds, memoryGibSeconds, storageGibSeconds, storedBytes, bytesSent, bytesReceived, cost]
      properties:
        runs: {type: integer, description: A run lasts from a start or wake to the next pause or end.}
        runningSeconds: {type: number}
        cpuSeconds: {type: number}
        billedCpuSeconds: {type: number, description: "For each run, the larger of its CPU use and a twentieth of a vCPU."}
        memoryGibSeconds: {type: number, description: Reserved while running.}
        storageGibSeconds: {type: number}
        storedBytes: {type: integer, description: At present.}
        bytesSent: {type: integer, description: "Payload that the guest sent over its network. It has no price."}
        bytesReceived: {type: integer}
        cost:
          type: object
          description: In dollars.
          required: [cpu, memory, storage, total]
          properties:
            cpu: {type: number}
            memory: {type: number}
            storage: {type: number}
            total: {type: number}
    UsageReport:
      type: object
      required: [rates, total, sandboxes]
      properties:
        rates:
          type: object
          description: In dollars.
          required: [vcpuHour, memoryGibHour, storageGibMonth]
          properties:
            vcpuHour: {type: number}
            memoryGibHour: {type: number}
            storageGibMonth: {type: number}
        total: {$ref: "#/components/schemas/Usage", description: "With stopped sandboxes, snapshots and volumes."}
        sandboxes:
          type: array
          description: Those that still exist.
          items:
            type: object
            allOf: [$ref: "#/components/schemas/Usage"]
            required: [id, name]
            properties:
              id: {type: string}
              name: {type: [string, "null"]}

    Key:
      type: object
      required: [id, owner, createdAt, expiresAt, readOnly, sandbox, madeBy]
      properties:
        id: {type: string}
        owner: {type: string, description: The tenant that it belongs to.}
        createdAt: {$ref: "#/components/schemas/Time"}
        expiresAt: {type: [string, "null"], format: date-time}
        readOnly: {type: boolean}
        sandbox: {type: [string, "null"], description: The id of the only sandbox that it reaches.}
        madeBy: {type: [string, "null"], description: "The id of the tenant's key that made it, and that it ends with."}

    Quota:
      type: object
      required: [owner, limits, used]
      properties:
        owner: {type: string}
        limits: {$ref: "#/components/schemas/Amounts", description: Null where there is no limit.}
        used: {$ref: "#/components/schemas/Amounts"}

    Amounts:
      type: object
      required: [sandboxes, cpus, memory, storedBytes, monthlySpending]
      properties:
        sandboxes: {type: [integer, "null"], description: In any state.}
        cpus: {type: [integer, "null"], description: The vCPUs of running sandboxes.}
        memory: {type: [integer, "null"], description: "The memory sizes of running sandboxes, in bytes."}
        storedBytes: {type: [integer, "null"], description: "Of sandboxes, snapshots, volumes and the tenant's own images."}
        monthlySpending: {type: [number, "null"], description: "Dollars since the month began, in UTC."}

    Load:
      type: object
      required: [time, running, cpuPercent, memoryUsed, costPerHour]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        running: {type: integer, description: Sandboxes.}
        cpuPercent: {type: number, description: 100 for each busy CPU.}
        memoryUsed: {type: integer, description: Bytes of the host's memory that are not shared.}
        costPerHour: {type: number, description: "Dollars, for CPU and memory."}

    SandboxLoad:
      type: object
      required: [id, name, owner, cpus, memory, cpuPercent, memoryUsed, storedBytes, bytesSent, bytesReceived, costPerHour]
      properties:
        id: {type: string}
        name: {type: [string, "null"]}
        owner: {type: string}
        cpus: {type: integer}
        memory: {type: integer}
        cpuPercent: {type: number, description: 100 for each busy CPU.}
        memoryUsed: {type: integer}
        storedBytes: {type: integer}
        bytesSent: {type: integer, description: Since the service started.}
        bytesReceived: {type: integer}
        costPerHour: {type: number}

    EventType:
      enum: [created, changed, deleted, ran, wrote, paused, woke, crashed, stopped, denied, refused]
      description: docs/events.md says what each means, and which details it has.

    RecordedEvent:
      type: object
      required: [id, time, type, owner, by, key, sandbox, name, details]
      properties:
        id: {type: string, description: Also a cursor.}
        time: {$ref: "#/components/schemas/Time"}
        type: {$ref: "#/components/schemas/EventType"}
        owner: {type: string, description: The tenant whose thing it is.}
        by: {type: [string, "null"], description: "The tenant that acted, or null for the service or the guest."}
        key: {type: [string, "null"], description: "The id of the key that acted, if any."}
        sandbox: {type: [string, "null"], description: The id of the sandbox that it is about.}
        name: {type: [string, "null"], description: That sandbox's name.}
        details: {$ref: "#/components/schemas/Strings", description: "Such as `command`, `path`, `reason`, `snapshot` or `volume`."}

    Lease:
      type: object
      required: [seconds, endsAt]
      properties:
        seconds: {type: integer, description: Its term.}
        endsAt: {$ref: "#/components/schemas/Time"}

    Command:
      type: object
      oneOf: [required: [command], required: [argv]]
      properties:
        command: {type: string, minLength: 1, description: "A line for bash, or for sh where there is none."}
        argv: {type: array, minItems: 1, items: {type: string}, description: "A program and its arguments, with no shell."}
        cwd: {type: string, description: "By default, the working folder."}
        env: {$ref: "#/components/schemas/Strings"}
        user: {type: string, description: "A name or number, with an optional :GROUP. By default, the ordinary user."}
        timeoutSeconds: {type: number, minimum: 0, default: 0, description: Ends its whole tree with exit code 124. 0 is no limit.}
        limits: {$ref: "#/components/schemas/Limits"}
        pty:
          $ref: "#/components/schemas/TerminalSize"
          description: Runs it on a terminal. Its input is then open, and all its output is on stdout.
        id:
          type: string
          pattern: "^[A-Za-z0-9._-]{1,64}$"
          description: |
            The process's id, by default a random one. While a process with this id is listed, the
            call joins it instead of starting another, so a retry runs the command once. A different
            command with that id gets `conflict`.
        job: {type: boolean, default: false, description: "Its output also goes to a file, its `log`, and it keeps the sandbox awake for up to an hour."}
        waitForOutput: {type: boolean, default: false, description: "It lasts until all that it started have closed its output. Its timeout then kills only its first process."}
        note: {type: string, description: "Any text, which `getProcess` gives back."}
    Limits:
      type: object
      additionalProperties: false
      description: |
        What a command and all that it starts may use together. 0 is no limit. root in the guest can
        lift these, so run code that you do not trust as a user without sudo, such as `nobody`.
      properties:
        memory:
          $ref: "#/components/schemas/Size"
          description: At least 4MiB. Past it the whole tree is killed, with `outOfMemory`.
        cpuSeconds: {type: number, minimum: 0, description: "Over all vCPUs. Past it the whole tree is killed, with exit code 124, `timedOut` and `outOfCpuTime`."}
        processes: {type: integer, minimum: 0, description: "Processes and threads at one time. Past it a fork fails, and the result has `outOfProcesses`."}
    OpenStdin: {type: boolean, default: false, description: Keep its input open for the `stdin` route. Otherwise it is empty.}
    KillOnDisconnect:
      type: boolean
      description: Kill the process if the client disconnects. By default true without an `id`, and false with one.
    Encoding:
      enum: [utf8, base64]
      default: utf8
      description: Of `stdout` and `stderr` in the result. base64 is exact; utf8 shows invalid bytes as U+FFFD.
    TerminalSize:
      type: object
      additionalProperties: false
      properties:
        rows: {type: integer, minimum: 1, maximum: 65535, default: 24}
        columns: {type: integer, minimum: 1, maximum: 65535, default: 80}

    Exit:
      type: object
      required: [exitCode, signal, timedOut, outOfMemory, outOfCpuTime, outOfProcesses, durationMs, cpuTimeMs, peakMemory]
      properties:
        exitCode: {type: integer, description: "As a shell gives it: 126, 127, or 128 + a signal. 124 after a timeout."}
        signal: {type: [integer, "null"]}
        timedOut: {type: boolean, description: It ran past its timeout or its limit on CPU time.}
        outOfMemory: {type: boolean}
        durationMs: {type: number, description: "From spawn to exit, by the guest's clock."}
        outOfCpuTime: {type: boolean, description: The time that ran out was CPU time.}
        outOfProcesses: {type: boolean, description: Its limit on processes made a fork fail.}
        cpuTimeMs: {type: [number, "null"], description: "Of it and all that it started, over all vCPUs. Null in a guest that Hutch 0.1.0 booted."}
        peakMemory: {type: [integer, "null"], description: "The most bytes that they held at one time, with the page cache that they filled. Null where `cpuTimeMs` is."}

    Result:
      type: object
      allOf: [$ref: "#/components/schemas/Exit"]
      description: |
        1 MiB of each stream is kept. A longer stream is marked as truncated, and keeps its first and
        last 512 KiB. In base64 the two parts are joined. In utf8 a line between them says what was cut.
      required: [id, stdout, stdoutBytes, stdoutTruncated, stderr, stderrBytes, stderrTruncated]
      properties:
        id: {type: string}
        stdout: {type: string}
        stdoutBytes: {type: integer, description: How much the process wrote.}
        stdoutTruncated: {type: boolean}
        stderr: {type: string}
        stderrBytes: {type: integer}
        stderrTruncated: {type: boolean}

    Process:
      type: object
      required: [id, pid, command, user, pty, startedAt, stdoutBytes, stderrBytes, log, note, exit]
      properties:
        id: {type: string}
        pid: {type: integer, description: In the guest.}
        command: {type: string, description: The start of its command line.}
        user: {type: string}
        pty: {type: boolean}
        startedAt: {$ref: "#/components/schemas/Time"}
        stdoutBytes: {type: integer}
        stderrBytes: {type: integer}
        log: {type: [string, "null"], description: "The file that gets its output, if it is a job."}
        note: {type: [string, "null"], description: Null in a list and in a stream.}
        exit: {oneOf: [$ref: "#/components/schemas/Exit", type: "null"], description: Null while it runs.}

    Event:
      oneOf:
        - type: object
          required: [type, process]
          properties:
            type: {const: start}
            process: {$ref: "#/components/schemas/Process"}
        - type: object
          required: [type, offset, data]
          properties:
            type: {enum: [stdout, stderr]}
            offset: {type: integer, description: Of the first byte in its stream.}
            data: {type: string, contentEncoding: base64, description: Exact bytes. A character may span two events.}
        - type: object
          description: Sent every 15 seconds, so that no proxy closes the stream as idle.
          required: [type]
          properties:
            type: {const: ping}
        - type: object
          required: [type, exit]
          properties:
            type: {const: exit}
            exit: {$ref: "#/components/schemas/Exit"}
        - type: object
          required: [type, error]
          properties:
            type: {const: error}
            error: {$ref: "#/components/schemas/Problem"}

    File:
      type: object
      required: [path, type, size, mode, uid, gid, modifiedAt]
      properties:
        path: {type: string, description: "Absolute, except in a listing, where it is relative to the listed folder."}
        pathBase64: {type: string, contentEncoding: base64, description: "Its exact bytes, if they are not UTF-8."}
        type: {enum: [file, directory, symlink, other]}
        size: {type: integer}
        mode: {$ref: "#/components/schemas/Mode"}
        uid: {type: integer}
        gid: {type: integer}
        modifiedAt: {$ref: "#/components/schemas/Time"}
        linkTarget: {type: string}
        linkTargetBase64: {type: string, contentEncoding: base64}
        attributes: {$ref: "#/components/schemas/Strings", description: "If they were asked for, and it has any."}

    Port: {type: integer, minimum: 1, maximum: 65535}
    NetworkMode: {enum: [public, allow-list, none]}
    Rules:
      type: array
      maxItems: 1024
      items: {type: string, examples: [example.com, "*.example.com:443", 10.0.0.0/8, "[2001:db8::1]:8000-8100"]}
    NetworkSettings:
      type: object
      additionalProperties: false
      properties:
        mode:
          $ref: "#/components/schemas/NetworkMode"
          description: A new sandbox's is `public`. Giving `allow` without a mode makes it `allow-list`.
        allow:
          $ref: "#/components/schemas/Rules"
          description: >-
            Private ranges and the host open only to a rule that gives their address, in any mode. A
            tenant gets `permission_denied` for such a rule, unless the service's `--open` covers it or
            it leads into the sandbox's tunnel.
        deny: {$ref: "#/components/schemas/Rules", description: These win over `allow`.}
        secrets:
          type: array
          maxItems: 64
          items: {type: string}
          description: Keys of stored secrets. Each becomes an environment variable that holds a placeholder.
        maxConnections: {type: integer, minimum: 1, maximum: 16384, description: At first 1024.}
        bytesPerSecond: {$ref: "#/components/schemas/Size", description: "For each direction: 1 KiB or more, or 0 for no limit."}
        caRoots: {type: string, description: PEM certificates for the guest and the gateway to trust. Empty for none.}
        wireguard: {type: string, description: The text of a wg-quick file. Empty for no tunnel.}
    Network:
      type: object
      required: [mode, allow, deny, secrets, maxConnections, bytesPerSecond, caRoots, hasWireguard, bytesSent, bytesReceived]
      properties:
        mode: {$ref: "#/components/schemas/NetworkMode"}
        allow: {$ref: "#/components/schemas/Rules"}
        deny: {$ref: "#/components/schemas/Rules"}
        secrets: {type: array, items: {type: string}}
        maxConnections: {type: integer}
        bytesPerSecond: {type: integer}
        caRoots: {type: string}
        hasWireguard: {type: boolean}
        bytesSent: {type: integer, description: By the guest since the service started. Usage has the lasting totals.}
        bytesReceived: {type: integer}
    Denial:
      type: object
      required: [protocol, name, address, port, reason, count, lastAt]
      properties:
        protocol: {enum: [tcp, udp, dns, https]}
        name: {type: [string, "null"]}
        address: {type: [string, "null"]}
        port: {type: [integer, "null"]}
        reason: {type: string}
        count: {type: integer}
        lastAt: {$ref: "#/components/schemas/Time"}
    Secret:
      type: object
      required: [key, hosts, placeholder, updatedAt]
      properties:
        key: {type: string}
        hosts: {type: array, items: {type: string}}
        placeholder: {type: string, description: What a guest sees in place of the value.}
        updatedAt: {$ref: "#/components/schemas/Time"}
    Preview:
      type: object
      required: [port, public, url]
      properties:
        port: {$ref: "#/components/schemas/Port"}
        public: {type: boolean}
        url: {type: string, format: uri}

    CopyReport:
      type: object
      required: [files, bytes, replacedNewer]
      properties:
        files: {type: integer, description: How many files and links were written.}
        bytes: {type: integer}
        replacedNewer: {type: integer, description: How many of them replaced a newer one.}

    Change:
      type: object
      required: [type, path, isDirectory]
      properties:
        type:
          enum: [created, modified, removed, overflow]
          description: A rename is a removal and a creation. After `overflow`, some changes were lost.
        path: {type: string, description: Relative to the watched folder.}
        isDirectory: {type: boolean}

    WatchEvent:
      oneOf:
        - type: object
          required: [type]
          properties:
            type: {enum: [start, ping]}
        - type: object
          required: [type, change]
          properties:
            type: {const: change}
            change: {$ref: "#/components/schemas/Change"}
        - type: object
          required: [type, error]
          properties:
            type: {const: error}
            error: {$ref: "#/components/schemas/Problem"}

    Language: {enum: [python, javascript, bash]}

    Cell:
      type: object
      additionalProperties: false
      required: [code]
      properties:
        code: {type: string}
        language: {$ref: "#/components/schemas/Language", description: "By default the context's, and for a new one Python."}
        context: {type: string, minLength: 1, description: "A kernel of its own, which starts at its first use. By default, the language's name."}
        cwd: {type: string, pattern: "^/", description: "The context's folder, from this call on. At first, the working folder."}
        env: {$ref: "#/components/schemas/Strings", description: For this call alone.}
        timeoutSeconds: {type: number, minimum: 0, default: 0, description: Interrupts the code. 0 is no limit.}

    Context:
      type: object
      required: [name, language, cwd, busy]
      properties:
        name: {type: string}
        language: {$ref: "#/components/schemas/Language"}
        cwd: {type: [string, "null"], description: Null unless one was given.}
        busy: {type: boolean}

    Table:
      type: object
      required: [columns, index, rows, totalRows]
      properties:
        columns: {type: array, items: {type: string}}
        index: {type: array, items: {}, description: Each row's label.}
        rows: {type: array, items: {type: array, items: {}}, description: "The first 1,000, or as many as the variable HUTCH_TABLE_ROWS says, up to 300,000 cells."}
        totalRows: {type: integer}

    CodeResult:
      type: object
      description: One thing that the code showed, in each format that it has.
      required: [isLastValue]
      properties:
        isLastValue: {type: boolean}
        text: {type: string}
        html: {type: string}
        markdown: {type: string}
        latex: {type: string}
        javascript: {type: string}
        svg: {type: string}
        png: {type: string, contentEncoding: base64}
        jpeg: {type: string, contentEncoding: base64}
        pdf: {type: string, contentEncoding: base64}
        json: {}
        chart: {}
        table: {$ref: "#/components/schemas/Table"}

    CodeError:
      type: object
      required: [name, message, traceback]
      properties:
        name: {type: string, description: "The exception's class, or KernelDied."}
        message: {type: string}
        traceback: {type: string}

    CodeEvent:
      oneOf:
        - type: object
          required: [type, text]
          properties:
            type: {enum: [stdout, stderr]}
            text: {type: string}
        - type: object
          required: [type, result]
          properties:
            type: {const: result}
            result: {$ref: "#/components/schemas/CodeResult"}
        - type: object
          required: [type, exception]
          properties:
            type: {const: exception}
            exception: {$ref: "#/components/schemas/CodeError"}
        - type: object
          required: [type]
          properties:
            type: {const: ping}
        - type: object
          required: [type, timedOut, executionCount]
          properties:
            type: {const: end}
            timedOut: {type: boolean}
            executionCount: {type: [integer, "null"], description: How many cells this kernel has run.}
        - type: object
          required: [type, error]
          properties:
            type: {const: error}
            error: {$ref: "#/components/schemas/Problem"}

    Tool:
      type: object
      required: [name, title, description, inputSchema, annotations]
      properties:
        name: {type: string}
        title: {type: string}
        description: {type: string}
        inputSchema: {type: object, additionalProperties: true}
        outputSchema: {type: object, additionalProperties: true}
        annotations: {type: object, additionalProperties: {type: boolean}}

    ToolResult:
      type: object
      required: [content, isError]
      properties:
        content:
          type: array
          items:
            oneOf:
              - type: object
                required: [type, text]
                properties:
                  type: {const: text}
                  text: {type: string}
              - type: object
                required: [type, data, mimeType]
                properties:
                  type: {const: image}
                  data: {type: string, contentEncoding: base64}
                  mimeType: {type: string}
        structuredContent:
          type: object
          description: Only from runtime_exec, whose text content is this object as JSON.
          required: [stdout, stderr]
          properties:
            exitCode: {type: integer, description: Absent while the command runs on as a job.}
            jobId: {type: string}
            log: {type: string}
            stdout: {type: string}
            stderr: {type: string}
            note: {type: string, description: "Why the command was killed, how to follow its job, or that the sandbox was restarted."}
        isError: {type: boolean}
