# Optima worked out by hand. `given` changes the base; each of `then` is one more change, with the
# best score that results. A claim is worth 10, and 1 of 2 seeds keeps (1/2) / (2/3) = 3/4 of that.
base:
  start: "2027-01-04"
  deadline: 4m
  smoke: false
  defaults: {model: big, gate: "on", steps: 1}
  pools: {lab: {gpus: 1}}
  experiments: {train: {time: 4m}}
  claims: {main: {needs: [train]}}

parts:
  - &two_seeds {claims.main.seeds: 1..2, pools.lab.gpus: 2} # side by side, or 7.5
  - &chain {experiments.eval: {time: 2m, after: [train]}, claims.main.needs: [eval], deadline: 6m}
  - &rival {experiments.other: {time: 4m}, claims.rival: {needs: [other], weight: 20}} # one fits
  - &arms {claims.main.compare: {gate: ["on", "off"]}}
  - &small
    experiments.train.factors: {model: {small: 0.5}}
    claims.main.alternatives: {small: {with: {model: small}, signal: 0.6}}
  - &across {claims.main.across: {model: [big, small]}, claims.main.at_least: 1}
  - &rows {claims.main.ablate: {gate: ["off"], steps: [2]}, deadline: 8m} # baseline and one row
  - &resumable {experiments.train.resumable: true, experiments.train.restart: 1m}

