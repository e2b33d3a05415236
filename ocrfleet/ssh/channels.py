"""Channels that stay silent once closed.

paramiko builds a packet under the channel's lock and sends it outside, so one can follow another thread's CLOSE.
sshd then drops the connection, and on a jump host that is every host's.
"""

import threading
from typing import Any

from paramiko import Channel, Message
from paramiko.common import cMSG_CHANNEL_CLOSE


class _Outlet:
    """The transport, as one channel sees it."""

    def __init__(self, transport: Any) -> None:
        self.transport, self.turn, self.shut = transport, threading.Lock(), False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.transport, name)

    def _send_user_message(self, message: Message) -> None:
        with self.turn:
            if not self.shut:
                self.shut = message.asbytes().startswith(cMSG_CHANNEL_CLOSE)
                self.transport._send_user_message(message)


def orderly(channel: Channel) -> Channel:
    channel.transport = _Outlet(channel.transport)  # type: ignore[assignment]
    return channel
