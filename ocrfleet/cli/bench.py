"""bench."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ocrfleet.cli.changes import WaiveOption, use_gevent
from ocrfleet.cli.output import JsonOption, YesOption, confirm, print_json, print_table
from ocrfleet.cli.selection import BundleOption, DeviceOption, LimitOption, ServiceOption, chosen_hosts, chosen_services
from ocrfleet.console.printable import blanked
from ocrfleet.errors import InputError
from ocrfleet.site.findings import checked_waivers


def bench(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Images, PDFs or folders. Default: a drawn page.")
    ] = None,
    concurrency: Annotated[str, typer.Option(metavar="N,N", help="Requests at once, for each replica.")] = "1,4,16,64",
    seconds: Annotated[float, typer.Option(min=0.5, max=3600, help="How long each concurrency is measured.")] = 20,
    pages: Annotated[int, typer.Option(min=1, max=200, help="Use this many pages at most, evenly spread.")] = 12,
    tries: Annotated[
        list[str] | None,
        typer.Option(
            "--try",
            metavar="KEY=A,B",
            help="Compare settings on one drained replica: "
            "a serve flag, env.NAME, patches.NAME=on,off or replicas_per_device.",
        ),
    ] = None,
    service: ServiceOption = None,
    limit: LimitOption = None,
    device: DeviceOption = None,
    waive: WaiveOption = None,
    bundle: BundleOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PATH", help="A folder, or a .html or .json file.")
    ] = None,
    yes: YesOption = False,
    json: JsonOption = False,
) -> None:
    """Measure pages per second and latency, for each replica and for the fleet. It loads the live fleet."""
    if tries:
        use_gevent()
    from ocrfleet.bench import report, summary
    from ocrfleet.bench.workload import Sweep, choose_pages, levels_of
    from ocrfleet.sitefile import load_site

    def ask(notice: str) -> None:
        print(notice, file=sys.stderr)
        if not yes:
            confirm()

    site, waived = load_site(), checked_waivers(waive or ())
    services = [name for name in chosen_services(site, service) if site.services[name].engine != "documents"]
    if not services:
        raise InputError("A documents service is as fast as the service that reads its pages. Measure that one.")
    hosts = chosen_hosts(site, services, limit, gateways=False)
    services = [name for name in services if set(hosts) & set(site.members[name])]
    sweep, files = Sweep(levels_of(concurrency), seconds), report.destinations(output)
    chosen = choose_pages(paths or [], pages)
    if tries:
        from ocrfleet.bench.experiments import Experiment
        from ocrfleet.bench.settings import variants_of
        from ocrfleet.cli import engine
        from ocrfleet.rollout.deploying import open_sources
        from ocrfleet.sitefile.flags.check import check_tried

        if len(services) > 1:
            raise InputError(f"--try takes one service. Name one of {', '.join(services)} with --service.")
        (name,) = services
        variants, sources = variants_of(site, name, tries), open_sources(site, False, bundle)
        for variant in variants if "flags" not in waived else ():
            check_tried(variant.service)
        experiment = Experiment(engine.connect(site, site.members[name]), site, name, sources)
        result = experiment.run(variants, hosts, device or [], waived, chosen, sweep, ask)
    else:
        from ocrfleet.bench.fleet import measure_fleet

        result = measure_fleet(site, services, hosts, device or [], chosen, sweep, ask)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        for each in result.services:
            print_table(*summary.table(each))
            print("", *summary.findings(each), *summary.site_lines(each), "", sep="\n")
    report.write(result, files)
    for line in result.problems:
        print(blanked(line), file=sys.stderr)
    sys.exit(1 if result.problems else 0)
