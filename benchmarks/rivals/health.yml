- name: Ask each replica for its health
  ansible.builtin.uri:
    url: http://127.0.0.1:{{ ocr.first_port + item }}/health
  loop: "{{ ocr.devices }}"
  register: health
  until: health.status == 200
  retries: 180
  delay: 1
