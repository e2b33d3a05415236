# Exists only while this scenario has a lab, so that `destroy` never takes down someone else's.
lab_record: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/site-file"
site_file: "{{ lookup('file', lab_record) }}"
project: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}"
site_env: {OCRFLEET_FILE: "{{ site_file }}"}
