version: 1
settings:
  placement: spread
  host_wait: 3
  rack_wait: 3
  hold_wait: 0
  preemption: true
  preemption_wait: 30
  preemption_grace: 15
  paused: false
  resource_types: [fpga]
labels:
- {name: cuda=12.4, exclusive: false}
- {name: model=A100, exclusive: false}
- {name: secure, exclusive: true, description: Accès restreint}
- {name: ssd, exclusive: false}
- {name: zone=a, exclusive: false}
- {name: zone=b, exclusive: false}
label_rules:
- pattern: g*
  labels: [cuda=12.4]
nodes:
- name: c1
  rack: /r1
  state: active
  resources: {cpu: 8, memory: 32768}
  labels: [ssd, zone=a]
- name: c2
  rack: /r2
  state: active
  resources: {cpu: 8, memory: 32768}
  labels: [zone=b]
- name: g1
  rack: /r2
  state: active
  resources: {cpu: 16, memory: 65536, gpu: 2}
  labels: [cuda=12.4, model=A100, zone=b]
- name: s1
  rack: /default-rack
  state: cordoned
  resources: {cpu: 4.5}
  labels: [secure]
queues:
- {path: root, weight: 1}
- path: root.ml
  weight: 2.5
  min: {gpu: 1}
  max: {cpu: 75%}
  label_quotas:
    model=A100:
      max: {gpu: 2}
- {path: root.web, weight: 1}
- path: root.web.prod
  weight: 1
  policy: fifo
  accessible_labels: [secure]
  user_max: {cpu: 20}
  max_running_applications: 10
  submit_acl:
    users: [ann]
    groups: [web]
queue_mappings:
- {user: '*', group: web, queue: root.web.prod, create: true, override: false}
applications:
- name: train
  id: 1
  owner: bob
  queue: root.ml
  idempotency_key: train-1
  requests:
  - name: worker
    count: 3
    resources: {cpu: 1, gpu: 0.6}
    label_expression: cuda >= 12
    command: [python, train.py]
    env:
      SEED: '1'
    running:
    - id: 2
      node: g1
      devices:
        gpu: [0]
      started_at: '2026-12-26T08:46:24.067611+00:00'
    - id: 4
      node: g1
      devices:
        gpu: [1]
      started_at: '2026-12-26T08:46:24.067611+00:00'
    finished: 0
- name: store
  id: 2
  owner: admin
  queue: root.web.prod
  priority: 3
  tags: [tier1]
  requests:
  - name: zk
    count: 3
    resources: {cpu: 2, memory: 1024}
    tags: [zk]
    constraint: NOTIN,zone,zk
    retries: 2
    running:
    - id: 7
      node: c2
      devices: {}
      started_at: '2026-12-26T08:46:24.067611+00:00'
    - id: 8
      node: c1
      devices: {}
      started_at: '2026-12-26T08:46:24.067611+00:00'
    finished: 1
  - name: misplaced
    count: 1
    resources: {cpu: 1}
    label_expression: ssd
    running:
    - id: 1
      node: c2
      devices: {}
      started_at: '2026-12-26T08:46:20.496126+00:00'
    finished: 0
  - name: pinned
    count: 2
    resources: {cpu: 1}
    hosts: [c1]
    relax_locality: false
    priority: 1
    gang: true
    duration: 300000000
    running:
    - id: 5
      node: c1
      devices: {}
      started_at: '2026-12-26T08:46:24.067611+00:00'
    - id: 6
      node: c1
      devices: {}
      started_at: '2026-12-26T08:46:24.067611+00:00'
    finished: 0
