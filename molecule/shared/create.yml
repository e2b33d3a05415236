- name: Create
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  tasks:
    - name: Start the lab
      ansible.builtin.command:
        argv: "{{ ['ocrfleet', 'lab', 'up'] + lab_options }}"
      register: lab

    - name: Remember its site file
      ansible.builtin.copy:
        content: "{{ lab.stdout }}"
        dest: "{{ lab_record }}"
        mode: "0644"
