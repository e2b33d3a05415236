- name: Converge
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  environment: "{{ site_env }}"
  tasks:
    - name: Deploy with pyinfra
      ansible.builtin.command:
        argv: [pyinfra, -y, --json, "inventories/{{ service }}.py", deploy.py]
        chdir: "{{ project }}"
      register: run
      # The idempotence step reads nothing but this.
      changed_when: (run.stdout | from_json).results.totals.success > 0
