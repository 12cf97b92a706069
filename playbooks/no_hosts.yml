- name: Look for hosts
  hosts: localhost
  gather_facts: false
  tags: [always]
  tasks:
    - name: Say what to do without hosts
      ansible.builtin.fail:
        msg: |-
          The inventory has no hosts, so nothing was changed. Name some:
            this machine:  -i inventory/local.yml   (with -K if sudo asks for a password)
            other nodes:   -i node01,node02,
            a cluster:     -i YOUR-INVENTORY        (inventory/ has examples)
      when: groups['all'] | length == 0
