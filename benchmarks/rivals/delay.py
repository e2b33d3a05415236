"""A slow link between the controller and the lab's hosts: a relay on loopback that holds each piece back."""

import asyncio
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial

from ocrfleet.lab.fleet import Lab


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, seconds: float) -> None:
    """Reading goes on while pieces wait, so the delay does not limit the rate."""
    waiting: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def read() -> None:
        with suppress(OSError):
            while piece := await source.read(1 << 16):
                waiting.put_nowait((time.monotonic() + seconds, piece))
        waiting.put_nowait((time.monotonic() + seconds, b""))

    async def write() -> None:
        while True:
            due, piece = await waiting.get()
            await asyncio.sleep(due - time.monotonic())
            if not piece:
                return
            sink.write(piece)

    with closing(sink):
        await asyncio.gather(read(), write())


async def relay(address: str, round_trip: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    # TCP's own handshake.
    await asyncio.sleep(round_trip)
    far_reader, far_writer = await asyncio.open_connection(address, 22)
    with suppress(asyncio.CancelledError):
        await asyncio.gather(carry(reader, far_writer, round_trip / 2), carry(far_reader, writer, round_trip / 2))


async def serve(lab: Lab, round_trip: float, ports: Future[dict[str, int]], ended: threading.Event) -> None:
    servers = {
        host: await asyncio.start_server(partial(relay, address, round_trip), "127.0.0.1")
        for host, address in lab.hosts.items()
    }
    ports.set_result({host: server.sockets[0].getsockname()[1] for host, server in servers.items()})
    await asyncio.to_thread(ended.wait)


@contextmanager
def delayed(lab: Lab, round_trip: float) -> Iterator[None]:
    """Meanwhile the lab's SSH configuration leads every tool through the relay."""
    usual, ports, ended = lab.ssh_config.read_text(), Future(), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[serve(lab, round_trip, ports, ended)])
    thread.start()
    try:
        entries = [f"Host {host}\n  HostName 127.0.0.1\n  Port {port}\n" for host, port in ports.result(10).items()]
        # The relays' ports are new to every tool.
        trusting = f"Host *\n  StrictHostKeyChecking accept-new\n  UserKnownHostsFile {lab.ssh_config}.relayed\n"
        lab.ssh_config.with_name(f"{lab.ssh_config.name}.relayed").touch()
        lab.ssh_config.write_text("".join([*entries, trusting, usual]))
        yield
    finally:
        lab.ssh_config.write_text(usual)
        ended.set()
        thread.join()
