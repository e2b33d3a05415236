- name: Destroy
  hosts: localhost
  gather_facts: false
  vars_files: [../shared/vars.yml]
  tasks:
    - name: Take the lab down
      ansible.builtin.command: ocrfleet lab down
      when: lab_record is exists

    - name: Forget its site file
      ansible.builtin.file:
        path: "{{ lab_record }}"
        state: absent
