"""Logging in to hosts, and starting our program there.

Your SSH configuration applies, and the site file's `ssh` keys win over it. These options are read: `HostName`, `User`,
`Port`, `IdentityFile`, `IdentitiesOnly`, `IdentityAgent`, `CertificateFile`, `PubkeyAuthentication`, `ProxyJump`,
`ProxyCommand`, `StrictHostKeyChecking`, `UserKnownHostsFile`, `GlobalKnownHostsFile`, `HostKeyAlias` and `Include`.
`ForwardAgent` is ignored: no agent or private key reaches a host. Kerberos, one-time codes, host certificates and
bastions that offer only a menu do not work.

There are three ways through a jump host:

- `ssh.jump`: `[USER@]HOST[:PORT]`, or a chain with commas. `ssh.key` is offered to jump hosts too, and `ssh.user` is
  the user where none is named.
- `ProxyJump`: Chains work, and the first hop may have a route of its own.
- `ProxyCommand`: One program for each host, eight starting at a time, and tried again if a busy sshd drops it. The
  program does its own login, so give it a key.

With the first two, all hosts share one login to the jump host, which needs `AllowTcpForwarding`. `doctor` does not try
the service ports of hosts behind a jump host.

A password or passphrase that is needed and not set is asked for on the terminal, once a run. An empty answer skips it.
There is no site key or flag for any of them. One value serves all hosts, jump hosts included.

A password goes to one host first. If that host refuses it, the command ends and no other host sees it. PAM may count a
wrong sudo password twice there, because sudo's second prompt goes unanswered.

Password sudo takes one more SSH command for each connection. It needs no temp file, so `/tmp` may be `noexec`. sudo
must work without a terminal: where sudoers has `requiretty`, add `Defaults:ops !requiretty`.

Passwords travel inside SSH only, and sudo's goes on standard input in answer to its prompt. They are in no command
line, log, file or environment on a host, and the programs that ocrfleet starts do not inherit the variables. The
limits:

- A variable stays in `/proc/PID/environ` of the `ocrfleet` or `pyinfra` process itself, where you and root can read it.
  A typed password does not.
- Root on a host can capture a password that is sent to that host.
- sudoers' `log_input` records all that a command reads, which includes uploads and a service's `env`.
- With your own inventory, pyinfra prints `ssh_password` under `--debug`, and all host data under `debug-inventory`.
- ocrfleet sends an inventory's `_sudo_password` on standard input too. Your own operations in the same deploy, and
  `_su_password`, go pyinfra's way, which puts the password in a command line on the host.

pyinfra itself connects the hosts of an inventory that does not use `ocrfleet.inventory.groups`, and any host with
further SSH data such as `ssh_password`. `ssh.jump`, the shared jump login and the two SSH variables then do not apply,
and pyinfra follows `ForwardAgent` for jump hosts.

What banners and shell profiles print is dropped. A profile must not read standard input. sudo runs in the C locale.
`exec` shows output that is not UTF-8 as GBK.
"""
