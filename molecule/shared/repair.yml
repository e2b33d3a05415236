- name: Damage a runtime, and repair it
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  environment: "{{ site_env }}"
  tasks:
    - name: Delete a file of the runtime
      ansible.builtin.command:
        argv: [ssh, -F, "{{ site.ssh.config_file }}", "{{ service }}-1", rm /opt/ocrfleet/runtimes/*/bin/vllm]
      vars:
        site: "{{ lookup('file', site_file) | from_yaml }}"

    - name: See that the plan has changes
      ansible.builtin.command: ocrfleet plan --check
      register: plan
      changed_when: false
      failed_when: plan.rc != 3

    - name: Repair
      ansible.builtin.command: ocrfleet deploy -y
