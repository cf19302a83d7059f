# Something in every table and most columns. `python -m tests.production.releases.record` loads it.
settings: {placement: spread, hold_wait: 0, preemption: true, resource_types: [fpga]}
labels:
  - {name: secure, exclusive: true, description: "Accès restreint"}
label_rules:
  - {pattern: "g*", labels: [cuda=12.4]}
nodes:
  - {name: c1, rack: /r1, resources: {cpu: 8, memory: 32Gi}, labels: [ssd, zone=a]}
  - {name: c2, rack: /r2, resources: {cpu: 8, memory: 32Gi}, labels: [zone=b]}
  - {name: g1, rack: /r2, resources: {cpu: 16, memory: 64Gi, gpu: 2}, labels: [model=A100, zone=b]}
  - {name: s1, state: cordoned, resources: {cpu: 4.5}, labels: [secure]}
queues:
  - {path: root.ml, weight: 2.5, min: {gpu: 1}, max: {cpu: 75%}, label_quotas: {model=A100: {max: {gpu: 2}}}}
  - path: root.web.prod
    policy: fifo
    accessible_labels: [secure]
    user_max: {cpu: 20}
    max_running_applications: 10
    submit_acl: {users: [ann], groups: [web]}
queue_mappings:
  - {group: web, queue: root.web.prod}
applications:
  - name: train
    queue: root.ml
    owner: bob
    idempotency_key: train-1
    requests:
      - {name: worker, count: 3, resources: {cpu: 1, gpu: 0.6}, label_expression: "cuda >= 12", command: [python, train.py], env: {SEED: "1"}}
  - name: store
    queue: root.web.prod
    priority: 3
    tags: [tier1]
    requests:
      - {name: zk, count: 3, finished: 1, resources: {cpu: 2, memory: 1Gi}, tags: [zk], constraint: "NOTIN,zone,zk", retries: 2}
      - {name: misplaced, resources: {cpu: 1}, label_expression: ssd, running: [{node: c2}]}
      - {name: pinned, count: 2, gang: true, resources: {cpu: 1}, hosts: [c1], relax_locality: false, priority: 1, duration: 300000000}
  - {name: brief, queue: root.ml, requests: [{resources: {cpu: 1}, duration: 0}]}
