- name: Make the environment
  ansible.builtin.command: "{{ ocr.uv }} venv --no-project --clear --python python3 {{ ocr.venv }}"

- name: Install the wheels
  ansible.builtin.command:
    cmd: "{{ ocr.uv }} pip install --no-deps --no-index --python {{ ocr.venv }} {{ ocr.wheels }}"
    chdir: "{{ ocr.root }}/wheels"

- name: Cache the device index
  ansible.builtin.replace:
    path: "{{ ocr.site_packages }}/torch_npu/npu/utils.py"
    regexp: ^def _get_device_index\(
    replace: from functools import lru_cache\n@lru_cache()\n\g<0>

- name: Apply the 4in1 patch
  ansible.builtin.command:
    cmd: git apply --include=vllm_ascend/* {{ ocr.root }}/4in1.patch
    chdir: "{{ ocr.site_packages }}"

- name: Mark the runtime as complete
  ansible.builtin.file:
    path: "{{ ocr.venv }}/complete"
    state: touch
    mode: "0644"
