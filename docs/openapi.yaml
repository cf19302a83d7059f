openapi: 3.1.0
info:
  title: Treadle
  version: '1'
  description: 'Bodies are entries of the cluster document, as JSON or YAML; only
    the keys given change. Amounts in answers are plain numbers: cores, MiB, counts.'
paths:
  /api/v1/agents/confirm-lost/:
    post:
      operationId: agents_confirm_lost_create
      description: Mark the node of every silent agent lost, and list them. Their
        containers are asked for again.
      tags:
      - agents
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SilentAgents'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: ''
  /api/v1/agents/heartbeat/:
    post:
      operationId: agents_heartbeat_create
      description: An agent says what runs on its node, and is told what should. The
        first one registers the node.
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Heartbeat'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Heartbeat'
        required: true
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HeartbeatReply'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: ''
  /api/v1/agents/news/:
    get:
      operationId: agents_news_retrieve
      description: |-
        A number that changes when the node has a container to start or stop, and so should send a heartbeat.

        While it equals `after`, `treadle serve` holds the answer back, for up to 25 seconds.
      parameters:
      - in: query
        name: after
        schema:
          type: integer
        description: The news that the agent has already.
      - in: query
        name: node
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LatestNews'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: ''
  /api/v1/agents/output/:
    post:
      operationId: agents_output_create
      description: An agent adds to the output of its containers.
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Output'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Output'
        required: true
      security:
      - tokenAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OutputReceipt'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: ''
  /api/v1/agents/silent/:
    get:
      operationId: agents_silent_retrieve
      description: Agents that have passed the timeout, and whose nodes are not lost
        or still hold commands.
      tags:
      - agents
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SilentAgents'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/:
    get:
      operationId: applications_list
      description: Applications, each with its requests.
      parameters:
      - in: query
        name: active_since
        schema:
          type: string
          format: date-time
        description: Unfinished, or ended since
      - in: query
        name: name
        schema:
          type: string
      - in: query
        name: owner
        schema:
          type: string
        description: Owner
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: queue
        schema:
          type: string
        description: Queue
      - in: query
        name: state
        schema:
          type: string
          x-spec-enum-id: c9758a9531630026
          enum:
          - completed
          - failed
          - killed
          - pending
          - running
        description: |-
          * `pending` - Pending
          * `running` - Running
          * `completed` - Completed
          * `failed` - Failed
          * `killed` - Killed
      - in: query
        name: unfinished
        schema:
          type: boolean
        description: Unfinished
      tags:
      - applications
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedApplicationList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    post:
      operationId: applications_create
      description: Submit (201). A repeated key gives the first submission (200).
        With no key, a namesake is edited (200).
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
        description: As idempotency_key.
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - applications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ApplicationSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/ApplicationSpec'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Application'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/{id}/:
    get:
      operationId: applications_retrieve
      description: Applications, each with its requests.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Application'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: applications_partial_update
      description: Change the keys given. Requests are matched by name, and those
        not mentioned stay.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ApplicationSpecEdit'
          application/yaml:
            schema:
              $ref: '#/components/schemas/ApplicationSpecEdit'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: applications_destroy
      description: Kill it. Its record stays.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/{id}/kill/:
    post:
      operationId: applications_kill_create
      description: Killing one that has finished changes nothing.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/{id}/move/:
    post:
      operationId: applications_move_create
      description: To another queue. Its containers stay where they are.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Move'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Move'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/{id}/priority/:
    post:
      operationId: applications_priority_create
      description: Within its queue, higher goes first.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Priority'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Priority'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/applications/{id}/rerun/:
    post:
      operationId: applications_rerun_create
      description: Submit one that has ended again, as a new application of its owner's.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - applications
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rerun'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Rerun'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Application'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Application'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/apply/:
    post:
      operationId: apply_create
      description: Apply a cluster document, or any other file that `treadle load`
        reads, all or nothing.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - apply
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Document'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Document'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/:
    get:
      operationId: containers_list
      description: Containers, live and ended.
      parameters:
      - in: query
        name: application
        schema:
          type: string
        description: Application
      - in: query
        name: application_id
        schema:
          type: number
        description: Application id
      - in: query
        name: live
        schema:
          type: boolean
        description: Live
      - in: query
        name: node
        schema:
          type: string
        description: Node
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: queue
        schema:
          type: string
        description: Queue
      - in: query
        name: request
        schema:
          type: string
        description: Request
      - in: query
        name: request_id
        schema:
          type: number
        description: Request id
      - in: query
        name: state
        schema:
          type: string
          x-spec-enum-id: dec484f83f9f163d
          enum:
          - completed
          - failed
          - killed
          - lost
          - preempted
          - running
          - starting
          - stopping
        description: |-
          * `starting` - Starting
          * `running` - Running
          * `stopping` - Stopping
          * `completed` - Completed
          * `failed` - Failed
          * `killed` - Killed
          * `preempted` - Preempted
          * `lost` - Lost
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedContainerList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/:
    get:
      operationId: containers_retrieve
      description: Containers, live and ended.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Container'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/cancel-move/:
    post:
      operationId: containers_cancel_move_create
      description: It stays where it is.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Container'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/finish/:
    post:
      operationId: containers_finish_create
      description: Report its end, which frees its room. Where an agent runs it, the
        process is stopped first.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - containers
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Finish'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Finish'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Container'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/logs/:
    get:
      operationId: containers_logs_retrieve
      description: 'Up to 4 MiB of each stream, as text: the last, or the next from
        a position.'
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      - in: query
        name: stderr_from
        schema:
          type: integer
        description: A byte position.
      - in: query
        name: stdout_from
        schema:
          type: integer
        description: A byte position.
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Logs'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/move/:
    post:
      operationId: containers_move_create
      description: It is stopped only once a legal place exists for it elsewhere.
        The wish lapses after an hour.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Container'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/output/:
    get:
      operationId: containers_output_retrieve
      description: Which bytes of each stream the server has.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      - in: query
        name: stderr_from
        schema:
          type: integer
        description: A byte position.
      - in: query
        name: stdout_from
        schema:
          type: integer
        description: A byte position.
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Kept'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/containers/{id}/output/{stream}/:
    get:
      operationId: containers_output_download
      description: '`stdout` or `stderr`, byte for byte. Past the limit, a line stands
        for what is left out.'
      parameters:
      - in: query
        name: from
        schema:
          type: integer
        description: A byte position.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      - in: path
        name: stream
        schema:
          type: string
          pattern: ^stdout|stderr$
        required: true
      - in: query
        name: to
        schema:
          type: integer
        description: A byte position.
      tags:
      - containers
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: ''
  /api/v1/events/:
    get:
      operationId: events_list
      description: The audit trail, oldest first. Ids rise in the order of commits,
        so `after` misses nothing.
      parameters:
      - in: query
        name: action
        schema:
          type: string
      - in: query
        name: actor
        schema:
          type: string
      - in: query
        name: after
        schema:
          type: integer
        description: After event
      - in: query
        name: application_id
        schema:
          type: integer
        description: Application id
      - in: query
        name: cause_id
        schema:
          type: integer
        description: Caused by event
      - in: query
        name: kind
        schema:
          type: string
      - in: query
        name: label
        schema:
          type: string
        description: Label
      - in: query
        name: name
        schema:
          type: string
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      tags:
      - events
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/events/{id}/:
    get:
      operationId: events_retrieve
      description: The audit trail, oldest first. Ids rise in the order of commits,
        so `after` misses nothing.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - events
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Event'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/export/:
    get:
      operationId: export_retrieve
      description: The cluster document, which apply/ accepts. For operators, since
        it has everyone's commands.
      tags:
      - export
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Document'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/headroom/:
    get:
      operationId: headroom_retrieve
      description: How many more containers of one size would start for the caller.
        Any resource type is a parameter.
      parameters:
      - in: query
        name: cpu
        schema:
          type: string
      - in: query
        name: expression
        schema:
          type: string
      - in: query
        name: gpu
        schema:
          type: string
      - in: query
        name: memory
        schema:
          type: string
      - in: query
        name: queue
        schema:
          type: string
      tags:
      - headroom
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Headroom'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/label-map/:
    get:
      operationId: label_map_retrieve
      description: Node names by label.
      parameters:
      - in: query
        name: labels
        schema:
          type: string
        description: Names or bare keys, joined by commas.
      tags:
      - label-map
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NameMap'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/labels/:
    get:
      operationId: labels_list
      description: Labels, with how many nodes carry each.
      parameters:
      - in: query
        name: exclusive
        schema:
          type: boolean
        description: Exclusive
      - in: query
        name: name
        schema:
          type: string
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      tags:
      - labels
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLabelList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    post:
      operationId: labels_create
      description: Create it (201), or as in a document, edit the one that has this
        name (200).
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - labels
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/LabelSpec'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Label'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Label'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/labels/{name}/:
    get:
      operationId: labels_retrieve
      description: Labels, with how many nodes carry each.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - labels
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Label'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: labels_partial_update
      description: Change the keys given. A new `name` renames it, and whatever names
        it follows.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - labels
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LabelSpecEdit'
          application/yaml:
            schema:
              $ref: '#/components/schemas/LabelSpecEdit'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Label'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: labels_destroy
      description: Delete it.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - labels
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/me/:
    get:
      operationId: me_retrieve
      description: Whose token this is, and whether mail could reach them.
      tags:
      - me
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Caller'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/node-map/:
    get:
      operationId: node_map_retrieve
      description: Labels by node name.
      tags:
      - node-map
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NameMap'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/:
    get:
      operationId: nodes_list
      description: Nodes, with what their containers use.
      parameters:
      - in: query
        name: expression
        schema:
          type: string
        description: Expression
      - in: query
        name: has_agent
        schema:
          type: boolean
        description: Has agent
      - in: query
        name: label
        schema:
          type: string
        description: Label
      - in: query
        name: name
        schema:
          type: string
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: pattern
        schema:
          type: string
        description: Host pattern
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: rack
        schema:
          type: string
      - in: query
        name: state
        schema:
          type: string
          x-spec-enum-id: 14e3347deff4d31c
          enum:
          - active
          - cordoned
          - draining
          - lost
        description: |-
          * `active` - Active
          * `cordoned` - Cordoned
          * `draining` - Draining
          * `lost` - Lost
      tags:
      - nodes
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedNodeList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    post:
      operationId: nodes_create
      description: Create it (201), or as in a document, edit the one that has this
        name (200).
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NodeSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/NodeSpec'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Node'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/{name}/:
    get:
      operationId: nodes_retrieve
      description: Nodes, with what their containers use.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - nodes
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: nodes_partial_update
      description: Change the keys given. A list or map that is given replaces the
        old one.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NodeSpecEdit'
          application/yaml:
            schema:
              $ref: '#/components/schemas/NodeSpecEdit'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Node'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: nodes_destroy
      description: Delete it.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - nodes
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/bulk/activate/:
    post:
      operationId: nodes_bulk_activate_create
      description: They take work again.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NodeSelection'
          application/yaml:
            schema:
              $ref: '#/components/schemas/NodeSelection'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/bulk/cordon/:
    post:
      operationId: nodes_bulk_cordon_create
      description: They take no new work, and keep what they have.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NodeSelection'
          application/yaml:
            schema:
              $ref: '#/components/schemas/NodeSelection'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/bulk/delete/:
    post:
      operationId: nodes_bulk_delete_create
      description: Their containers are lost, and asked for again.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NodeSelection'
          application/yaml:
            schema:
              $ref: '#/components/schemas/NodeSelection'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/bulk/drain/:
    post:
      operationId: nodes_bulk_drain_create
      description: They take no new work, and at the deadline give up what they have.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Drain'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Drain'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/nodes/bulk/relabel/:
    post:
      operationId: nodes_bulk_relabel_create
      description: Add, remove or replace labels on many nodes, all or nothing.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Relabel'
          application/yaml:
            schema:
              $ref: '#/components/schemas/Relabel'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Edits'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/queues/:
    get:
      operationId: queues_list
      description: Queues, with their use and shares. A path may leave out `root.`.
      parameters:
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: path
        schema:
          type: string
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: state
        schema:
          type: string
      - in: query
        name: under
        schema:
          type: string
        description: Under
      tags:
      - queues
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedQueueList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    post:
      operationId: queues_create
      description: Create it (201), or as in a document, edit the one that has this
        name (200).
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - queues
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/QueueSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/QueueSpec'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Queue'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/queues/{path}/:
    get:
      operationId: queues_retrieve
      description: Queues, with their use and shares. A path may leave out `root.`.
      parameters:
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - queues
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Queue'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: queues_partial_update
      description: Change the keys given. A list or map that is given replaces the
        old one.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - queues
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/QueueSpecEdit'
          application/yaml:
            schema:
              $ref: '#/components/schemas/QueueSpecEdit'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Queue'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: queues_destroy
      description: Delete it.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: path
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - queues
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/report/:
    get:
      operationId: report_retrieve
      description: Containers, waiting work, violations, queues and nodes, at one
        moment.
      tags:
      - report
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/requests/:
    get:
      operationId: requests_list
      description: Requests. One is added by editing its application.
      parameters:
      - in: query
        name: application
        schema:
          type: string
        description: Application
      - in: query
        name: application_id
        schema:
          type: number
        description: Application id
      - in: query
        name: cause
        schema:
          type: string
        description: Cause
      - in: query
        name: name
        schema:
          type: string
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      - in: query
        name: queue
        schema:
          type: string
        description: Queue
      - in: query
        name: verdict
        schema:
          type: string
          enum:
          - busy
          - constraint
          - deferred
          - dependency
          - never
          - quota
          - throttled
          - waiting
        description: |-
          Verdict

          * `never` - never
          * `quota` - quota
          * `constraint` - constraint
          * `busy` - busy
          * `waiting` - waiting
          * `dependency` - dependency
          * `deferred` - deferred
          * `throttled` - throttled
      - in: query
        name: waiting
        schema:
          type: boolean
        description: Waiting
      tags:
      - requests
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRequestList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/requests/{id}/:
    get:
      operationId: requests_retrieve
      description: Requests. One is added by editing its application.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - requests
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Request'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: requests_partial_update
      description: Change the keys given. `count` is the total wanted, so lowering
        it stops containers.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - requests
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RequestSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/RequestSpec'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Request'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: requests_destroy
      description: 'Withdraw it: its count becomes 0, and its containers are stopped.'
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - requests
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Request'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/requests/{id}/fixes/:
    get:
      operationId: requests_fixes_retrieve
      description: The smallest changes that would start containers, each confirmed
        by the engine, as documents for apply/.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - requests
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fixes'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/requests/{id}/why/:
    get:
      operationId: requests_why_retrieve
      description: 'Why it waits: every node, named under the first thing that rules
        it out.'
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - requests
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Why'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/reservations/:
    get:
      operationId: reservations_list
      description: Nodes set aside between two dates. A dry run lists the running
        work that would be in the way, as violations.
      parameters:
      - in: query
        name: name
        schema:
          type: string
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      tags:
      - reservations
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedReservationSpecList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    post:
      operationId: reservations_create
      description: Create it (201), or as in a document, edit the one that has this
        name (200).
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - reservations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReservationSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/ReservationSpec'
        required: true
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ReservationSpec'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReservationSpec'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/reservations/{name}/:
    get:
      operationId: reservations_retrieve
      description: Nodes set aside between two dates. A dry run lists the running
        work that would be in the way, as violations.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - reservations
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReservationSpec'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: reservations_partial_update
      description: Change the keys given. A list or map that is given replaces the
        old one.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - reservations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReservationSpecEdit'
          application/yaml:
            schema:
              $ref: '#/components/schemas/ReservationSpecEdit'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/ReservationSpec'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    delete:
      operationId: reservations_destroy
      description: Delete it.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^.+$
        required: true
      tags:
      - reservations
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '204':
          description: No response body
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/settings/:
    get:
      operationId: settings_retrieve
      description: The cluster's settings.
      tags:
      - settings
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SettingsSpec'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
    patch:
      operationId: settings_partial_update
      description: Change the keys given.
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
        description: Change nothing, and answer with a preview.
      tags:
      - settings
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SettingsSpec'
          application/yaml:
            schema:
              $ref: '#/components/schemas/SettingsSpec'
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/SettingsSpec'
                - $ref: '#/components/schemas/Preview'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/usage/:
    get:
      operationId: usage_retrieve
      description: 'Resource-hours by user, queue or a label key, over whole days
        of the server''s time zone: by default 30.'
      parameters:
      - in: query
        name: by
        schema:
          type: string
      - in: query
        name: since
        schema:
          type: string
      - in: query
        name: until
        schema:
          type: string
      tags:
      - usage
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Usage'
          description: ''
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many dry runs, reports or exports are under way.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema:
                type: integer
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/violations/:
    get:
      operationId: violations_list
      description: Running containers that break their rules, and nodes above capacity.
        They clear by themselves when mended.
      parameters:
      - in: query
        name: application
        schema:
          type: string
        description: Application
      - in: query
        name: code
        schema:
          type: string
          enum:
          - constraint
          - label
          - locality
          - over_capacity
          - reservation
        description: |-
          * `label` - label
          * `locality` - locality
          * `constraint` - constraint
          * `reservation` - reservation
          * `over_capacity` - over_capacity
      - in: query
        name: node
        schema:
          type: string
        description: Node
      - name: page
        required: false
        in: query
        description: A page number within the paginated result set.
        schema:
          type: integer
      - name: page_size
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: q
        schema:
          type: string
        description: Search
      tags:
      - violations
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedViolationList'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
  /api/v1/violations/{id}/:
    get:
      operationId: violations_retrieve
      description: Running containers that break their rules, and nodes above capacity.
        They clear by themselves when mended.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      tags:
      - violations
      security:
      - tokenAuth: []
      - cookieAuth: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Violation'
          description: ''
        4XX:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Refused; nothing was changed.
