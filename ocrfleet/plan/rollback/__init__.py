"""Going back one release.

`ocrfleet rollback` goes to the last release that completed across the service before this one. After an interrupted or
`--limit` deploy, that is the one which the other replicas still run. It needs no recipe and no download, and uses only
the `name`, hosts, `ssh`, `gateways` and `rollout` of the site file. It does not change fronts or gateways. With several
services, those of the last run that changed a release go back, unless you name others with `--service`.

A rollback first finishes the last one. If that left a replica or a service behind, through an alarm, a lost host,
`--limit` or an interruption, only those move. While a host that may have missed it is away, going back further needs
`--limit` with the other hosts.

A host that came with the bad release has no copy of the earlier one, so its replicas are drained and removed. The next
deploy brings it back. It stays, and the exit code is 1, if no other host of the run can serve or if its copy is
damaged.

Pipelines go back before their VLM, and call it where it is now. One whose VLM gets its earlier model name or direct
port back follows it instead.

The release that it leaves is held: `deploy` refuses it until the site file changes, or you pass `--waive hold`. Hosts
keep `rollout.keep` completed releases.
"""
