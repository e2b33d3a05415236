# Two simulated NVIDIA hosts: deploy, then roll out another release.
prerun: false
dependency: {name: galaxy, enabled: false}
driver: {name: default}
platforms: [{name: lab}]
provisioner:
  name: ansible
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    side_effect: side_effect.yml
    verify: ../shared/verify.yml
    destroy: ../shared/destroy.yml
  inventory:
    group_vars:
      all:
        lab_options: [--cuda, "2", --devices, "1"]
        service: cuda
verifier: {name: ansible}
scenario:
  test_sequence: [create, converge, idempotence, side_effect, verify, destroy]
