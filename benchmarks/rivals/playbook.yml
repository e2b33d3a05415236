# It gathers no facts, since it needs none. Its settings are in tools.py.
- name: Set up packages and HAProxy
  hosts: replicas:gateways
  gather_facts: false
  vars:
    is_gateway: "{{ 'gateways' in group_names }}"
  tasks:
    - name: Install OS packages
      ansible.builtin.apt:
        name: "{{ ['haproxy'] if is_gateway else ocr.packages }}"
        cache_valid_time: 3600

    - name: Configure HAProxy
      ansible.builtin.template:
        src: haproxy.cfg.j2
        dest: /etc/haproxy/haproxy.cfg
        mode: "0644"
        validate: haproxy -c -f %s
      notify: Reload HAProxy

    - name: Run HAProxy
      ansible.builtin.systemd_service:
        name: haproxy
        state: started
        enabled: true
  handlers:
    - name: Reload HAProxy
      ansible.builtin.systemd_service:
        name: haproxy
        state: reloaded

- name: Stage and start the replicas
  hosts: replicas
  gather_facts: false
  tasks:
    - name: Add the engine's user
      ansible.builtin.user:
        name: ocr
        system: true
        shell: /usr/sbin/nologin
        create_home: false

    # One rsync, where `copy` would take several commands for each file.
    - name: Send uv, the wheels, the patch and the weights
      ansible.posix.synchronize:
        src: "{{ ocr.payload }}/"
        dest: "{{ ocr.root }}"
        compress: false
        verify_host: true
        use_ssh_args: true
        ssh_connection_multiplexing: true
        rsync_opts: [--omit-dir-times]
      register: sent

    - name: Verify their hashes
      ansible.builtin.command:
        cmd: sha256sum --check --quiet SHA256SUMS
        chdir: "{{ ocr.root }}"
      when: sent is changed

    - name: Look for the runtime
      ansible.builtin.stat:
        path: "{{ ocr.venv }}/complete"
        get_checksum: false
        get_mime: false
        get_attributes: false
      register: runtime

    - name: Build the runtime
      ansible.builtin.include_tasks: runtime.yml
      when: not runtime.stat.exists

    - name: Write the launcher
      ansible.builtin.template:
        src: launch.j2
        dest: "{{ ocr.root }}/launch"
        mode: "0755"
      register: launcher

    - name: Write the unit
      ansible.builtin.template:
        src: ocr@.service.j2
        dest: /etc/systemd/system/ocr@.service
        mode: "0644"
      register: unit

    - name: Run the replicas
      ansible.builtin.systemd_service:
        name: ocr@{{ item }}
        state: started
        enabled: true
        daemon_reload: "{{ unit is changed and item == ocr.devices[0] }}"
      loop: "{{ ocr.devices }}"
      register: started
      notify: Wait for the replicas

    - name: Note the hosts whose replicas run on old settings
      ansible.builtin.group_by:
        key: outdated
      when: (launcher is changed or unit is changed) and started.results | reject('changed') | list | length > 0
  handlers:
    - name: Wait for the replicas
      ansible.builtin.include_tasks: health.yml

- name: Restart a canary host, then a quarter of the hosts at a time
  hosts: outdated
  gather_facts: false
  serial: [1, 25%]
  max_fail_percentage: 0
  tasks:
    - name: Drain the host
      community.general.haproxy:
        socket: /run/haproxy/admin.sock
        backend: pool
        host: "{{ inventory_hostname }}"
        state: disabled
        drain: true
        wait: true
        wait_interval: 1
        wait_retries: 600
      delegate_to: "{{ item }}"
      loop: "{{ groups.gateways }}"

    # The module takes one unit at a time.
    - name: Restart its replicas
      ansible.builtin.command: systemctl restart ocr@*

    - name: Wait for them
      ansible.builtin.import_tasks: health.yml

    - name: Return the host to the pool
      community.general.haproxy:
        socket: /run/haproxy/admin.sock
        backend: pool
        host: "{{ inventory_hostname }}"
        state: enabled
        wait: true
        wait_interval: 1
      delegate_to: "{{ item }}"
      loop: "{{ groups.gateways }}"