components:
  schemas:
    AclSpec:
      additionalProperties: false
      description: The user "*" is everybody.
      properties:
        users:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Users
          type: array
        groups:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Groups
          type: array
        inherit:
          default: true
          title: Inherit
          type: boolean
      title: AclSpec
      type: object
    Application:
      properties:
        id:
          title: Id
          type: integer
        name:
          title: Name
          type: string
        owner:
          title: Owner
          type: string
        queue:
          anyOf:
          - type: string
          - type: 'null'
          title: Queue
        priority:
          title: Priority
          type: integer
        tags:
          items:
            type: string
          title: Tags
          type: array
        preemptable:
          title: Preemptable
          type: boolean
        preempts:
          title: Preempts
          type: boolean
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          title: Idempotency Key
        not_before:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Not Before
        after:
          items:
            $ref: '#/components/schemas/DependencySpec'
          title: After
          type: array
        gang:
          title: Gang
          type: boolean
        reason:
          title: Reason
          type: string
        notify:
          anyOf:
          - enum:
            - ended
            - failed
            type: string
          - type: 'null'
          title: Notify
        notify_to:
          default: []
          items:
            type: string
          title: Notify To
          type: array
        state:
          enum:
          - pending
          - running
          - completed
          - failed
          - killed
          title: State
          type: string
        submitted_at:
          format: date-time
          title: Submitted At
          type: string
        started_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Started At
        finished_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Finished At
        requests:
          items:
            $ref: '#/components/schemas/Request'
          title: Requests
          type: array
      required:
      - id
      - name
      - owner
      - queue
      - priority
      - tags
      - preemptable
      - preempts
      - idempotency_key
      - not_before
      - after
      - gang
      - reason
      - notify
      - state
      - submitted_at
      - started_at
      - finished_at
      - requests
      title: Application
      type: object
    ApplicationSpec:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        id:
          anyOf:
          - maximum: 9007199254740992
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          title: Id
        queue:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Queue
        owner:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Owner
        priority:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
        tags:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Tags
          type: array
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        preempts:
          default: true
          title: Preempts
          type: boolean
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Idempotency Key
        not_before:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: Not Before
        after:
          default: []
          items:
            $ref: '#/components/schemas/DependencySpec'
          maxItems: 10000
          title: After
          type: array
        gang:
          default: false
          title: Gang
          type: boolean
        notify:
          anyOf:
          - enum:
            - ended
            - failed
            type: string
          - type: 'null'
          default: null
          title: Notify
        notify_to:
          default: []
          items:
            type: string
          maxItems: 10
          title: Notify To
          type: array
        requests:
          default: []
          items:
            $ref: '#/components/schemas/RequestSpec'
          maxItems: 10000
          title: Requests
          type: array
        placement_spec:
          default: ''
          title: Placement Spec
          type: string
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
      required:
      - name
      title: ApplicationSpec
      type: object
    ApplicationSpecEdit:
      additionalProperties: false
      properties:
        name:
          default: ''
          title: Name
          type: string
        id:
          anyOf:
          - maximum: 9007199254740992
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          title: Id
        queue:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Queue
        owner:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Owner
        priority:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
        tags:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Tags
          type: array
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        preempts:
          default: true
          title: Preempts
          type: boolean
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Idempotency Key
        not_before:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: Not Before
        after:
          default: []
          items:
            $ref: '#/components/schemas/DependencySpec'
          maxItems: 10000
          title: After
          type: array
        gang:
          default: false
          title: Gang
          type: boolean
        notify:
          anyOf:
          - enum:
            - ended
            - failed
            type: string
          - type: 'null'
          default: null
          title: Notify
        notify_to:
          default: []
          items:
            type: string
          maxItems: 10
          title: Notify To
          type: array
        requests:
          default: []
          items:
            $ref: '#/components/schemas/RequestSpec'
          maxItems: 10000
          title: Requests
          type: array
        placement_spec:
          default: ''
          title: Placement Spec
          type: string
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
      title: ApplicationSpecEdit
      type: object
    Assignment:
      properties:
        key:
          pattern: ^[0-9]{1,19}-[0-9a-f]{1,16}$
          title: Key
          type: string
        stop:
          default: false
          title: Stop
          type: boolean
        launch:
          anyOf:
          - $ref: '#/components/schemas/Launch'
          - type: 'null'
          default: null
          description: Given until the agent reports the process.
      required:
      - key
      title: Assignment
      type: object
    Breach:
      properties:
        code:
          enum:
          - label
          - locality
          - constraint
          - reservation
          - over_capacity
          title: Code
          type: string
        application:
          anyOf:
          - type: string
          - type: 'null'
          title: Application
        request:
          anyOf:
          - type: string
          - type: 'null'
          title: Request
        node:
          title: Node
          type: string
        container:
          anyOf:
          - type: integer
          - type: 'null'
          title: Container
        summary:
          title: Summary
          type: string
      required:
      - code
      - application
      - request
      - node
      - container
      - summary
      title: Breach
      type: object
    Caller:
      properties:
        name:
          title: Name
          type: string
        email:
          title: Email
          type: string
        server_sends_mail:
          title: Server Sends Mail
          type: boolean
      required:
      - name
      - email
      - server_sends_mail
      title: Caller
      type: object
    Container:
      properties:
        id:
          title: Id
          type: integer
        application:
          title: Application
          type: string
        request:
          title: Request
          type: string
        node:
          title: Node
          type: string
        state:
          enum:
          - starting
          - running
          - stopping
          - completed
          - failed
          - killed
          - preempted
          - lost
          title: State
          type: string
        index:
          anyOf:
          - type: integer
          - type: 'null'
          title: Index
        devices:
          additionalProperties:
            items:
              type: integer
            type: array
          title: Devices
          type: object
        locality:
          title: Locality
          type: string
        reason:
          title: Reason
          type: string
        application_id:
          title: Application Id
          type: integer
        request_id:
          title: Request Id
          type: integer
        resources:
          additionalProperties:
            type: number
          title: Resources
          type: object
        exit_code:
          anyOf:
          - type: integer
          - type: 'null'
          title: Exit Code
        moving:
          title: Moving
          type: boolean
        started_at:
          format: date-time
          title: Started At
          type: string
        ends_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Ends At
        ended_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Ended At
      required:
      - id
      - application
      - request
      - node
      - state
      - index
      - devices
      - locality
      - reason
      - application_id
      - request_id
      - resources
      - exit_code
      - moving
      - started_at
      - ends_at
      - ended_at
      title: Container
      type: object
    DependencySpec:
      additionalProperties: false
      properties:
        application:
          anyOf:
          - maximum: 9007199254740992
            minimum: 1
            type: integer
          - type: string
          title: Application
        when:
          default: completed
          enum:
          - completed
          - failed
          - ended
          title: When
          type: string
      required:
      - application
      title: DependencySpec
      type: object
    Document:
      additionalProperties: false
      properties:
        version:
          const: 1
          default: 1
          title: Version
          type: integer
        expect:
          $ref: '#/components/schemas/Expectations'
          default:
            settings:
              ageing: 86400.0
              hold_wait: 60.0
              host_wait: 3.0
              paused: false
              placement: pack
              preemption: false
              preemption_grace: 15.0
              preemption_wait: 30.0
              rack_wait: 3.0
              resource_types: []
              usage_half_life: 604800.0
            nodes: []
            queues: []
            applications: []
        settings:
          $ref: '#/components/schemas/SettingsSpec'
          default:
            placement: pack
            host_wait: 3.0
            rack_wait: 3.0
            hold_wait: 60.0
            ageing: 86400.0
            usage_half_life: 604800.0
            preemption: false
            preemption_wait: 30.0
            preemption_grace: 15.0
            paused: false
            resource_types: []
        labels:
          default: []
          items:
            $ref: '#/components/schemas/LabelSpec'
          title: Labels
          type: array
        label_rules:
          default: []
          items:
            $ref: '#/components/schemas/LabelRuleSpec'
          maxItems: 10000
          title: Label Rules
          type: array
        nodes:
          default: []
          items:
            $ref: '#/components/schemas/NodeSpec'
          maxItems: 1000000
          title: Nodes
          type: array
        queues:
          default: []
          items:
            $ref: '#/components/schemas/QueueSpec'
          maxItems: 10000
          title: Queues
          type: array
        queue_mappings:
          default: []
          items:
            $ref: '#/components/schemas/QueueMappingSpec'
          maxItems: 1000
          title: Queue Mappings
          type: array
        reservations:
          default: []
          items:
            $ref: '#/components/schemas/ReservationSpec'
          maxItems: 1000
          title: Reservations
          type: array
        overlapping_reservations:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Overlapping Reservations
          type: array
        applications:
          default: []
          items:
            $ref: '#/components/schemas/ApplicationSpec'
          title: Applications
          type: array
      title: Document
      type: object
    Drain:
      additionalProperties: false
      description: After `deadline` seconds, what still runs on the nodes is stopped
        and asked for again.
      properties:
        names:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Names
        expression:
          default: ''
          title: Expression
          type: string
        pattern:
          default: ''
          title: Pattern
          type: string
        rack:
          default: ''
          title: Rack
          type: string
        deadline:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: 1h30m
              type: string
          - type: 'null'
          default: null
          title: Deadline
      title: Drain
      type: object
    Edit:
      properties:
        kind:
          title: Kind
          type: string
        name:
          title: Name
          type: string
        action:
          title: Action
          type: string
        summary:
          title: Summary
          type: string
        before:
          additionalProperties: true
          title: Before
          type: object
        after:
          additionalProperties: true
          title: After
          type: object
      required:
      - kind
      - name
      - action
      - summary
      - before
      - after
      title: Edit
      type: object
    Edits:
      properties:
        changes:
          items:
            $ref: '#/components/schemas/Edit'
          title: Changes
          type: array
        warnings:
          default: []
          items:
            type: string
          title: Warnings
          type: array
      required:
      - changes
      title: Edits
      type: object
    Effects:
      properties:
        started:
          items:
            $ref: '#/components/schemas/Placed'
          title: Started
          type: array
        stopped:
          items:
            $ref: '#/components/schemas/Placed'
          title: Stopped
          type: array
        stranded:
          items:
            $ref: '#/components/schemas/Why'
          title: Stranded
          type: array
        violations_appearing:
          items:
            $ref: '#/components/schemas/Breach'
          title: Violations Appearing
          type: array
        violations_clearing:
          items:
            $ref: '#/components/schemas/Breach'
          title: Violations Clearing
          type: array
        seconds:
          title: Seconds
          type: number
        is_whole:
          title: Is Whole
          type: boolean
        on_resuming:
          title: On Resuming
          type: boolean
      required:
      - started
      - stopped
      - stranded
      - violations_appearing
      - violations_clearing
      - seconds
      - is_whole
      - on_resuming
      title: Effects
      type: object
    Error:
      properties:
        detail:
          title: Detail
          type: string
      required:
      - detail
      title: Error
      type: object
    Event:
      properties:
        kind:
          title: Kind
          type: string
        name:
          title: Name
          type: string
        action:
          title: Action
          type: string
        summary:
          title: Summary
          type: string
        before:
          additionalProperties: true
          title: Before
          type: object
        after:
          additionalProperties: true
          title: After
          type: object
        id:
          title: Id
          type: integer
        at:
          format: date-time
          title: At
          type: string
        actor:
          title: Actor
          type: string
        application_id:
          anyOf:
          - type: integer
          - type: 'null'
          title: Application Id
        cause_id:
          anyOf:
          - type: integer
          - type: 'null'
          title: Cause Id
      required:
      - kind
      - name
      - action
      - summary
      - before
      - after
      - id
      - at
      - actor
      - application_id
      - cause_id
      title: Event
      type: object
    Expectations:
      additionalProperties: false
      description: Entries that must exist, with these values for the keys given,
        or the document is refused as stale.
      properties:
        settings:
          $ref: '#/components/schemas/SettingsSpec'
          default:
            placement: pack
            host_wait: 3.0
            rack_wait: 3.0
            hold_wait: 60.0
            ageing: 86400.0
            usage_half_life: 604800.0
            preemption: false
            preemption_wait: 30.0
            preemption_grace: 15.0
            paused: false
            resource_types: []
        nodes:
          default: []
          items:
            $ref: '#/components/schemas/NodeFields'
          maxItems: 1000000
          title: Nodes
          type: array
        queues:
          default: []
          items:
            $ref: '#/components/schemas/QueueSpec'
          maxItems: 10000
          title: Queues
          type: array
        applications:
          default: []
          items:
            $ref: '#/components/schemas/ExpectedApplicationSpec'
          maxItems: 100
          title: Applications
          type: array
      title: Expectations
      type: object
    ExpectedApplicationSpec:
      additionalProperties: false
      description: It must be unfinished. The id tells it from a later one of the
        same name.
      properties:
        name:
          title: Name
          type: string
        id:
          maximum: 9007199254740992
          minimum: 1
          title: Id
          type: integer
        queue:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Queue
        owner:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Owner
        priority:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
        tags:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Tags
          type: array
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        preempts:
          default: true
          title: Preempts
          type: boolean
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Idempotency Key
        not_before:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: Not Before
        after:
          default: []
          items:
            $ref: '#/components/schemas/DependencySpec'
          maxItems: 10000
          title: After
          type: array
        gang:
          default: false
          title: Gang
          type: boolean
        notify:
          anyOf:
          - enum:
            - ended
            - failed
            type: string
          - type: 'null'
          default: null
          title: Notify
        notify_to:
          default: []
          items:
            type: string
          maxItems: 10
          title: Notify To
          type: array
        requests:
          default: []
          items:
            $ref: '#/components/schemas/RequestSpec'
          maxItems: 10000
          title: Requests
          type: array
        placement_spec:
          default: ''
          title: Placement Spec
          type: string
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
      required:
      - name
      - id
      title: ExpectedApplicationSpec
      type: object
    Finish:
      additionalProperties: false
      properties:
        state:
          default: completed
          enum:
          - completed
          - failed
          - killed
          - preempted
          - lost
          title: State
          type: string
      title: Finish
      type: object
    Fix:
      properties:
        description:
          title: Description
          type: string
        starts:
          title: Starts
          type: integer
        document:
          additionalProperties: true
          title: Document
          type: object
      required:
      - description
      - starts
      - document
      title: Fix
      type: object
    Fixes:
      properties:
        fixes:
          items:
            $ref: '#/components/schemas/Fix'
          title: Fixes
          type: array
      required:
      - fixes
      title: Fixes
      type: object
    Headroom:
      description: Of the leaf, under the queue that was asked about, that has most.
      properties:
        queue:
          title: Queue
          type: string
        nodes:
          title: Nodes
          type: integer
        free:
          additionalProperties:
            type: number
          title: Free
          type: object
        fits:
          anyOf:
          - type: integer
          - type: 'null'
          title: Fits
      required:
      - queue
      - nodes
      - free
      - fits
      title: Headroom
      type: object
    Heartbeat:
      properties:
        node:
          title: Node
          type: string
        identity:
          description: Of the agent's work folder.
          pattern: ^[0-9a-f]{1,64}$
          title: Identity
          type: string
        sequence:
          description: Rises with every heartbeat, so that a late one can be told.
          maximum: 4611686018427387904
          minimum: 0
          title: Sequence
          type: integer
        machine:
          $ref: '#/components/schemas/Machine'
        accounts:
          anyOf:
          - items:
              maxLength: 255
              pattern: ^[\w@.+$\\-]+$
              type: string
            maxItems: 100000
            type: array
          - type: 'null'
          default: []
          description: The Unix accounts whose work it runs. Null is anyone's.
          title: Accounts
        owners_after:
          anyOf:
          - maximum: 4611686018427387904
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Asks for the owners of later applications.
          title: Owners After
        fault:
          default: ''
          description: Why it takes no new work.
          maxLength: 5000
          pattern: ^[^\x00]*$
          title: Fault
          type: string
        address:
          default: ''
          description: At which other nodes reach it.
          maxLength: 255
          pattern: ^[\w.:%-]*$
          title: Address
          type: string
        processes:
          default: []
          items:
            $ref: '#/components/schemas/ProcessReport'
          maxItems: 100000
          title: Processes
          type: array
      required:
      - node
      - identity
      - sequence
      - machine
      title: Heartbeat
      type: object
    HeartbeatReply:
      description: A process that is not among `assignments` is no longer wanted,
        and its end need not be reported again.
      properties:
        sequence:
          description: Above the heartbeat's own if that came too late to be acted
            on.
          title: Sequence
          type: integer
        interval:
          description: Seconds until the next heartbeat is due.
          title: Interval
          type: number
        grace:
          description: Seconds between SIGTERM and SIGKILL.
          title: Grace
          type: number
        assignments:
          items:
            $ref: '#/components/schemas/Assignment'
          title: Assignments
          type: array
        owners:
          default: []
          description: Their Unix accounts, up to `last_application`.
          items:
            type: string
          title: Owners
          type: array
        last_application:
          default: 0
          title: Last Application
          type: integer
        warnings:
          default: []
          items:
            type: string
          title: Warnings
          type: array
      required:
      - sequence
      - interval
      - grace
      - assignments
      title: HeartbeatReply
      type: object
    Kept:
      properties:
        stdout:
          items:
            $ref: '#/components/schemas/Span'
          title: Stdout
          type: array
        stderr:
          items:
            $ref: '#/components/schemas/Span'
          title: Stderr
          type: array
        workdir:
          description: Where its command runs, on its node.
          title: Workdir
          type: string
        file:
          description: Where all its output is written, on its node.
          title: File
          type: string
      required:
      - stdout
      - stderr
      - workdir
      - file
      title: Kept
      type: object
    Label:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        exclusive:
          default: false
          title: Exclusive
          type: boolean
        description:
          default: ''
          title: Description
          type: string
        reported_as:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Reported As
          type: array
        presumed:
          default: false
          title: Presumed
          type: boolean
        node_count:
          title: Node Count
          type: integer
      required:
      - name
      - node_count
      title: Label
      type: object
    LabelQuotaSpec:
      additionalProperties: false
      properties:
        min:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Min
          type: object
        max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max
          type: object
      title: LabelQuotaSpec
      type: object
    LabelRuleSpec:
      additionalProperties: false
      description: Labels for every node, present or future, whose whole name matches
        a glob or a /regular expression/.
      properties:
        pattern:
          title: Pattern
          type: string
        labels:
          items:
            type: string
          title: Labels
          type: array
      required:
      - pattern
      - labels
      title: LabelRuleSpec
      type: object
    LabelSpec:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        exclusive:
          default: false
          title: Exclusive
          type: boolean
        description:
          default: ''
          title: Description
          type: string
        reported_as:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Reported As
          type: array
        presumed:
          default: false
          title: Presumed
          type: boolean
      required:
      - name
      title: LabelSpec
      type: object
    LabelSpecEdit:
      additionalProperties: false
      properties:
        name:
          default: ''
          title: Name
          type: string
        exclusive:
          default: false
          title: Exclusive
          type: boolean
        description:
          default: ''
          title: Description
          type: string
        reported_as:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Reported As
          type: array
        presumed:
          default: false
          title: Presumed
          type: boolean
      title: LabelSpecEdit
      type: object
    LatestNews:
      properties:
        news:
          title: News
          type: integer
      required:
      - news
      title: LatestNews
      type: object
    Launch:
      properties:
        command:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
          title: Command
        script:
          default: ''
          description: If given, `command` is its name and its arguments.
          title: Script
          type: string
        env:
          additionalProperties:
            type: string
          default: {}
          title: Env
          type: object
        account:
          title: Account
          type: string
        folder:
          description: Names the job's own, on every attempt.
          pattern: ^[0-9a-f-]{1,100}$
          title: Folder
          type: string
        workdir:
          default: ''
          title: Workdir
          type: string
        workdir_optional:
          default: false
          title: Workdir Optional
          type: boolean
        output:
          description: The file for its output, from the folder in which it runs.
          title: Output
          type: string
        output_optional:
          default: false
          description: Failing that, it goes in the job's own folder.
          title: Output Optional
          type: boolean
        error_output:
          default: ''
          description: Another file for its standard error.
          title: Error Output
          type: string
        truncate_output:
          default: false
          title: Truncate Output
          type: boolean
        hosts:
          default: []
          description: A gang's nodes, by index.
          items:
            type: string
          title: Hosts
          type: array
        resources:
          additionalProperties:
            type: number
          default: {}
          description: Cores, MiB and counts.
          title: Resources
          type: object
        gpus:
          default: []
          items:
            type: integer
          title: Gpus
          type: array
        duration:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          title: Duration
      required:
      - command
      - account
      - folder
      - output
      title: Launch
      type: object
    Logs:
      properties:
        stdout:
          title: Stdout
          type: string
        stderr:
          title: Stderr
          type: string
        spans:
          additionalProperties:
            $ref: '#/components/schemas/Span'
          description: Which bytes of each stream the text is. To follow, ask from
            `end`.
          title: Spans
          type: object
        has_agent:
          description: Only an agent collects output.
          title: Has Agent
          type: boolean
      required:
      - stdout
      - stderr
      - spans
      - has_agent
      title: Logs
      type: object
    Machine:
      description: Amounts and labels are written as in the cluster document.
      properties:
        resources:
          additionalProperties:
            anyOf:
            - type: integer
            - type: number
            - type: string
          title: Resources
          type: object
        labels:
          default: []
          items:
            type: string
          maxItems: 100
          title: Labels
          type: array
        rack:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Rack
      required:
      - resources
      title: Machine
      type: object
    Move:
      additionalProperties: false
      properties:
        queue:
          title: Queue
          type: string
      required:
      - queue
      title: Move
      type: object
    NameMap:
      additionalProperties:
        items:
          type: string
        type: array
      title: NameMap
      type: object
    NewQueueSpec:
      additionalProperties: false
      properties:
        max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max
          type: object
        max_running_applications:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications
      title: NewQueueSpec
      type: object
    Node:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        rack:
          default: /default-rack
          title: Rack
          type: string
        state:
          default: active
          enum:
          - active
          - cordoned
          - draining
          - lost
          title: State
          type: string
        drain_deadline:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Drain Deadline
        launcher:
          anyOf:
          - enum:
            - agent
            - external
            - kubernetes
            type: string
          - type: 'null'
          default: null
          title: Launcher
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        labels:
          default: []
          items:
            type: string
          title: Labels
          type: array
        inherited_labels:
          default: []
          items:
            type: string
          title: Inherited Labels
          type: array
        used:
          additionalProperties:
            type: number
          title: Used
          type: object
        has_agent:
          title: Has Agent
          type: boolean
        fault:
          title: Fault
          type: string
      required:
      - name
      - used
      - has_agent
      - fault
      title: Node
      type: object
    NodeFields:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        rack:
          default: /default-rack
          title: Rack
          type: string
        state:
          default: active
          enum:
          - active
          - cordoned
          - draining
          - lost
          title: State
          type: string
        drain_deadline:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Drain Deadline
        launcher:
          anyOf:
          - enum:
            - agent
            - external
            - kubernetes
            type: string
          - type: 'null'
          default: null
          title: Launcher
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        labels:
          default: []
          items:
            type: string
          title: Labels
          type: array
        inherited_labels:
          default: []
          items:
            type: string
          title: Inherited Labels
          type: array
      required:
      - name
      title: NodeFields
      type: object
    NodeSelection:
      additionalProperties: false
      description: Nodes by `names`; or those that meet all that is given of `expression`,
        `pattern` and `rack`.
      properties:
        names:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Names
        expression:
          default: ''
          title: Expression
          type: string
        pattern:
          default: ''
          title: Pattern
          type: string
        rack:
          default: ''
          title: Rack
          type: string
      title: NodeSelection
      type: object
    NodeSpec:
      additionalProperties: false
      properties:
        name:
          title: Name
          type: string
        rack:
          default: /default-rack
          title: Rack
          type: string
        state:
          default: active
          enum:
          - active
          - cordoned
          - draining
          - lost
          title: State
          type: string
        drain_deadline:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Drain Deadline
        launcher:
          anyOf:
          - enum:
            - agent
            - external
            - kubernetes
            type: string
          - type: 'null'
          default: null
          title: Launcher
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        labels:
          default: []
          items:
            type: string
          title: Labels
          type: array
        inherited_labels:
          default: []
          items:
            type: string
          title: Inherited Labels
          type: array
        only:
          $ref: '#/components/schemas/OnlySpec'
          default:
            resources: []
            labels: []
      required:
      - name
      title: NodeSpec
      type: object
    NodeSpecEdit:
      additionalProperties: false
      properties:
        name:
          default: ''
          title: Name
          type: string
        rack:
          default: /default-rack
          title: Rack
          type: string
        state:
          default: active
          enum:
          - active
          - cordoned
          - draining
          - lost
          title: State
          type: string
        drain_deadline:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Drain Deadline
        launcher:
          anyOf:
          - enum:
            - agent
            - external
            - kubernetes
            type: string
          - type: 'null'
          default: null
          title: Launcher
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        labels:
          default: []
          items:
            type: string
          title: Labels
          type: array
        inherited_labels:
          default: []
          items:
            type: string
          title: Inherited Labels
          type: array
        only:
          $ref: '#/components/schemas/OnlySpec'
          default:
            resources: []
            labels: []
      title: NodeSpecEdit
      type: object
    NodeUse:
      properties:
        name:
          title: Name
          type: string
        rack:
          title: Rack
          type: string
        state:
          title: State
          type: string
        labels:
          items:
            type: string
          title: Labels
          type: array
        capacity:
          additionalProperties:
            type: number
          title: Capacity
          type: object
        used:
          additionalProperties:
            type: number
          title: Used
          type: object
      required:
      - name
      - rack
      - state
      - labels
      - capacity
      - used
      title: NodeUse
      type: object
    OnlySpec:
      additionalProperties: false
      description: The resource types and label keys that an entry speaks for. A node
        keeps its others.
      properties:
        resources:
          default: []
          items:
            type: string
          maxItems: 64
          title: Resources
          type: array
        labels:
          default: []
          items:
            type: string
          maxItems: 1000
          title: Labels
          type: array
      title: OnlySpec
      type: object
    Output:
      properties:
        node:
          title: Node
          type: string
        chunks:
          items:
            $ref: '#/components/schemas/OutputChunk'
          maxItems: 1000
          title: Chunks
          type: array
      required:
      - node
      - chunks
      title: Output
      type: object
    OutputChunk:
      properties:
        key:
          pattern: ^[0-9]{1,19}-[0-9a-f]{1,16}$
          title: Key
          type: string
        stream:
          enum:
          - stdout
          - stderr
          title: Stream
          type: string
        start:
          description: How many bytes of the stream came before.
          maximum: 4611686018427387904
          minimum: 0
          title: Start
          type: integer
        data:
          description: In URL-safe base64.
          format: base64url
          maxLength: 524288
          title: Data
          type: string
      required:
      - key
      - stream
      - start
      - data
      title: OutputChunk
      type: object
    OutputReceipt:
      properties:
        ends:
          description: For each chunk, where the next of its stream should start.
          items:
            type: integer
          title: Ends
          type: array
      required:
      - ends
      title: OutputReceipt
      type: object
    PaginatedApplicationList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Application'
    PaginatedContainerList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Container'
    PaginatedEventList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
    PaginatedLabelList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Label'
    PaginatedNodeList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Node'
    PaginatedQueueList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Queue'
    PaginatedRequestList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Request'
    PaginatedReservationSpecList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/ReservationSpec'
    PaginatedViolationList:
      type: object
      required:
      - count
      - results
      properties:
        count:
          type: integer
          example: 123
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=4
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?page=2
        results:
          type: array
          items:
            $ref: '#/components/schemas/Violation'
    Placed:
      properties:
        id:
          title: Id
          type: integer
        application:
          title: Application
          type: string
        request:
          title: Request
          type: string
        node:
          title: Node
          type: string
        state:
          enum:
          - starting
          - running
          - stopping
          - completed
          - failed
          - killed
          - preempted
          - lost
          title: State
          type: string
        index:
          anyOf:
          - type: integer
          - type: 'null'
          title: Index
        devices:
          additionalProperties:
            items:
              type: integer
            type: array
          title: Devices
          type: object
        locality:
          title: Locality
          type: string
        reason:
          title: Reason
          type: string
      required:
      - id
      - application
      - request
      - node
      - state
      - index
      - devices
      - locality
      - reason
      title: Placed
      type: object
    Preview:
      description: The answer to a dry run.
      properties:
        changes:
          items:
            $ref: '#/components/schemas/Edit'
          title: Changes
          type: array
        warnings:
          default: []
          items:
            type: string
          title: Warnings
          type: array
        report:
          $ref: '#/components/schemas/Report'
        effects:
          $ref: '#/components/schemas/Effects'
        omitted:
          additionalProperties:
            type: integer
          title: Omitted
          type: object
      required:
      - changes
      - report
      - effects
      - omitted
      title: Preview
      type: object
    Priority:
      additionalProperties: false
      properties:
        priority:
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
      required:
      - priority
      title: Priority
      type: object
    ProcessReport:
      description: '`stopped` was ended on request, whatever its exit code. `lost`
        and `broken` are the node''s doing.'
      properties:
        key:
          pattern: ^[0-9]{1,19}-[0-9a-f]{1,16}$
          title: Key
          type: string
        status:
          enum:
          - running
          - completed
          - failed
          - stopped
          - lost
          - broken
          title: Status
          type: string
        exit_code:
          anyOf:
          - maximum: 255
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Exit Code
        reason:
          default: ''
          maxLength: 5000
          pattern: ^[^\x00]*$
          title: Reason
          type: string
        workdir:
          default: ''
          maxLength: 5000
          pattern: ^[^\x00]*$
          title: Workdir
          type: string
        output_file:
          default: ''
          maxLength: 5000
          pattern: ^[^\x00]*$
          title: Output File
          type: string
        used:
          additionalProperties:
            maximum: 1000000000000.0
            minimum: 0
            type: number
          default: {}
          description: 'So far: mean cores, peak MiB and mean busy GPUs. Sent now
            and then, and at the end.'
          propertyNames:
            enum:
            - cpu
            - memory
            - gpu
          title: Used
          type: object
      required:
      - key
      - status
      title: ProcessReport
      type: object
    Queue:
      additionalProperties: false
      properties:
        path:
          title: Path
          type: string
        used:
          additionalProperties:
            type: number
          title: Used
          type: object
        fair_share:
          additionalProperties:
            type: number
          title: Fair Share
          type: object
        dominant_resource:
          anyOf:
          - type: string
          - type: 'null'
          title: Dominant Resource
        dominant_share:
          title: Dominant Share
          type: number
        weight:
          default: 1
          maximum: 1000000000
          minimum: 0
          title: Weight
          type: number
        min:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Min
          type: object
        max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max
          type: object
        policy:
          default: drf
          enum:
          - drf
          - fifo
          title: Policy
          type: string
        history:
          default: 0
          maximum: 1
          minimum: 0
          title: History
          type: number
        priority_preemption:
          default: false
          title: Priority Preemption
          type: boolean
        label_expression:
          default: ''
          title: Label Expression
          type: string
        label_policy:
          anyOf:
          - enum:
            - and
            - or
            - prefer_queue
            - prefer_app
            type: string
          - type: 'null'
          default: null
          title: Label Policy
        accessible_labels:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Accessible Labels
        label_quotas:
          additionalProperties:
            $ref: '#/components/schemas/LabelQuotaSpec'
          default: {}
          title: Label Quotas
          type: object
        state:
          default: running
          enum:
          - running
          - stopped
          title: State
          type: string
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        max_container:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max Container
          type: object
        user_max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: User Max
          type: object
        max_running_applications:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications
        max_running_applications_per_user:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications Per User
        max_running_applications_by_user:
          additionalProperties:
            maximum: 1000000
            minimum: 0
            type: integer
          default: {}
          title: Max Running Applications By User
          type: object
        submit_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
        admin_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
        reach:
          additionalProperties:
            type: number
          title: Reach
          type: object
        used_by_label:
          additionalProperties:
            additionalProperties:
              type: number
            type: object
          title: Used By Label
          type: object
      required:
      - path
      - used
      - fair_share
      - dominant_resource
      - dominant_share
      - reach
      - used_by_label
      title: Queue
      type: object
    QueueMappingSpec:
      additionalProperties: false
      description: The first rule that matches chooses the queue of an application
        that names none.
      properties:
        user:
          default: '*'
          title: User
          type: string
        group:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Group
        queue:
          anyOf:
          - type: string
          - type: 'null'
          title: Queue
        create:
          default: true
          title: Create
          type: boolean
        override:
          default: false
          title: Override
          type: boolean
        named_under:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Named Under
        create_under:
          additionalProperties:
            maximum: 1000000
            minimum: 0
            type: integer
          default: {}
          maxProperties: 10000
          title: Create Under
          type: object
        new_queue:
          $ref: '#/components/schemas/NewQueueSpec'
          default:
            max: {}
            max_running_applications: null
        by_last_name:
          default: false
          title: By Last Name
          type: boolean
        leaves_only:
          default: false
          title: Leaves Only
          type: boolean
      required:
      - queue
      title: QueueMappingSpec
      type: object
    QueueSpec:
      additionalProperties: false
      properties:
        path:
          title: Path
          type: string
        weight:
          default: 1
          maximum: 1000000000
          minimum: 0
          title: Weight
          type: number
        min:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Min
          type: object
        max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max
          type: object
        policy:
          default: drf
          enum:
          - drf
          - fifo
          title: Policy
          type: string
        history:
          default: 0
          maximum: 1
          minimum: 0
          title: History
          type: number
        priority_preemption:
          default: false
          title: Priority Preemption
          type: boolean
        label_expression:
          default: ''
          title: Label Expression
          type: string
        label_policy:
          anyOf:
          - enum:
            - and
            - or
            - prefer_queue
            - prefer_app
            type: string
          - type: 'null'
          default: null
          title: Label Policy
        accessible_labels:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Accessible Labels
        label_quotas:
          additionalProperties:
            $ref: '#/components/schemas/LabelQuotaSpec'
          default: {}
          title: Label Quotas
          type: object
        state:
          default: running
          enum:
          - running
          - stopped
          title: State
          type: string
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        max_container:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max Container
          type: object
        user_max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: User Max
          type: object
        max_running_applications:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications
        max_running_applications_per_user:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications Per User
        max_running_applications_by_user:
          additionalProperties:
            maximum: 1000000
            minimum: 0
            type: integer
          default: {}
          title: Max Running Applications By User
          type: object
        submit_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
        admin_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
      required:
      - path
      title: QueueSpec
      type: object
    QueueSpecEdit:
      additionalProperties: false
      properties:
        path:
          default: ''
          title: Path
          type: string
        weight:
          default: 1
          maximum: 1000000000
          minimum: 0
          title: Weight
          type: number
        min:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Min
          type: object
        max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max
          type: object
        policy:
          default: drf
          enum:
          - drf
          - fifo
          title: Policy
          type: string
        history:
          default: 0
          maximum: 1
          minimum: 0
          title: History
          type: number
        priority_preemption:
          default: false
          title: Priority Preemption
          type: boolean
        label_expression:
          default: ''
          title: Label Expression
          type: string
        label_policy:
          anyOf:
          - enum:
            - and
            - or
            - prefer_queue
            - prefer_app
            type: string
          - type: 'null'
          default: null
          title: Label Policy
        accessible_labels:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Accessible Labels
        label_quotas:
          additionalProperties:
            $ref: '#/components/schemas/LabelQuotaSpec'
          default: {}
          title: Label Quotas
          type: object
        state:
          default: running
          enum:
          - running
          - stopped
          title: State
          type: string
        preemptable:
          default: true
          title: Preemptable
          type: boolean
        max_container:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Max Container
          type: object
        user_max:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: User Max
          type: object
        max_running_applications:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications
        max_running_applications_per_user:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running Applications Per User
        max_running_applications_by_user:
          additionalProperties:
            maximum: 1000000
            minimum: 0
            type: integer
          default: {}
          title: Max Running Applications By User
          type: object
        submit_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
        admin_acl:
          anyOf:
          - $ref: '#/components/schemas/AclSpec'
          - type: 'null'
          default: null
      title: QueueSpecEdit
      type: object
    Reason:
      properties:
        code:
          title: Code
          type: string
        subject:
          title: Subject
          type: string
        nodes:
          title: Nodes
          type: integer
        detail:
          title: Detail
          type: string
        names:
          default: []
          items:
            type: string
          title: Names
          type: array
      required:
      - code
      - subject
      - nodes
      - detail
      title: Reason
      type: object
    Relabel:
      additionalProperties: false
      description: '`replace` comes first, then `remove`, then `add`.'
      properties:
        names:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Names
        expression:
          default: ''
          title: Expression
          type: string
        pattern:
          default: ''
          title: Pattern
          type: string
        rack:
          default: ''
          title: Rack
          type: string
        add:
          default: []
          items:
            type: string
          title: Add
          type: array
        remove:
          default: []
          items:
            type: string
          title: Remove
          type: array
        replace:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          title: Replace
      title: Relabel
      type: object
    Report:
      properties:
        containers:
          items:
            $ref: '#/components/schemas/Placed'
          title: Containers
          type: array
        pending:
          items:
            $ref: '#/components/schemas/Why'
          title: Pending
          type: array
        violations:
          items:
            $ref: '#/components/schemas/Breach'
          title: Violations
          type: array
        queues:
          items:
            $ref: '#/components/schemas/Share'
          title: Queues
          type: array
        nodes:
          items:
            $ref: '#/components/schemas/NodeUse'
          title: Nodes
          type: array
      required:
      - containers
      - pending
      - violations
      - queues
      - nodes
      title: Report
      type: object
    Request:
      additionalProperties: false
      description: '`command`, `script`, `env`, `workdir` and the output files are
        given only to the owner and to operators.'
      properties:
        name:
          default: main
          title: Name
          type: string
        count:
          default: 1
          maximum: 1000000
          minimum: 0
          title: Count
          type: integer
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        label_expression:
          default: ''
          title: Label Expression
          type: string
        tolerates:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Tolerates
          type: array
        hosts:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Hosts
          type: array
        racks:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Racks
          type: array
        relax_locality:
          default: true
          title: Relax Locality
          type: boolean
        priority:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
        allocation_id:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Allocation Id
          type: integer
        tags:
          default: []
          items:
            type: string
          maxItems: 100
          title: Tags
          type: array
        constraint:
          default: ''
          title: Constraint
          type: string
        prefer:
          default: ''
          title: Prefer
          type: string
        gang:
          default: false
          title: Gang
          type: boolean
        duration:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: 1h30m
              type: string
          - type: 'null'
          default: null
          title: Duration
        runs_for:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: 1h30m
              type: string
          - type: 'null'
          default: null
          title: Runs For
        max_running:
          anyOf:
          - ge: 1
            maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running
        retries:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Retries
          type: integer
        command:
          anyOf:
          - type: string
          - items:
              type: string
            maxItems: 10000
            type: array
          - type: 'null'
          default: null
          title: Command
        env:
          default: {}
          maxProperties: 1000
          patternProperties:
            ^[^=]+$:
              type: string
          title: Env
          type: object
        workdir:
          default: ''
          title: Workdir
          type: string
        workdir_optional:
          default: false
          title: Workdir Optional
          type: boolean
        output:
          default: ''
          title: Output
          type: string
        error_output:
          default: ''
          title: Error Output
          type: string
        truncate_output:
          default: false
          title: Truncate Output
          type: boolean
        script:
          default: ''
          title: Script
          type: string
        array:
          default: ''
          title: Array
          type: string
        leader_only:
          default: false
          title: Leader Only
          type: boolean
        running:
          default: []
          items:
            $ref: '#/components/schemas/RunningSpec'
          title: Running
          type: array
        finished:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Finished
          type: integer
        finished_indexes:
          anyOf:
          - items:
              maxItems: 2
              minItems: 2
              prefixItems:
              - maximum: 1000000
                minimum: 0
                type: integer
              - maximum: 1000000
                minimum: 0
                type: integer
              type: array
            type: array
          - type: 'null'
          default: null
          title: Finished Indexes
        failures:
          title: Failures
          type: integer
        given_up:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Given Up
        killed:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Killed
          type: integer
        restarting:
          default: false
          title: Restarting
          type: boolean
        id:
          title: Id
          type: integer
        application:
          title: Application
          type: string
        application_id:
          title: Application Id
          type: integer
        live:
          title: Live
          type: integer
        pending:
          title: Pending
          type: integer
        waiting_since:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Waiting Since
        verdict:
          anyOf:
          - enum:
            - never
            - quota
            - constraint
            - busy
            - waiting
            - dependency
            - deferred
            - throttled
            type: string
          - const: ''
            type: string
          title: Verdict
        summary:
          title: Summary
          type: string
        expected_start:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Expected Start
      required:
      - failures
      - id
      - application
      - application_id
      - live
      - pending
      - waiting_since
      - verdict
      - summary
      - expected_start
      title: Request
      type: object
    RequestSpec:
      additionalProperties: false
      properties:
        name:
          default: main
          title: Name
          type: string
        count:
          default: 1
          maximum: 1000000
          minimum: 0
          title: Count
          type: integer
        resources:
          additionalProperties:
            oneOf:
            - type: number
            - type: string
          default: {}
          title: Resources
          type: object
        label_expression:
          default: ''
          title: Label Expression
          type: string
        tolerates:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Tolerates
          type: array
        hosts:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Hosts
          type: array
        racks:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Racks
          type: array
        relax_locality:
          default: true
          title: Relax Locality
          type: boolean
        priority:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Priority
          type: integer
        allocation_id:
          default: 0
          exclusiveMaximum: 2147483648
          minimum: -2147483648
          title: Allocation Id
          type: integer
        tags:
          default: []
          items:
            type: string
          maxItems: 100
          title: Tags
          type: array
        constraint:
          default: ''
          title: Constraint
          type: string
        prefer:
          default: ''
          title: Prefer
          type: string
        gang:
          default: false
          title: Gang
          type: boolean
        duration:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: 1h30m
              type: string
          - type: 'null'
          default: null
          title: Duration
        runs_for:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: 1h30m
              type: string
          - type: 'null'
          default: null
          title: Runs For
        max_running:
          anyOf:
          - ge: 1
            maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Max Running
        retries:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Retries
          type: integer
        command:
          anyOf:
          - type: string
          - items:
              type: string
            maxItems: 10000
            type: array
          - type: 'null'
          default: null
          title: Command
        env:
          default: {}
          maxProperties: 1000
          patternProperties:
            ^[^=]+$:
              type: string
          title: Env
          type: object
        workdir:
          default: ''
          title: Workdir
          type: string
        workdir_optional:
          default: false
          title: Workdir Optional
          type: boolean
        output:
          default: ''
          title: Output
          type: string
        error_output:
          default: ''
          title: Error Output
          type: string
        truncate_output:
          default: false
          title: Truncate Output
          type: boolean
        script:
          default: ''
          title: Script
          type: string
        array:
          default: ''
          title: Array
          type: string
        leader_only:
          default: false
          title: Leader Only
          type: boolean
        running:
          default: []
          items:
            $ref: '#/components/schemas/RunningSpec'
          title: Running
          type: array
        finished:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Finished
          type: integer
        finished_indexes:
          anyOf:
          - items:
              maxItems: 2
              minItems: 2
              prefixItems:
              - maximum: 1000000
                minimum: 0
                type: integer
              - maximum: 1000000
                minimum: 0
                type: integer
              type: array
            type: array
          - type: 'null'
          default: null
          title: Finished Indexes
        failures:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Failures
          type: integer
        given_up:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Given Up
        killed:
          default: 0
          maximum: 1000000
          minimum: 0
          title: Killed
          type: integer
        restarting:
          default: false
          title: Restarting
          type: boolean
      title: RequestSpec
      type: object
    Rerun:
      additionalProperties: false
      description: With `failed`, only the indexes that did not complete.
      properties:
        failed:
          default: false
          title: Failed
          type: boolean
        idempotency_key:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          title: Idempotency Key
      title: Rerun
      type: object
    ReservationSpec:
      additionalProperties: false
      description: A dated claim on the nodes that meet every one of `names`, `expression`,
        `pattern` and `rack` that is given.
      properties:
        name:
          title: Name
          type: string
        start:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: Start
        end:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: End
        names:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Names
          type: array
        expression:
          default: ''
          title: Expression
          type: string
        pattern:
          default: ''
          title: Pattern
          type: string
        rack:
          anyOf:
          - type: string
          - const: ''
            type: string
          default: ''
          title: Rack
        queues:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Queues
          type: array
        users:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Users
          type: array
      required:
      - name
      title: ReservationSpec
      type: object
    ReservationSpecEdit:
      additionalProperties: false
      properties:
        name:
          default: ''
          title: Name
          type: string
        start:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: Start
        end:
          anyOf:
          - oneOf:
            - maximum: 315360000
              minimum: 0
              type: number
            - example: '2027-01-31T18:00:00Z'
              type: string
          - type: 'null'
          default: null
          title: End
        names:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Names
          type: array
        expression:
          default: ''
          title: Expression
          type: string
        pattern:
          default: ''
          title: Pattern
          type: string
        rack:
          anyOf:
          - type: string
          - const: ''
            type: string
          default: ''
          title: Rack
        queues:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Queues
          type: array
        users:
          default: []
          items:
            type: string
          maxItems: 10000
          title: Users
          type: array
      title: ReservationSpecEdit
      type: object
    RunningSpec:
      additionalProperties: false
      properties:
        id:
          anyOf:
          - maximum: 9007199254740992
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          title: Id
        node:
          title: Node
          type: string
        index:
          anyOf:
          - maximum: 1000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          title: Index
        devices:
          additionalProperties:
            items:
              maximum: 1000000
              minimum: 0
              type: integer
            type: array
          default: {}
          propertyNames:
            const: gpu
          title: Devices
          type: object
        started_at:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          default: null
          title: Started At
      required:
      - node
      title: RunningSpec
      type: object
    SettingsSpec:
      additionalProperties: false
      properties:
        placement:
          default: pack
          enum:
          - pack
          - spread
          - gpu_pack
          title: Placement
          type: string
        host_wait:
          default: 3
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Host Wait
        rack_wait:
          default: 3
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Rack Wait
        hold_wait:
          default: 60
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Hold Wait
        ageing:
          default: 86400
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Ageing
        usage_half_life:
          default: 604800
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Usage Half Life
        preemption:
          default: false
          title: Preemption
          type: boolean
        preemption_wait:
          default: 30
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Preemption Wait
        preemption_grace:
          default: 15
          oneOf:
          - maximum: 315360000
            minimum: 0
            type: number
          - example: 1h30m
            type: string
          title: Preemption Grace
        paused:
          default: false
          title: Paused
          type: boolean
        resource_types:
          default: []
          items:
            type: string
          maxItems: 64
          title: Resource Types
          type: array
      title: SettingsSpec
      type: object
    Share:
      properties:
        path:
          title: Path
          type: string
        used:
          additionalProperties:
            type: number
          title: Used
          type: object
        fair_share:
          additionalProperties:
            type: number
          title: Fair Share
          type: object
        dominant_resource:
          anyOf:
          - type: string
          - type: 'null'
          title: Dominant Resource
        dominant_share:
          title: Dominant Share
          type: number
      required:
      - path
      - used
      - fair_share
      - dominant_resource
      - dominant_share
      title: Share
      type: object
    SilentAgent:
      properties:
        node:
          title: Node
          type: string
        seen_at:
          format: date-time
          title: Seen At
          type: string
      required:
      - node
      - seen_at
      title: SilentAgent
      type: object
    SilentAgents:
      properties:
        agents:
          items:
            $ref: '#/components/schemas/SilentAgent'
          title: Agents
          type: array
      required:
      - agents
      title: SilentAgents
      type: object
    Span:
      properties:
        start:
          title: Start
          type: integer
        end:
          title: End
          type: integer
      required:
      - start
      - end
      title: Span
      type: object
    Usage:
      properties:
        by:
          title: By
          type: string
        since:
          format: date-time
          title: Since
          type: string
        until:
          format: date-time
          title: Until
          type: string
        results:
          items:
            $ref: '#/components/schemas/Used'
          title: Results
          type: array
      required:
      - by
      - since
      - until
      - results
      title: Usage
      type: object
    Used:
      properties:
        name:
          title: Name
          type: string
        hours:
          additionalProperties:
            type: number
          title: Hours
          type: object
      required:
      - name
      - hours
      title: Used
      type: object
    Violation:
      properties:
        code:
          enum:
          - label
          - locality
          - constraint
          - reservation
          - over_capacity
          title: Code
          type: string
        application:
          anyOf:
          - type: string
          - type: 'null'
          title: Application
        request:
          anyOf:
          - type: string
          - type: 'null'
          title: Request
        node:
          title: Node
          type: string
        container:
          anyOf:
          - type: integer
          - type: 'null'
          title: Container
        summary:
          title: Summary
          type: string
        id:
          title: Id
          type: integer
        since:
          format: date-time
          title: Since
          type: string
        cause_id:
          anyOf:
          - type: integer
          - type: 'null'
          title: Cause Id
      required:
      - code
      - application
      - request
      - node
      - container
      - summary
      - id
      - since
      - cause_id
      title: Violation
      type: object
    Why:
      description: With nothing waiting, `count` is 0 and `verdict` is empty.
      properties:
        application:
          title: Application
          type: string
        request:
          title: Request
          type: string
        count:
          title: Count
          type: integer
        verdict:
          anyOf:
          - enum:
            - never
            - quota
            - constraint
            - busy
            - waiting
            - dependency
            - deferred
            - throttled
            type: string
          - const: ''
            type: string
          title: Verdict
        summary:
          title: Summary
          type: string
        reasons:
          items:
            $ref: '#/components/schemas/Reason'
          title: Reasons
          type: array
        expected_start:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          title: Expected Start
        no_estimate:
          title: No Estimate
          type: string
      required:
      - application
      - request
      - count
      - verdict
      - summary
      - reasons
      - expected_start
      - no_estimate
      title: Why
      type: object
  securitySchemes:
    cookieAuth:
      type: apiKey
      in: cookie
      name: sessionid
    tokenAuth:
      type: apiKey
      in: header
      name: Authorization
      description: Token-based authentication with required prefix "Token"
