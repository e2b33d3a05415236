- name: Verify
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  environment: "{{ site_env }}"
  tasks:
    - name: Run the Testinfra suite
      ansible.builtin.command: pytest -q --pyargs ocrfleet.verification
      changed_when: false
