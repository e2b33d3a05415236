"""Virtual machines in place of lab hosts, for what a container can't have: another processor, or SELinux.

A container shares this machine's kernel and processor. For another processor, or for SELinux, a QEMU virtual machine
takes over one host's name, address, keys and simulated cards. It runs under software emulation, so it needs no KVM, and
it is slow.

    from ocrfleet.lab.fleet import Lab
    from ocrfleet.lab.services import add_service
    from ocrfleet.lab.vm.host import VirtualHost, aarch64_system

    lab = Lab.load()
    add_service(lab, "atlas", "paddleocr-vl-atlas-plain", ["atlas-1"], requires={"compiler": False})
    machine = VirtualHost(lab, "atlas-1")
    machine.boot(aarch64_system())
    print(machine.run("uname -m"))

There are two systems:

- `aarch64_system()`: Debian 12 for arm64. Its packages are unpacked without running their scripts.
- `selinux_system()`: Debian 13 for this machine's processor, which boots with Debian's default policy enforcing. Give
  its service `python="3.13"` and `os_packages=None`.

For both:

- Each has one core, 1.5 GB of memory and Debian 12's kernel. It has HAProxy, but no compiler, container engine or
  package source.
- The first use installs QEMU, cpio and e2fsprogs on this machine with apt, and builds the image.
- `machine.run` uses SSH, and `machine.console` is the path of the console's log. The lab's `run`, `disk`, `stop` and
  `set_card` do not reach a virtual machine.
- `ocrfleet lab down` ends it.

A deploy to the SELinux system goes like this:

- As it is: Preflight stops, and changes nothing.
- With `--waive selinux`: The deploy fails, because the policy confines HAProxy as `haproxy_t` and the front can't
  start.
- With `--waive selinux`, after `semanage permissive -a haproxy_t`: The replica reads a page, while the rest of the
  system stays enforcing.

Fedora's policy, which the RPM family uses, is untested. So are containers under SELinux.
"""
