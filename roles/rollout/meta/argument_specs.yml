argument_specs:
  main:
    short_description: Takes setup.yml and undo.yml through a cluster in batches, on drained nodes
    options:
      hwcheck_rollout_canaries:
        type: int
        default: 1
        description: How many nodes are changed first. If one of them fails, no other node is changed.
      hwcheck_rollout_batch:
        type: str
        default: 20%
        description: >-
          How many nodes are drained and changed at once. A number, or a percentage of the run's
          nodes.
      hwcheck_rollout_max_failures:
        type: str
        default: "0"
        description: >-
          No further batch begins once more nodes than this have failed. A number or a percentage.
      hwcheck_rollout_wait:
        type: int
        default: 86400
        description: >-
          How many seconds to wait for a drained node's jobs to end. After that the node is resumed,
          unchanged.
      hwcheck_rollout_despite_jobs:
        type: bool
        default: false
        description: Change nodes while their jobs run, with no drain and no wait.
