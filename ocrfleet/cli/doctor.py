"""doctor."""

import sys
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.cli.selection import (
    BundleOption,
    LimitOption,
    ServiceOption,
    TimeoutOption,
    chosen_hosts,
    chosen_services,
)
from ocrfleet.console.grouping import grouped
from ocrfleet.console.printable import blanked
from ocrfleet.errors import FleetError


def doctor(
    limit: LimitOption = None,
    service: ServiceOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a support bundle (.tar.gz).")] = None,
    timeout: TimeoutOption = 15,
    bundle: BundleOption = None,
    json: JsonOption = False,
) -> None:
    """Find and explain what is wrong now. Changes nothing, and exits 1 if it finds something."""
    from ocrfleet.artifacts import Sources
    from ocrfleet.console.progress import say
    from ocrfleet.doctor.evidence import gather
    from ocrfleet.doctor.explain import Explanation, explain
    from ocrfleet.doctor.support import write_bundle
    from ocrfleet.plan.deploy import DeployPlanner
    from ocrfleet.rollout import key_file
    from ocrfleet.rollout.certificate import read_certificate
    from ocrfleet.sitefile import load_site
    from ocrfleet.ssh.stages import stage_totals
    from ocrfleet.state.certificates import terms_of
    from ocrfleet.state.keys import newest_keys
    from ocrfleet.state.stages import limiting_stage

    site = load_site()
    services, key = chosen_services(site, service), key_file.read_key(site)
    sources = Sources(site, say, bundle=bundle)
    evidence = gather(site, chosen_hosts(site, services, limit), services, timeout)
    keys = newest_keys(snapshot.keys for snapshot in evidence.survey.snapshots.values())
    planner, own = DeployPlanner(site, evidence.survey, (), read_certificate(site)), []
    planner.preflight()
    try:
        planner.complete(sources, keys)
    except FleetError as error:
        own.append(Explanation("controller", f"a deploy would fail: {error}", "Mend that source."))
    if key and keys.keys and not keys.accepts(key):
        cause = f"the fleet does not accept the key in {key_file.key_source(site)}"
        own.append(Explanation("controller", cause, "Get the present key, or run ocrfleet key add."))
    if site.tls and planner.tls.pem and (fault := terms_of(planner.tls.pem).fault(datetime.now(timezone.utc))):
        own.append(Explanation("controller", f"the certificate {site.tls.cert} {fault}", "Name one that is valid now."))
    findings = [*own, *explain(evidence, planner.plan)]
    notes: list[str] = []
    for pipeline in (site.services[name] for name in services if site.services[name].engine == "pipeline"):
        totals = stage_totals(site, pipeline.name, evidence.survey.snapshots.keys() & pipeline.hosts)
        notes += filter(None, [limiting_stage(pipeline, totals)])
    if json:
        print_json({"findings": [asdict(each) for each in findings], "notes": notes})
    else:
        texts = []
        for each in findings:
            device = None if each.device is None else f"device {each.device}"
            lines = [f"{' '.join(filter(None, [each.host, each.service, device]))}: {each.cause}"]
            if each.evidence and each.evidence not in each.cause:
                lines.append(f"  Evidence: {each.evidence}")
            # Causes quote logs, which hold what clients sent.
            shown = [*map(blanked, "\n".join(lines).split("\n")), f"  Remedy: {each.remedy}"]
            texts.append((each.host, "\n".join(shown)))
        print(
            *grouped(texts),
            *(f"Note: {each}" for each in notes),
            f"{len(findings)} found." if findings else "Nothing is wrong.",
            sep="\n",
        )
    if output:
        write_bundle(output, site, evidence, findings, key)
        say(f"Wrote {output}. Read it before you send it: it names your hosts.")
    sys.exit(1 if findings else 0)
