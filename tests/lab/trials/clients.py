"""Clients that know every gateway, and of the fleet's changes only what a plan's Downtime lines announce."""

import http.client
import json
import random
import re
import socket
import threading
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from ocrfleet.state.keys import key_hash, key_id
from tests.lab.harness import Load, chat_body, eventually

CLIENTS, CONNECT_SECONDS, PATIENCE_SECONDS = 4, 3, 75
REQUESTS = [{"prompt": "sleep 0.8"}, {"prompt": "sleep 1.5", "stream": True}]
# Only a client can notice that a gateway has gone silent. These do in 9 s, and still wait for a slow page.
KEEPALIVE = {socket.TCP_KEEPIDLE: 3, socket.TCP_KEEPINTVL: 2, socket.TCP_KEEPCNT: 3, socket.TCP_USER_TIMEOUT: 9000}


class NoAnswerError(Exception):
    """Not even a status came."""


@dataclass
class Request:
    began: float
    ended: float | None = None
    # Why it was lost.
    lost: str | None = None
    detail: str = ""
    # Its status was 200, and its text was not what was asked for.
    wrong: bool = False
    # HOST:DEVICE:TAG.
    replica: str = ""
    # Whether a gateway gave no answer, so that it went to another.
    turned: bool = False
    # Whether it was lost again when it was sent once more, a second later.
    lost_twice: bool = False


def post(url, key, body):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=CONNECT_SECONDS)
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
    try:
        try:
            connection.connect()
            connection.sock.settimeout(PATIENCE_SECONDS)
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in KEEPALIVE.items():
                connection.sock.setsockopt(socket.IPPROTO_TCP, option, value)
            connection.request("POST", "/v1/chat/completions", body, headers)
            response = connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise NoAnswerError(f"{url}: {error!r}") from None
        return response.status, response.read().decode()
    finally:
        connection.close()


class Clients:
    """Each keeps to one gateway until a connection to it fails. Only a request that got no status is sent again."""

    def __init__(self, urls, model, read_key):
        self.urls, self.model, self.read_key, self.key = list(urls), model, read_key, read_key()
        self.requests, self.ending, self.moved = [], set(), False
        self.done = threading.Event()
        self.threads = [threading.Thread(target=self.client, args=(number,)) for number in range(CLIENTS)]

    def follow(self, line):
        """Do what a line of a plan tells clients to do."""
        if not line.startswith("Downtime: "):
            return
        if moves := re.findall(r"(http\S+) \(use (http\S+)\)", line):
            self.urls, self.moved = [*self.urls, *(new for _, new in moves if new not in self.urls)], True
            self.ending |= {old for old, _ in moves}
        elif name := re.search(r'the model name "(.*)" ends .* ask for "(.*)"', line):
            self.model = name[2] if name[1] == self.model else self.model
        elif key := re.search(r"the API key (\w+) will be refused", line):
            self.key = self.read_key() if self.key and key[1] == key_id(key_hash(self.key)) else self.key
        else:
            assert "will refuse clients that send no API key" in line, f"clients cannot follow this: {line}"
            self.key = self.read_key()

    def forget_ended(self):
        self.urls, self.ending = [url for url in self.urls if url not in self.ending], set()

    def send(self, request, asked, last):
        """Fill in `request`, and give the gateway for the next one."""
        urls, errors = self.urls, []
        first = urls.index(last) if last in urls else 0
        for url in urls[first:] + urls[:first]:
            reply = ""
            try:
                code, reply = post(url, self.key, chat_body(self.model, **asked))
                if code != 200:
                    request.lost, request.detail = f"status {code}", reply[:200]
                    return url
                request.wrong = Load.text_of(reply) != "slept"
                request.replica = json.loads(re.search(r'"system_fingerprint": ?("[^"]*")', reply)[1])
            except NoAnswerError as error:
                request.turned = True
                errors.append(str(error))
                request.detail = "; ".join(errors)
                continue
            except Exception as error:
                request.lost, request.detail = "reply cut short", f"{error!r} {reply[-200:]}"
                return urls[(urls.index(url) + 1) % len(urls)]
            return url
        request.lost = "no gateway answered"
        return last

    def client(self, number):
        choices, url = random.Random(number), self.urls[number % len(self.urls)]
        while not self.done.is_set():
            self.requests.append(request := Request(time.time()))
            url = self.send(request, asked := choices.choice(REQUESTS), url)
            request.ended = time.time()
            if request.lost:
                time.sleep(1)
                url = self.send(again := Request(time.time()), asked, url)
                request.lost_twice = bool(again.lost)

    @property
    def lost(self):
        return [each for each in self.requests if each.lost]

    @property
    def wrong(self):
        return [each for each in self.requests if each.wrong]

    def wait_for_those_in_flight(self):
        waiting = [each for each in self.requests if not each.ended]
        eventually(lambda: all(each.ended for each in waiting), 2 * PATIENCE_SECONDS + 30)

    def check_undisturbed(self):
        """A turn to the other gateway must not hide a dropped connection, unless a URL's end was announced."""
        assert not self.lost, f"{len(self.lost)} requests were lost: {self.lost[:3]}"
        turned = [each for each in self.requests if each.turned]
        assert self.moved or not turned, f"a gateway gave no answer: {turned[:3]}"

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.done.set()
        for thread in self.threads:
            thread.join()
