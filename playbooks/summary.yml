- name: Sum up
  hosts: all
  gather_facts: false
  strategy: linear
  tags: [always]
  vars:
    _hwcheck_stage: end
  tasks:
    - name: End with a summary
      block:
        - name: Fail the nodes that are not done
          hwcheck_rollout:
            step: end
      always:
        - name: Show the summary
          hwcheck_rollout:
            step: summary
          run_once: true # noqa: run-once[task]
