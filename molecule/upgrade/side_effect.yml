- name: Roll out another release
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  environment: "{{ site_env }}"
  tasks:
    - name: Change a flag in the site file
      ansible.builtin.copy:
        content: "{{ lookup('file', site_file) | from_yaml | combine(change, recursive=true) | to_nice_yaml }}"
        dest: "{{ site_file }}"
        mode: "0644"
      vars:
        change: {services: {cuda: {serve: {max-num-seqs: 64}}}}

    - name: See that the hosts are behind
      ansible.builtin.command: ocrfleet verify
      register: behind
      changed_when: false
      failed_when: behind.rc != 1 or 'differs from the release in --max-num-seqs' not in behind.stdout

    - name: Upgrade
      ansible.builtin.command: ocrfleet deploy -y