rules:
  deadline and write_up:
    then: [[{}, 10], [{deadline: 3m}, 0], [{write_up: 1m}, 0]]
  GPUs:
    given: *two_seeds
    then: [[{}, 10], [{pools.lab.gpus: 1}, 7.5], [{experiments.train.gpus: 3}, 0]]
  max_jobs:
    given: *two_seeds
    then: [[{pools.lab.max_jobs: 2}, 10], [{pools.lab.max_jobs: 1}, 7.5]]
  a range of seeds has a floor:
    then: [[{claims.main.seeds: 1..3}, 6.666667], [{claims.main.seeds: 2..3}, 0]]
  a required claim beats any score:
    given: *rival
    then: [[{}, 20], [{claims.main.priority: required, claims.main.weight: 1}, 1]]
  a comparison is whole or nothing:
    given: *arms
    then: [[{deadline: 8m}, 10], [{deadline: 7m}, 0]]
  one run serves two claims:
    given: {claims.twin: {needs: [train]}}
    then: [[{}, 20], [{claims.twin.with: {gate: "off"}}, 10]]
  varies_by and ignores: # one train and two evals take 8 minutes
    given: {<<: [*arms, *chain], deadline: 8m}
    then:
      - [{}, 0]
      - [{experiments.train.varies_by: [model]}, 10]
      - [{experiments.train.ignores: [gate]}, 10]
      - [{experiments.train.cases: [{when: {gate: ["off"]}, skip: true}]}, 10]
  an unseeded parent: # as above, for two seeds
    given: {<<: *chain, deadline: 8m, claims.main.seeds: 2}
    then:
      - [{}, 0]
      - [{experiments.train.seeded: false}, 10]
      - [{experiments.train.cases: [{when: {gate: ["on"]}, seeded: false}]}, 10]
  after and wait:
    given: {<<: *chain, pools.lab.gpus: 2}
    then: [[{}, 10], [{deadline: 5m}, 0], [{experiments.eval.wait: 1m}, 0]]
  every job queues:
    given: {<<: *chain, pools.lab.queue_wait: 1m}
    then: [[{deadline: 8m}, 10], [{deadline: 7m}, 0]]
  speed rounds up once:
    given: {deadline: 3m}
    then: [[{pools.lab.speed: 1.34}, 10], [{pools.lab.speed: 1.33}, 0]]
  modes:
    given: {deadline: 3m, experiments.train: {modes: [{time: 4m}, {gpus: 2, time: 3m}]}}
    then: [[{pools.lab.gpus: 2}, 10], [{}, 0]]
  a mode that was timed on a pool:
    given: {pools.lab.speed: 0.5}
    then: [[{experiments.train: {modes: [{time: 4m, pool: lab}]}}, 10], [{}, 0]]
  allowed pools:
    given: {claims.main.seeds: 1..2, pools.cloud: {gpus: 1}}
    then: [[{}, 10], [{experiments.train.pools: [cloud]}, 7.5]]
  no GPUs:
    given: {pools.lab.gpus: 0}
    then: [[{experiments.train.gpus: 0}, 10], [{}, 0]]
  cases and factors: # 4 + 2 minutes
    given: {<<: *arms, deadline: 6m}
    then:
      - [{experiments.train.cases: [{when: {gate: ["off"]}, time: 2m}]}, 10]
      - [{experiments.train.cases: [{when: {gate: ["off"]}, time: 3m}]}, 0]
      - [{experiments.train.cases: [{when: {gate: ["off"]}, factors: {gate: {"off": 0.5}}}]}, 10]
      - [{experiments.train.factors: {gate: {"off": 0.51}}}, 0]
  alternatives:
    given: *small
    then:
      - [{}, 10]
      - [{deadline: 3m}, 6]
      - [{deadline: 3m, claims.main.forbid: [small]}, 0]
      - [{claims.main.pin: {alternative: small}}, 6]
  across keeps the first values: # the cheap second one would fit 2 minutes
    given: {<<: *across, experiments.train.factors: {model: {small: 0.5}}}
    then:
      - [{deadline: 6m}, 10]
      - [{}, 5]
      - [{deadline: 2m}, 0]
      - [{claims.main.at_least: 2}, 0]
      - [{claims.main.across_weights: [4, 1]}, 8]
  seeds for each across value: # three runs
    given: {<<: *across, claims.main.seeds: 2, deadline: 12m}
    then: [[{claims.main.across_seeds: [2, 1]}, 10], [{}, 5]]
  split:
    given: *rows
    then: [[{}, 0], [{claims.main.split: true}, 5], [{claims.main.split: {gate: 3}}, 7.5]]
  every arm gets the same trials: # 1 of 2 trials keeps 3/4
    given: {<<: *arms, experiments.train: {time: 1m, trials: 1..2}}
    then: [[{}, 10], [{deadline: 3m}, 7.5], [{deadline: 1m}, 0]]
  outages:
    given: {deadline: 6m}
    then:
      - [{pools.lab.changes: [{from: 1m, until: 2m, gpus: 0}]}, 10]
      - [{pools.lab.changes: [{from: 2m, until: 3m, gpus: 0}]}, 0]
      - [{pools.lab.changes: [{gpus: 0}, {from: 2m, gpus: 1}]}, 10]
  a cut at an outage: # 2 minutes, the outage, then 1 + 2
    given: {<<: *resumable, deadline: 6m, pools.lab.changes: [{from: 2m, until: 3m, gpus: 0}]}
    then: [[{}, 10], [{deadline: 5m}, 0], [{budget.gpu_hours: 0.08}, 0]]
  a cut at max_time: # 3 minutes, then 1 + 1
    given: {<<: *resumable, deadline: 5m, pools.lab.max_time: 3m}
    then: [[{}, 10], [{deadline: 4m}, 0], [{experiments.train.resumable: false}, 0]]
  smoke tests:
    given: {smoke: true, experiments.train.smoke: {time: 1m}, pools.lab.gpus: 2}
    then: [[{deadline: 5m}, 10], [{}, 0], [{experiments.train.smoke: false}, 10]]
  resources:
    given: {<<: *two_seeds, experiments.train.uses: {ram: 3}}
    then:
      - [{resources.ram: {at_once: 6, total: 6}}, 10]
      - [{resources.ram: {at_once: 5}}, 7.5]
      - [{resources.ram: {at_once: 5}, deadline: 8m}, 10]
      - [{resources.ram: {total: 5}, deadline: 8m}, 7.5]
      - [{pools.lab.resources.ram: {at_once: 5}}, 7.5]
      - [{pools.lab.resources.ram: {at_once: 5}, pools.cloud: {gpus: 1}}, 10]
  GPU-hours: # two runs take 0.1333
    given: *two_seeds
    then:
      - [{budget.gpu_hours: 0.134}, 10]
      - [{budget.gpu_hours: 0.133}, 7.5]
      - [{pools.lab.gpu_hours: 0.133}, 7.5]
      - [{budget.gpu_hours: 0.268, reserve: 0.5}, 10]
      - [{budget.gpu_hours: 0.266, reserve: 0.5}, 7.5]
  money: # a run costs 4 + 1
    given: {<<: *two_seeds, pools.lab.price: 60, experiments.train.money: 1}
    then: [[{budget.money: 10}, 10], [{budget.money: 9.99}, 7.5]]

  stages:
    given: {<<: *rival, experiments.other.after_claims: [main], pools.lab.gpus: 2, deadline: 8m}
    then:
      - [{}, 30]
      - [{deadline: 7m}, 10]
      - [{experiments.other.wait: 1m}, 10]
      - [{claims.main.refuted: true}, 0]
  holds:
    given: {claims.main.on_hold: 1m}
    then: [[{deadline: 5m}, 10], [{}, 0], [{claims.twin: {needs: [train], weight: 1}}, 11]]
  dates:
    given: {deadline: 9m, experiments.train.not_before: 2m}
    then: [[{claims.main.deadline: 6m}, 10], [{claims.main.deadline: 5m}, 0]]
  checkpoints: # 4 minutes, then 1 + 4 rather than 8
    given: {claims.main.compare: {steps: [1, 2]}, experiments.train.factors: {steps: linear}, deadline: 9m}
    then:
      - [{experiments.train.progress: steps, experiments.train.restart: 1m}, 10]
      - [{experiments.train.progress: steps, experiments.train.restart: 2m}, 0]
      - [{}, 0]
  runs in hand:
    given: {claims.main.seeds: 1..2, deadline: 1m}
    then:
      - [{experiments.train.in_hand: [{seeds: 2}]}, 10]
      - [{experiments.train.in_hand: [{seeds: 1}]}, 7.5]
  citations:
    given: {<<: *arms, claims.main.cited: {paper: {when: {gate: ["off"]}, signal: 0.8}}}
    then: [[{deadline: 8m}, 10], [{}, 8]]
  pins and bans:
    given: *rival
    then: [[{claims.main.pin: true}, 10], [{claims.rival.forbid: true}, 10], [{}, 20]]
  strict tiers:
    given: {<<: *rival, claims.rival.priority: optional}
    then: [[{tiers: strict}, 10], [{}, 20]]
  one scale: # in 6 minutes: one full and one small, or both small
    given:
      <<: *small
      deadline: 6m
      claims.twin: {needs: [train], with: {gate: "off"}, alternatives: {small: {with: {model: small}, signal: 0.6}}}
    then: [[{}, 16], [{claims.main.same_scale: table, claims.twin.same_scale: table}, 12]]
  shards:
    given: {experiments.train.shards: 2, deadline: 2m}
    then: [[{pools.lab.gpus: 2}, 10], [{}, 0]]
  nodes: # two of three seeds keep (2/3) / (3/4)
    given: {pools.lab.gpus: 16, experiments.train.gpus: 5, claims.main.seeds: 1..3}
    then:
      - [{}, 10]
      - [{pools.lab.gpus_per_node: 8}, 8.888889]
      - [{pools.lab.gpus_per_node: 8, pools.lab.gpus: 21}, 10]
      - [{pools.lab.gpus_per_node: 4}, 8.888889]
  billing: # 4 as used, 8 by the node, 5 at the minimum
    given: {pools.lab: {gpus: 2, gpus_per_node: 2, price: 60}}
    then:
      - [{pools.lab.billing.whole_nodes: true, budget.money: 8}, 10]
      - [{pools.lab.billing.whole_nodes: true, budget.money: 7}, 0]
      - [{pools.lab.billing.minimum: 5m, budget.money: 5}, 10]
      - [{pools.lab.billing.minimum: 5m, budget.money: 4}, 0]
  allowances: # a unit a minute, so the run must lie across the turn
    given: {pools.lab.billing.rates: {su: 60}, deadline: 10m}
    then:
      - [{allowances.su: [{units: 1, until: 5m}, {units: 3, from: 5m}]}, 10]
      - [{allowances.su: [{units: 1, until: 5m}, {units: 2, from: 5m}]}, 0]
      - [{allowances.su: [{units: 9, until: 3m}, {units: 9, from: 7m}]}, 0]
  a grant within another: # 4 minutes: 2 in the inner grant, and the rest from the outer one
    given: {pools.lab.billing.rates: {su: 60}, deadline: 4m}
    then:
      - [{allowances.su: [{units: 2}, {units: 9, from: 1m, until: 3m}]}, 10]
      - [{allowances.su: [{units: 1}, {units: 9, from: 1m, until: 3m}]}, 0]
  memory:
    given: {pools.lab.memory: 40}
    then: [[{experiments.train.memory: 40}, 10], [{experiments.train.memory: 41}, 0]]
  freed storage: # each seed's train and eval in turn take 12 minutes
    given:
      <<: [*two_seeds, *chain]
      experiments.train.uses: {disk: 3}
      resources.disk.total: 3
      deadline: 12m
    then:
      - [{experiments.train.frees: [disk]}, 10]
      - [{experiments.train.frees: [disk], deadline: 11m}, 7.5]
      - [{}, 7.5]
  a shared GPU: # two take 5 minutes and three take 6, if they fit in 72 GB
    given:
      pools.lab.memory: 80
      experiments.train.share_gpu: {slowdown: 0.25, headroom: 0.1, at_most: 8}
      claims.main.seeds: 1..3
      deadline: 6m
    then:
      - [{experiments.train.memory: 24}, 10]
      - [{experiments.train.memory: 25}, 8.888889]
      - [{experiments.train.memory: 24, deadline: 4m}, 6.666667]
  preemption: # 4 × (e - 1) = 6.9 minutes; saving every minute, 16 × (e^0.25 - 1) = 4.5
    given: {pools.lab.preemption: {every: 4m, checkpoint: 1m}}
    then:
      - [{deadline: 7m}, 10]
      - [{deadline: 6m}, 0]
      - [{deadline: 5m, experiments.train.resumable: true, experiments.train.restart: 0m}, 10]
