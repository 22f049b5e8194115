openapi: 3.0.3
info:
  title: delaybridge
  version: "1"
  description: |
    See and steer pending schedules, targets and dead letters. A change of a schedule is written to Kafka
    as an ordinary request, so 202 means that Kafka has it, and reads show it a moment later.

    With BRIDGE_API_TOKEN or BRIDGE_API_READ_TOKEN set, every call needs one as a bearer token. The
    second may only GET and preview, and gets 403 for the rest. With neither, the API is served
    only on a loopback address, and refuses calls from other web sites.

    Any change may have an Idempotency-Key header. For ten minutes after it succeeds, a call with the
    same key, URL and body gets the same reply and does nothing. About 10,000 replies are kept.

    A body may have 2 MiB and a call may take 20 s. Eight calls run at a time, and the rest wait. A
    cancel's wait for its result counts toward neither limit. Each change is logged with its caller's
    address.
  license:
    name: Apache-2.0
servers:
  - url: /api/v1
security:
  - token: []
  - {}
paths:
  /schedules:
    get:
      operationId: listSchedules
      summary: List pending schedules, by the time that they fire
      description: |
        A call looks at up to 48,000 schedules. Go on while there is a cursor, even after an empty page.
        A target and a label have indexes, and an id prefix has none. What stays pending and unmoved is
        listed once, but a loop may show again. While Redis is being rebuilt, the status is 503.
      parameters:
        - { name: target, in: query, schema: { type: string } }
        - { name: id_prefix, in: query, schema: { type: string } }
        - { name: label, in: query, schema: { type: string }, description: "One label. Its schedules have an index, and come in the order of their arrival." }
        - { name: from, in: query, schema: { type: string }, description: 'Inclusive. An instant, "now", or a duration from now.' }
        - { name: to, in: query, schema: { type: string }, description: Exclusive. Written like from. }
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content: { application/json: { schema: { $ref: "#/components/schemas/Page" } } }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: createSchedule
      summary: Schedule a message, replacing any that has its id
      requestBody: { $ref: "#/components/requestBodies/Request" }
      responses:
        "202": { $ref: "#/components/responses/Receipt" }
        default: { $ref: "#/components/responses/Error" }
  /schedules/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/id_encoding"
    get:
      operationId: getSchedule
      summary: Show a pending schedule
      description: While a rebuild of Redis hides whether the id is pending, the status is 503 and not 404.
      responses:
        "200":
          description: The schedule.
          content: { application/json: { schema: { $ref: "#/components/schemas/Schedule" } } }
        "404": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: moveSchedule
      summary: Move a schedule to another time, or deliver it now
      description: |
        A moved loop keeps its remaining count, its grown waits and its end; delayed-run starts
        from 1 again. With `now`, a loop stays as it is and one extra copy is sent under a new id.
        409 means that the schedule was replaced, has a later request unread, or is due already. With
        over 100,000 requests unread, the status is 503. A time in the past means now. The message gets
        a new delayed-source. One from an etf1 topic is moved in that topic, to a whole second.
      parameters:
        - { name: preview, in: query, schema: { type: boolean }, description: "Gives the new due times, and moves nothing." }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Move" } } }
      responses:
        "200":
          description: The preview.
          content: { application/json: { schema: { $ref: "#/components/schemas/Plan" } } }
        "202": { $ref: "#/components/responses/Receipt" }
        "404": { $ref: "#/components/responses/Error" }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: cancelSchedule
      summary: Cancel a schedule
      description: |
        An id that is not pending is no error, since its request may still be unread. Only with `wait`
        does the reply say whether anything was stopped. The cancel goes to its schedule's partition,
        which is looked for in Redis and then among up to 100,000 unread requests, for up to 2 s. Failing
        that, it goes to the first request topic, by the murmur2 hash of the id or of its {tag}.
      parameters:
        - { name: wait, in: query, schema: { type: string, example: 5s }, description: How long to wait for the result. At most a minute. }
        - { name: revision, in: query, schema: { type: string, minLength: 1 }, description: The cancel is refused unless the id is pending with this revision. }
      responses:
        "200":
          description: The cancel's result.
          content: { application/json: { schema: { $ref: "#/components/schemas/Verdict" } } }
        "202":
          description: Kafka has the cancel. If it waited, the warning says why there is no result.
          content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
        "404": { $ref: "#/components/responses/Error" }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
  /schedules/{id}/history:
    get:
      operationId: getHistory
      summary: List what has happened to an id, from the newest
      description: A call looks for at most 2 s. Go on while there is a cursor, even after an empty page. 409 means that events are off.
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/id_encoding"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page. An id that is unknown has no events.
          content: { application/json: { schema: { $ref: "#/components/schemas/History" } } }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
  /labels/{label}:
    parameters:
      - { name: label, in: path, required: true, schema: { type: string } }
    get:
      operationId: countLabel
      summary: Count the pending schedules that have a label
      responses:
        "200":
          description: The count. For some seconds after a cancel-all, it includes those that have been stopped.
          content:
            application/json:
              schema:
                type: object
                required: [label, pending]
                properties:
                  label: { type: string }
                  pending: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: cancelLabel
      summary: Cancel every schedule that has a label
      responses:
        "202":
          description: Kafka has the cancel-all.
          content:
            application/json:
              schema:
                type: object
                required: [label, source]
                properties:
                  label: { type: string }
                  source: { type: string, description: topic/partition/offset of the request. }
        default: { $ref: "#/components/responses/Error" }
  /preview:
    post:
      operationId: previewSchedule
      summary: Check a request and give its due times, without sending it
      requestBody: { $ref: "#/components/requestBodies/Request" }
      responses:
        "200":
          description: The due times.
          content: { application/json: { schema: { $ref: "#/components/schemas/Plan" } } }
        default: { $ref: "#/components/responses/Error" }
  /stats:
    get:
      operationId: getStats
      summary: Say what is pending, whether delivery is late, and why
      responses:
        "200":
          description: The figures.
          content: { application/json: { schema: { $ref: "#/components/schemas/Stats" } } }
        default: { $ref: "#/components/responses/Error" }
  /targets:
    get:
      operationId: listTargets
      summary: Say what each target has pending, and why it waits
      description: A topic is listed while it has something pending, a pause or a limit. While Redis is being rebuilt, the status is 503.
      responses:
        "200":
          description: First the targets that wait, are paused or are limited, and then from the largest.
          content:
            application/json:
              schema:
                type: object
                required: [now, targets]
                properties:
                  now: { $ref: "#/components/schemas/Instant" }
                  targets: { type: array, items: { $ref: "#/components/schemas/Target" } }
        default: { $ref: "#/components/responses/Error" }
  /targets/{topic}:
    put:
      operationId: steerTarget
      summary: Pause, resume or limit a target
      description: Every instance obeys within a second. The call is safe to repeat. 409 means that the state topic is off.
      parameters:
        - { name: topic, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: A field that is left out stays as it is.
              minProperties: 1
              additionalProperties: false
              properties:
                paused: { type: boolean }
                rate: { $ref: "#/components/schemas/Rate" }
      responses:
        "200":
          description: The target with its new policy.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Target"
                  - type: object
                    required: [warnings]
                    properties:
                      warnings: { type: array, items: { type: string } }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters:
    get:
      operationId: listDeadLetters
      summary: List dead letters, from the newest
      description: A call looks at about 2,000 letters. Go on while there is a cursor, even after an empty page.
      parameters:
        - { name: code, in: query, schema: { type: string } }
        - { name: id, in: query, schema: { type: string } }
        - { name: reason, in: query, schema: { type: string }, description: "Any part of its text, in any case." }
        - { name: state, in: query, schema: { type: string, enum: [open, replayed, dismissed] }, description: "While the state topic is off, this is a 409." }
        - { name: target, in: query, schema: { type: string } }
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content: { application/json: { schema: { $ref: "#/components/schemas/LetterPage" } } }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/{partition}/{offset}:
    get:
      operationId: getDeadLetter
      summary: Show a dead letter
      parameters:
        - { name: partition, in: path, required: true, schema: { type: integer, format: int32 } }
        - { name: offset, in: path, required: true, schema: { type: integer, format: int64 } }
      responses:
        "200":
          description: The letter.
          content: { application/json: { schema: { $ref: "#/components/schemas/Letter" } } }
        "404": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/replay:
    post:
      operationId: replayDeadLetters
      summary: Send dead letters to the request topic again
      description: |
        A letter is not sent, and its result says why, if it would be refused again, was too large to
        keep its value, or has a label that was cancelled since its request. Nor is it if its delay-id has
        had a later request, or if it is expired or undeliverable and its id was cancelled, unless the headers
        set or remove delay-id. A cancel-all is sent only if they set delay-label. While these checks cannot
        be made, the letter's error is unavailable. Letters with one delay-id replace each other, with a warning.
        Cancels are remembered only for BRIDGE_TOMBSTONE_TTL.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Replay" } } }
      responses:
        "200":
          description: One result for each letter, in the order asked.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results: { type: array, items: { $ref: "#/components/schemas/Replayed" } }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/preview:
    post:
      operationId: previewReplay
      summary: Show the values that a replay's corrections would overwrite, without sending anything
      description: It refuses corrections that give several letters one delay-id.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Replay" } } }
      responses:
        "200":
          description: Each value once, from the commonest.
          content:
            application/json:
              schema:
                type: object
                required: [overwrites]
                properties:
                  overwrites:
                    type: array
                    items:
                      type: object
                      required: [name, value, letters]
                      properties:
                        name: { $ref: "#/components/schemas/Bytes" }
                        value: { $ref: "#/components/schemas/Bytes" }
                        letters: { $ref: "#/components/schemas/Count" }
        default: { $ref: "#/components/responses/Error" }
  /dead-letters/dismiss:
    post:
      operationId: dismissDeadLetters
      summary: Record that dead letters need nothing more
      description: A letter that is not open stays as it is, so the call is safe to repeat. 409 means that the state topic is off.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [letters]
              properties:
                letters: { $ref: "#/components/schemas/LetterRefs" }
      responses:
        "200":
          description: One result for each letter, in the order asked.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results: { type: array, items: { $ref: "#/components/schemas/Dismissed" } }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
  /access:
    get:
      operationId: getAccess
      summary: Say what the caller may do
      responses:
        "200":
          description: The caller's rights.
          content:
            application/json:
              schema:
                type: object
                required: [read_only]
                properties:
                  read_only: { type: boolean, description: "The call had BRIDGE_API_READ_TOKEN, so every change is refused." }
        default: { $ref: "#/components/responses/Error" }
  /openapi.yaml:
    get:
      operationId: getDescription
      summary: Return this file
      responses:
        "200":
          description: This file.
          content: { application/yaml: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Error" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string }, description: "Any bytes, percent-encoded." }
    id_encoding:
      name: id_encoding
      in: query
      description: Says that the id in the path is base64url, for clients that rewrite paths.
      schema: { type: string, enum: [base64url] }
    cursor: { name: cursor, in: query, schema: { type: string }, description: "From the page before, with the same filters." }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 50 } }
  requestBodies:
    Request:
      required: true
      content: { application/json: { schema: { $ref: "#/components/schemas/Request" } } }
  responses:
    Receipt:
      description: Kafka has the request.
      content: { application/json: { schema: { $ref: "#/components/schemas/Receipt" } } }
    Error:
      description: |
        A failure. The codes are bad-request (400), unauthorized (401), forbidden (403), not-found (404),
        bad-method (405), changed, state-topic-off and events-off (409), too-large (413) and unavailable
        (503). With 422, the code is the one that a dead letter would have. After a 503, a change may
        still have been written.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { $ref: "#/components/schemas/Error" }
  schemas:
    Bytes:
      description: Null, a string if the bytes are UTF-8, or else base64 in an object. On input, any other JSON stands for its own text.
      nullable: true
      oneOf:
        - { type: string, nullable: true }
        - type: object
          required: [base64]
          properties:
            base64: { type: string, format: byte }
    Spelled:
      description: The value of the delay-* header of the same name.
      oneOf: [{ type: string }, { type: number }]
    Instant: { type: string, format: date-time, example: "2030-01-31T09:00:00.000Z" }
    Count: { type: integer, format: int64, minimum: 0 }
    DueTimes: { type: array, maxItems: 10, items: { $ref: "#/components/schemas/Instant" }, description: Before jitter. }
    Header:
      type: object
      required: [name, value]
      properties:
        name: { $ref: "#/components/schemas/Bytes" }
        value: { $ref: "#/components/schemas/Bytes" }
    Message:
      type: object
      required: [key, headers, value]
      properties:
        key: { $ref: "#/components/schemas/Bytes" }
        headers: { type: array, items: { $ref: "#/components/schemas/Header" } }
        value: { $ref: "#/components/schemas/Bytes" }
    Error:
      type: object
      required: [code, message]
      properties:
        code: { type: string, example: not-found }
        message: { type: string }
    Request:
      type: object
      description: A request with no id gets a random one, unless it has unique_for or is an ensure, which need an id.
      required: [target]
      properties:
        id: { $ref: "#/components/schemas/Bytes" }
        target: { type: string }
        partition: { $ref: "#/components/schemas/Spelled" }
        for: { $ref: "#/components/schemas/Spelled" }
        until: { $ref: "#/components/schemas/Spelled" }
        every: { $ref: "#/components/schemas/Spelled" }
        backoff: { $ref: "#/components/schemas/Spelled" }
        max_interval: { $ref: "#/components/schemas/Spelled" }
        cron: { type: string }
        timezone: { type: string }
        times: { $ref: "#/components/schemas/Spelled" }
        end: { $ref: "#/components/schemas/Spelled" }
        missed: { type: string, example: once }
        jitter: { $ref: "#/components/schemas/Spelled" }
        action: { type: string, enum: [schedule, ensure] }
        unique_for: { $ref: "#/components/schemas/Spelled" }
        expire_after: { $ref: "#/components/schemas/Spelled" }
        label: { $ref: "#/components/schemas/Spelled" }
        key: { $ref: "#/components/schemas/Bytes" }
        value: { $ref: "#/components/schemas/Bytes" }
        headers: { type: array, items: { $ref: "#/components/schemas/Header" } }
      example: { id: order-42, target: order-timeouts, for: 30m, value: '{"order":42}' }
    Move:
      type: object
      description: Give exactly one of now, for, until and later_by.
      properties:
        now: { type: boolean }
        for: { $ref: "#/components/schemas/Spelled" }
        until: { $ref: "#/components/schemas/Spelled" }
        later_by: { $ref: "#/components/schemas/Spelled" }
        timezone: { type: string, description: Of an until with no offset. }
        revision: { type: string, description: The move is refused unless the schedule still has this revision. }
    Plan:
      type: object
      required: [now, next]
      properties:
        now: { $ref: "#/components/schemas/Instant" }
        next: { $ref: "#/components/schemas/DueTimes" }
        loop: { $ref: "#/components/schemas/Loop" }
        warnings:
          type: array
          description: Where another tool would read the request otherwise. For people; the wording may change.
          items: { type: string }
    Receipt:
      type: object
      description: A cancel has no now, next or loop. Waits count from Kafka's timestamp, so next may be a little early.
      required: [id, source]
      properties:
        id: { $ref: "#/components/schemas/Bytes" }
        source: { type: string, description: topic/partition/offset of the request. }
        warning: { type: string, description: "Why the request may not be on the partition of its id's schedule, as when Redis is down." }
        now: { $ref: "#/components/schemas/Instant" }
        next: { $ref: "#/components/schemas/DueTimes" }
        loop: { $ref: "#/components/schemas/Loop" }
    Event:
      type: object
      description: What does not apply to its kind is absent. Places are topic/partition/offset.
      required: [event, id, at]
      properties:
        event: { type: string, description: "delivered, dead-lettered, cancelled, replaced, not-pending, uncertain or ignored. Later releases may add kinds." }
        id: { $ref: "#/components/schemas/Bytes" }
        at: { $ref: "#/components/schemas/Instant" }
        target: { type: string }
        due: { $ref: "#/components/schemas/Instant" }
        run: { $ref: "#/components/schemas/Count" }
        requested: { $ref: "#/components/schemas/Instant" }
        source: { type: string, description: The place of the schedule's request. }
        cause: { type: string, description: "The place of the cancel, the replacement or the ignored request." }
        record: { type: string, description: The place of the delivery or the dead letter. }
        code: { type: string, description: That of the dead letter. }
    History:
      type: object
      required: [events, scanned, warnings]
      properties:
        events: { type: array, items: { $ref: "#/components/schemas/Event" } }
        cursor: { type: string, description: Absent once the search has reached the oldest event that Kafka retains. }
        since: { type: string, format: date-time, description: About how far back this call has looked. }
        scanned: { type: integer, description: How many events of all ids were looked at. }
        gap_at: { type: string, format: date-time, description: "The last time at which an event of any id may have been dropped, if that was within 30 days." }
        warnings: { type: array, items: { type: string } }
    Verdict:
      allOf:
        - $ref: "#/components/schemas/Receipt"
        - type: object
          required: [result, event]
          properties:
            result: { type: string, enum: [cancelled, not-pending, uncertain] }
            event: { $ref: "#/components/schemas/Event" }
    Loop:
      type: object
      required: [description, missed]
      properties:
        description: { type: string, description: For people; its wording may change. }
        every: { type: string, description: "A duration, or calendar months as in 1 month on day 31 at 09:00:00." }
        backoff: { type: string }
        max_interval: { type: string }
        cron: { type: string }
        timezone: { type: string }
        times: { $ref: "#/components/schemas/Count" }
        end: { $ref: "#/components/schemas/Instant" }
        missed: { type: string, enum: [once, all] }
    Summary:
      type: object
      required: [id, target, due, fires_at, run, requested_at, source, revision]
      properties:
        id: { $ref: "#/components/schemas/Bytes" }
        target: { type: string }
        due: { $ref: "#/components/schemas/Instant" }
        fires_at: { type: string, format: date-time, description: "The due time with its jitter, or the next attempt after a failure." }
        run: { $ref: "#/components/schemas/Count" }
        loop: { $ref: "#/components/schemas/Loop" }
        labels: { type: array, items: { type: string } }
        last_error: { type: string }
        dead_letter: { type: boolean, description: A refused request on its way to the dead-letter topic. }
        requested_at: { $ref: "#/components/schemas/Instant" }
        source: { type: string }
        revision: { type: string, description: "Changes when the schedule is replaced, but not as a loop goes on." }
    Schedule:
      allOf:
        - $ref: "#/components/schemas/Summary"
        - $ref: "#/components/schemas/Message"
        - type: object
          required: [now, next]
          properties:
            now: { $ref: "#/components/schemas/Instant" }
            next: { $ref: "#/components/schemas/DueTimes" }
            partition: { type: integer, format: int32 }
            jitter: { type: string }
            expire_after: { type: string }
    Page:
      type: object
      required: [now, schedules, scanned]
      properties:
        now: { $ref: "#/components/schemas/Instant" }
        schedules: { type: array, items: { $ref: "#/components/schemas/Summary" } }
        cursor: { type: string, description: Absent on the last page. }
        scanned: { type: integer, description: About how many schedules were looked at. }
    LetterRef:
      type: object
      required: [partition, offset]
      properties:
        partition: { type: integer, format: int32 }
        offset: { type: integer, format: int64 }
    LetterRefs: { type: array, minItems: 1, maxItems: 1000, items: { $ref: "#/components/schemas/LetterRef" } }
    LetterState: { type: string, enum: [open, replayed, dismissed, unknown], description: It is unknown while the state topic cannot be read. }
    LetterSummary:
      allOf:
        - $ref: "#/components/schemas/LetterRef"
        - type: object
          required: [at, code, reason, state]
          properties:
            at: { $ref: "#/components/schemas/Instant" }
            code: { type: string }
            reason: { type: string }
            source: { type: string }
            id: { $ref: "#/components/schemas/Bytes" }
            target: { type: string }
            state: { $ref: "#/components/schemas/LetterState" }
            handled_at: { type: string, format: date-time, description: "When it was last replayed or dismissed, to the second." }
    Letter:
      allOf:
        - $ref: "#/components/schemas/LetterSummary"
        - $ref: "#/components/schemas/Message"
    LetterPage:
      type: object
      required: [letters, scanned]
      properties:
        letters: { type: array, items: { $ref: "#/components/schemas/LetterSummary" } }
        cursor: { type: string, description: Absent on the last page. }
        scanned: { type: integer }
    Replay:
      type: object
      required: [letters]
      properties:
        letters: { $ref: "#/components/schemas/LetterRefs" }
        skip_replayed: { type: boolean, description: "Leaves out the letters that are replayed or dismissed, which makes the call safe to repeat. While the state topic is off, this is a 409." }
        headers:
          type: array
          description: These replace the headers of the same name in each letter. A null value removes a header.
          items: { $ref: "#/components/schemas/Header" }
    Replayed:
      allOf:
        - $ref: "#/components/schemas/LetterRef"
        - type: object
          properties:
            source: { type: string, description: Of the new request. }
            error: { $ref: "#/components/schemas/Error" }
            skipped: { type: boolean }
            state: { $ref: "#/components/schemas/LetterState" }
            warning: { type: string, description: "Why a letter that was sent may not arrive, or is not recorded as replayed." }
    Dismissed:
      allOf:
        - $ref: "#/components/schemas/LetterRef"
        - type: object
          properties:
            state: { $ref: "#/components/schemas/LetterState" }
            error: { $ref: "#/components/schemas/Error" }
    Rate: { type: number, nullable: true, minimum: 0.001, maximum: 100000, description: Deliveries a second for the whole deployment. Null is no limit. }
    Target:
      type: object
      required: [target, pending, overdue, lateness_ms, paused, rate]
      properties:
        target: { type: string }
        pending: { $ref: "#/components/schemas/Count" }
        overdue: { type: integer, format: int64, description: "How many should have fired over a second ago, or are being retried." }
        lateness_ms: { type: integer, format: int64, description: "How long its first message has been due, for whatever reason." }
        next_due: { $ref: "#/components/schemas/Instant" }
        paused: { type: boolean }
        rate: { $ref: "#/components/schemas/Rate" }
        waiting:
          type: string
          description: Why what is due has not gone. Absent if the target is on time.
          enum: [paused, missing, failing, limited, intake, backlog]
        last_error: { type: string }
        failing_since: { $ref: "#/components/schemas/Instant" }
    Stats:
      type: object
      required: [now, state, explanation, warnings, pending, retrying, waiting_on_policy, tombstones, overdue, oldest_overdue_ms, targets, due, snapshots, activity]
      properties:
        now: { $ref: "#/components/schemas/Instant" }
        state:
          type: string
          enum: [topic-unusable, kafka-unreachable, stopped, other-redis, redis-full, rebuilding, unguarded, throttled, waiting-for-intake, late, redis-evicts, open-transaction, delivering]
        explanation: { type: string }
        warnings: { type: array, items: { type: string } }
        throttled:
          description: The kinds of request that Kafka's quotas are holding back, on any instance. Absent if there are none.
          type: array
          items: { type: string, enum: [fetch, produce, request] }
        pending: { $ref: "#/components/schemas/Count" }
        retrying: { $ref: "#/components/schemas/Count" }
        tombstones: { $ref: "#/components/schemas/Count" }
        waiting_on_policy: { type: integer, format: int64, description: How many are due and wait for a pause or a limit. }
        overdue: { type: integer, format: int64, description: "How many should have fired over a second ago, or are being retried." }
        oldest_overdue_ms: { type: integer, format: int64, description: "The longest wait past a fire time, retries included. A wait for a pause or a limit does not count." }
        next_due: { $ref: "#/components/schemas/Instant" }
        read_through: { type: string, format: date-time, description: Every request that could be read in Kafka at this time is stored. }
        targets:
          type: array
          description: From the largest.
          maxItems: 200
          items: { $ref: "#/components/schemas/Target" }
        due:
          type: array
          description: Adjoining ranges. The first has no start, and the last no end.
          items:
            type: object
            required: [count]
            properties:
              from: { $ref: "#/components/schemas/Instant" }
              to: { $ref: "#/components/schemas/Instant" }
              count: { $ref: "#/components/schemas/Count" }
        snapshots:
          type: object
          required: [shards_without, oldest_age_ms, oldest_unsaved_ms]
          properties:
            shards_without: { type: integer, description: How many of the 16 shards have no snapshot. }
            oldest_age_ms: { type: integer, format: int64, description: The greatest age of any shard's last snapshot. A shard that does not change needs no new one. }
            oldest_unsaved_ms: { type: integer, format: int64, description: "The age of the oldest change that no snapshot has, or 0." }
            retention_ms: { type: integer, format: int64, description: The shortest of any request topic. Absent if none is known to have one. }
        rebuild:
          type: object
          description: Present while shards are closed until they have their snapshots. kafka.to_rebuild gives the requests to read after that.
          required: [closed_shards, loading_shards, entries_left, waits_for_room]
          properties:
            closed_shards: { type: integer }
            loading_shards: { type: integer, description: Those among them that have chosen a snapshot. }
            entries_left: { type: integer, format: int64, description: What the loading shards have yet to load. }
            waits_for_room: { type: boolean, description: Loading waits because Redis is at its memory limit. }
        kafka: { $ref: "#/components/schemas/Intake" }
        open_letters:
          type: object
          description: Those that nobody has replayed or dismissed. Absent if the letters or their states cannot be read.
          required: [count, partial]
          properties:
            count: { $ref: "#/components/schemas/Count" }
            partial: { type: boolean, description: "Only the newest 2,000 or so were looked at, so there may be more." }
            newest: { $ref: "#/components/schemas/LetterSummary" }
        lateness:
          type: object
          description: Of the deployment's deliveries in the period, to within a twentieth. Absent if there were none.
          required: [period_ms, deliveries, p50_ms, p99_ms]
          properties:
            period_ms: { type: integer }
            deliveries: { $ref: "#/components/schemas/Count" }
            p50_ms: { type: number }
            p99_ms: { type: number }
        activity:
          type: array
          description: The deployment's last five minutes, from the oldest. A moment of which no instance has reported is left out.
          items: { $ref: "#/components/schemas/Sample" }
    Intake:
      type: object
      description: Absent if Kafka did not answer.
      required: [lag, to_rebuild, dead_letters, partitions, instances]
      properties:
        lag: { $ref: "#/components/schemas/Count" }
        to_rebuild: { type: integer, format: int64, description: The part of the lag that Redis once held and has lost. }
        dead_letters: { type: integer, format: int64, description: "How many Kafka retains, replayed or not. Under exactly-once, the part beyond the newest 2,000 counts transactions' markers too." }
        partitions:
          type: array
          items:
            type: object
            required: [topic, partition, end, lag]
            properties:
              topic: { type: string }
              partition: { type: integer }
              end: { $ref: "#/components/schemas/Count" }
              lag: { $ref: "#/components/schemas/Count" }
        open_transactions:
          type: array
          description: Producers' transactions that have been open on a request partition for 5 s or more. What they hide is not in the lag.
          items:
            type: object
            required: [topic, partition, offset, hidden, open_ms]
            properties:
              topic: { type: string }
              partition: { type: integer }
              offset: { type: integer, format: int64, description: The first that cannot be read. }
              hidden: { type: integer, format: int64, description: How many offsets cannot be read. }
              open_ms: { type: integer, format: int64 }
        instances:
          type: array
          items:
            type: object
            required: [id, host, partitions, lag]
            properties:
              id: { type: string }
              host: { type: string }
              partitions: { type: integer }
              lag: { $ref: "#/components/schemas/Count" }
    Sample:
      type: object
      description: Lateness is to within a twentieth, and absent if nothing was delivered.
      required: [at, requests_per_second, deliveries_per_second]
      properties:
        at: { $ref: "#/components/schemas/Instant" }
        requests_per_second: { type: number }
        deliveries_per_second: { type: number }
        lateness_p50_ms: { type: number }
        lateness_p99_ms: { type: number }
