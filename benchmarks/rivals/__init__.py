"""ocrfleet beside Ansible, Ansible with Mitogen, and stock pyinfra, on the same lab hosts.

The rivals run on Ansible 12.3 (core 2.19), Mitogen 0.3.54 and pyinfra 3.10. Each builds the lab's `atlas` service from
the files, hashes and flags that ocrfleet uses: OS packages, a user, a virtual environment made with uv, both patches,
verified weights, a launcher, a unit for each device, and an HAProxy front with the key. A time counts only if every
replica is patched, has the right flags and reads a page through its front, and the front refuses a wrong key. A second
run must report no change.

How each is set up:

- Ansible: Stock modules, pipelining, ControlPersist, a fork for each host, and no facts. All files travel in one rsync,
  and a finished runtime costs one `stat`. Hosts have `python3-apt` beforehand.
- Ansible's rollout: `serial: [1, 25%]`: drain the host through the gateway's socket, restart its replicas, wait for
  `/health`, return it.
- Ansible with Mitogen: The same playbook, with `mitogen_linear`.
- Stock pyinfra: Stock operations with `-y`, which skips the prompt's second pass. The first run uses rsync; later ones
  check the weights with `files.sync`. It has no rolling restart, so it is not in that row.
- pyinfra, no weights check: The same without `files.sync`: the least that a run can do, and blind to damaged weights.

The tools do not do the same work:

- Before a change: ocrfleet checks drivers, CANN, cards, disk and ports, and takes a lease. The rivals check nothing.
- In a run with no change: ocrfleet compares every file of the runtime and the weights. The rivals compare the weights
  and trust a marker in the runtime. `files.sync` hashes, where ocrfleet and rsync compare sizes and times.
- A replica is ready: For ocrfleet, once it has read known pages, alone and in a burst. For the rivals, once `/health`
  answers.
- First start: ocrfleet starts a canary, then one replica on a host before its others. The rivals start all at once.
- A rollout: ocrfleet takes one replica of each host, so all hosts keep serving, and reverts on a failure. Ansible takes
  whole hosts, stops on a failure and leaves that host drained.
- Besides: ocrfleet keeps earlier releases, seals runtimes, heals replicas, and finishes a switch without the
  controller. The rivals are some 300 lines that any Ansible or pyinfra user can read and change, and leave no program
  of their own on hosts.
"""
