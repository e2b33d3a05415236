"""ocr."""

import contextlib
import os
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ocrfleet.cli.output import JsonOption, print_json
from ocrfleet.errors import InputError

INTERRUPTED = 130
NO_LOCAL_LAYOUT = (
    "--layout_detection_model_dir is not used: layout analysis runs on the fleet. Deploy the recipe "
    "paddleocr-vl-pipeline, with that folder as its weights.path, and leave --vllm_ip out."
)


def ocr(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH...", help="Images, PDFs, folders or URLs.")] = None,
    output: Annotated[
        str,
        typer.Option("--output", "-o", "--output_dir", metavar="DIR", help="A folder, or a URL such as s3://b/out."),
    ] = "output",
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="ocr, table, formula or chart, with no layout analysis.")
    ] = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The site's service to read with.")] = None,
    url: Annotated[
        str | None, typer.Option("--url", "--vllm_ip", metavar="URL", help="Any server. Its key is OPENAI_API_KEY.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="With --url, if the server has several.")] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME", help="Ask the model as this recipe says.")] = None,
    concurrency: Annotated[int | None, typer.Option(metavar="N", help="Pages at a time. Default: by replicas.")] = None,
    processes: Annotated[int | None, typer.Option(metavar="N", help="That draw pages. Default: one a core.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster: auto or HOST:PORT.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For one attempt at a page.")] = None,
    wait: Annotated[float | None, typer.Option(metavar="SECONDS", help="For a fleet that reads nothing.")] = None,
    input_path: Annotated[list[str] | None, typer.Option("--input_path", metavar="PATH", help="Same as PATH.")] = None,
    layout_dir: Annotated[str | None, typer.Option("--layout_detection_model_dir", hidden=True)] = None,
    json: JsonOption = False,
) -> None:
    """Read documents into Markdown and JSON. A rerun goes on from there. Exits 1 if any page was not read well."""
    from ocrfleet.console.progress import say
    from ocrfleet.ocr import read_documents
    from ocrfleet.reading.inputs.remote import shown
    from ocrfleet.ssh.passwords import terminal

    inputs = [*(paths or ()), *(input_path or ())]
    if not inputs:
        raise InputError("Name what to read: ocrfleet ocr PATH... -o DIR")
    if layout_dir is not None:
        say(NO_LOCAL_LAYOUT)
    try:
        # Ray prints its news of lost nodes there, and standard output is for the JSON.
        with contextlib.redirect_stdout(sys.stderr):
            result = read_documents(
                inputs,
                output,
                task=task,
                service=service,
                url=url,
                model=model,
                recipe=recipe,
                concurrency=concurrency,
                processes=processes,
                ray=ray,
                timeout=timeout,
                wait=wait,
                say=say,
            )
    except KeyboardInterrupt:
        say("Interrupted. Run it again to go on.")
        terminal.restore()
        # A usual exit would wait for downloads, and for Ray.
        os._exit(INTERRUPTED)
    failed = sum(bool(document.errors) for document in result.documents)
    flagged = sum(len(document.faulty) for document in result.documents)
    counts = {
        "pages from an earlier run": result.reused,
        "pages not read well": flagged,
        "documents with errors": failed,
    }
    pace = f"in {result.seconds:.1f} s, at {result.pages_per_second:.1f} pages/s"
    say(
        f"Pages read into {shown(output)}: {result.read}, {pace}"
        + "".join(f"; {what}: {count}" for what, count in counts.items() if count)
    )
    if json:
        report = {**asdict(result), "pages_per_second": result.pages_per_second, "ok": result.ok}
        for document in report["documents"]:
            document |= {name: document[name] and str(document[name]) for name in ("markdown", "json")}
        print_json(report)
    sys.exit(0 if result.ok else 1)
