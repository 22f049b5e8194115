openapi: 3.0.3
info:
  title: delaybridge
  version: "1"
  description: |
    See and steer pending schedules and dead letters. Every change is written to Kafka as an
    ordinary request, so 202 means that Kafka has it, and reads show it a moment later.

    With BRIDGE_API_TOKEN set, every call needs it as a bearer token. Without, the API is served
    only on a loopback address, and refuses calls from other web sites.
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
      description: A call looks at a bounded number of schedules. Go on while there is a cursor, even after an empty page.
      parameters:
        - { name: target, in: query, schema: { type: string } }
        - { name: id_prefix, in: query, schema: { type: string } }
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
      - { name: id, in: path, required: true, schema: { type: string }, description: "Any bytes, percent-encoded." }
      - name: id_encoding
        in: query
        description: Says that the id in the path is base64url, for clients that rewrite paths.
        schema: { type: string, enum: [base64url] }
    get:
      operationId: getSchedule
      summary: Show a pending schedule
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
        409 means that the schedule was replaced, has a later request unread, or is due already.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Move" } } }
      responses:
        "202": { $ref: "#/components/responses/Receipt" }
        "404": { $ref: "#/components/responses/Error" }
        "409": { $ref: "#/components/responses/Error" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: cancelSchedule
      summary: Cancel a schedule
      description: An id that is not pending is no error, since its request may still be unread.
      responses:
        "202": { $ref: "#/components/responses/Receipt" }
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
  /dead-letters:
    get:
      operationId: listDeadLetters
      summary: List dead letters, from the newest
      description: A call looks at a bounded number of letters. Go on while there is a cursor, even after an empty page.
      parameters:
        - { name: code, in: query, schema: { type: string } }
        - { name: id, in: query, schema: { type: string } }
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
      description: A letter that would be refused again is not sent, and its result says why.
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
      description: A failure. With status 422, the code is the one that a dead letter would have.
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
      description: A request with no id gets a random one.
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
        key: { $ref: "#/components/schemas/Bytes" }
        value: { $ref: "#/components/schemas/Bytes" }
        headers: { type: array, items: { $ref: "#/components/schemas/Header" } }
      example: { id: order-42, target: order-timeouts, for: 30m, value: '{"order":42}' }
    Move:
      type: object
      description: Give exactly one of now, for and until.
      properties:
        now: { type: boolean }
        for: { $ref: "#/components/schemas/Spelled" }
        until: { $ref: "#/components/schemas/Spelled" }
        timezone: { type: string, description: Of an until with no offset. }
        revision: { type: string, description: The move is refused unless the schedule still has this revision. }
    Plan:
      type: object
      required: [now, next]
      properties:
        now: { $ref: "#/components/schemas/Instant" }
        next: { $ref: "#/components/schemas/DueTimes" }
        loop: { $ref: "#/components/schemas/Loop" }
    Receipt:
      type: object
      description: A cancel has only id and source. Waits count from Kafka's timestamp, so next may be a little early.
      required: [id, source]
      properties:
        id: { $ref: "#/components/schemas/Bytes" }
        source: { type: string, description: topic/partition/offset of the request. }
        now: { $ref: "#/components/schemas/Instant" }
        next: { $ref: "#/components/schemas/DueTimes" }
        loop: { $ref: "#/components/schemas/Loop" }
    Loop:
      type: object
      required: [description, missed]
      properties:
        description: { type: string, description: For people; its wording may change. }
        every: { type: string }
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
    LetterSummary:
      allOf:
        - $ref: "#/components/schemas/LetterRef"
        - type: object
          required: [at, code, reason]
          properties:
            at: { $ref: "#/components/schemas/Instant" }
            code: { type: string }
            reason: { type: string }
            source: { type: string }
            id: { $ref: "#/components/schemas/Bytes" }
            target: { type: string }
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
        letters: { type: array, minItems: 1, maxItems: 1000, items: { $ref: "#/components/schemas/LetterRef" } }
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
    Stats:
      type: object
      required: [now, state, explanation, warnings, pending, retrying, tombstones, overdue, oldest_overdue_ms, targets, due, activity]
      properties:
        now: { $ref: "#/components/schemas/Instant" }
        state:
          type: string
          enum: [kafka-unreachable, stopped, redis-full, rebuilding, unguarded, waiting-for-intake, late, delivering]
        explanation: { type: string }
        warnings: { type: array, items: { type: string } }
        pending: { $ref: "#/components/schemas/Count" }
        retrying: { $ref: "#/components/schemas/Count" }
        tombstones: { $ref: "#/components/schemas/Count" }
        overdue: { type: integer, format: int64, description: How many should have fired over a second ago. }
        oldest_overdue_ms: { type: integer, format: int64, description: "The longest wait past a fire time, retries included." }
        next_due: { $ref: "#/components/schemas/Instant" }
        read_through: { type: string, format: date-time, description: Every request that Kafka held at this time is stored. }
        targets:
          type: array
          description: From the largest.
          maxItems: 200
          items:
            type: object
            required: [target, pending]
            properties:
              target: { type: string }
              pending: { $ref: "#/components/schemas/Count" }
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
        kafka: { $ref: "#/components/schemas/Intake" }
        activity:
          type: array
          description: The last five minutes of the instance that answered, from the oldest.
          items: { $ref: "#/components/schemas/Sample" }
    Intake:
      type: object
      description: Absent if Kafka did not answer.
      required: [lag, to_rebuild, dead_letters, partitions, instances]
      properties:
        lag: { $ref: "#/components/schemas/Count" }
        to_rebuild: { type: integer, format: int64, description: The part of the lag that Redis once held and has lost. }
        dead_letters: { type: integer, format: int64, description: "How many Kafka retains, replayed or not." }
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
      description: Lateness is estimated from a histogram, and absent if nothing was delivered.
      required: [at, requests_per_second, deliveries_per_second]
      properties:
        at: { $ref: "#/components/schemas/Instant" }
        requests_per_second: { type: number }
        deliveries_per_second: { type: number }
        lateness_p50_ms: { type: number }
        lateness_p99_ms: { type: number }
