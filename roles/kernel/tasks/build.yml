- name: Build the kernel, or stop the play
  any_errors_fatal: true
  vars:
    _hwcheck_kernel_builder: "{{ hwcheck_kernel_build_host or inventory_hostname }}"
  block:
    - name: Look for the build on the build host
      hwcheck_sh:
        scripts: [build-state.sh, build-look.sh]
        variables: "{{ _hwcheck_kernel_build }}"
      delegate_to: "{{ _hwcheck_kernel_builder }}"
      register: _hwcheck_kernel_earlier

    - name: Start a new build
      when: _hwcheck_kernel_earlier.facts.started is not defined
      block:
        - name: Check the kernel's source
          hwcheck_archive:
            source: "{{ hwcheck_kernel_source }}"
            sha256: "{{ hwcheck_kernel_source_sha256 }}"
            cache: "{{ hwcheck_kernel_cache }}"
          register: _hwcheck_kernel_source

        - name: Check the rest of SUSE's source
          hwcheck_archive:
            source: "{{ hwcheck_kernel_devel }}"
            sha256: "{{ hwcheck_kernel_devel_sha256 }}"
            cache: "{{ hwcheck_kernel_cache }}"
          when: hwcheck_kernel_devel | length > 0
          register: _hwcheck_kernel_devel

        - name: Read the node's own config
          hwcheck_sh:
            scripts: [node.sh, config.sh]
          when: hwcheck_kernel_config == 'node'
          register: _hwcheck_kernel_stock

        - name: Start the build
          hwcheck_sh:
            scripts: >-
              {{ ['common.sh', 'build-state.sh', 'build-source.sh']
                 + _hwcheck_kernel_added.scripts | default([]) + ['build.sh'] }}
            variables: >-
              {{ _hwcheck_kernel_build | combine(_settings, _hwcheck_kernel_added.variables | default({})) }}
            send: >-
              {{ _hwcheck_kernel_inputs.patches
                 | combine({'source': _hwcheck_kernel_source.path}, _hwcheck_kernel_added.send | default({}),
                           {'devel': _hwcheck_kernel_devel.path} if hwcheck_kernel_devel else {}) }}
            write: >-
              {{ {'base.config': _hwcheck_kernel_stock.stdout | default('')}
                 | combine(_hwcheck_kernel_inputs.texts) }}
          vars:
            _settings:
              MACHINE: "{{ _hwcheck_kernel_node.facts.machine }}"
              RPM_TARGET: "{{ hwcheck_kernel_rpm_target or _hwcheck_kernel_node.facts.machine }}"
              CONFIG_TARGET: "{{ _hwcheck_kernel_inputs.target }}"
              MAKE_ARGUMENTS: "{{ hwcheck_kernel_make_arguments | map('quote') | join(' ') }}"
              JOBS: "{{ hwcheck_kernel_build_jobs }}"
              SPACE_MB: "{{ hwcheck_kernel_build_space_mb }}"
          delegate_to: "{{ _hwcheck_kernel_builder }}"

    - name: Wait for the build, and keep its result on the controller
      hwcheck_sh:
        scripts: [build-state.sh, build-follow.sh]
        variables: "{{ _hwcheck_kernel_build }}"
        follow: true
        fetch: "{{ _hwcheck_kernel_inputs.archive }}"
      delegate_to: "{{ _hwcheck_kernel_builder }}"
