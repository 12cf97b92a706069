# What a default setup.yml changes on Debian, as an admin would write it with stock modules.
# It gathers no facts, keeps no undo record and proves nothing. `files` holds the three files.
- name: Set the nodes up
  hosts: all
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
  tasks:
    - name: Open access to the counters
      ansible.builtin.copy:
        src: "{{ files }}/99-zz-hwcheck.conf"
        dest: /etc/sysctl.d/99-zz-hwcheck.conf
        mode: "0644"

    - name: Install perf, PAPI, sysstat and numactl
      ansible.builtin.apt:
        name: [linux-perf, papi-tools, libpapi-dev, sysstat, numactl]
        install_recommends: false
        cache_valid_time: 86400

    - name: Keep sysstat on after an upgrade
      ansible.builtin.lineinfile:
        path: /etc/default/sysstat
        regexp: ^ENABLED=
        line: ENABLED="true"

    - name: Collect
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        enabled: true
        state: started
      loop: [sysstat.service, sysstat-collect.timer, sysstat-summary.timer]

    - name: Install the checker
      ansible.builtin.copy:
        src: "{{ files }}/hwcheck"
        dest: /usr/local/bin/hwcheck
        mode: "0755"

    - name: Install the node's spec
      ansible.builtin.copy:
        src: "{{ files }}/hwcheck.toml"
        dest: /etc/hwcheck/
        mode: "0644"
