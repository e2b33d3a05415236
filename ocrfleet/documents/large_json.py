"""A JSON body that holds a file in base64. The file goes to the disk as it comes, and only the rest is parsed."""

import base64
import json
import re
import secrets
from typing import IO

from ocrfleet.filtering.checks import Json, Refusal, parse_body

# A longer string is the file.
LONG, MOST_REST = 1 << 16, 1 << 20
# As much of a string's inside as is whole.
INSIDE = re.compile(rb'(?:[^"\\]+|\\u....|\\[^u])*', re.DOTALL)
DATA_URL = re.compile(r"\s*data:[^,]{0,1000};base64,", re.IGNORECASE)
STANDARD = bytes.maketrans(b"-_", b"+/")


class Base64:
    """Plain or as a data: URL, in either alphabet, with or without line breaks and padding."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._held, self._has_begun = file, b"", False

    def write(self, text: str) -> None:
        prefix = None if self._has_begun else DATA_URL.match(text)
        self._has_begun = True
        data = self._held + text[prefix.end() if prefix else 0 :].encode(errors="replace").translate(
            STANDARD, b" \t\r\n"
        )
        whole = len(data) // 4 * 4
        self._held = data[whole:]
        try:
            self._file.write(base64.b64decode(data[:whole], validate=True))
        except ValueError:
            raise Refusal(None, "The file is neither base64, a data: URL in base64, nor an http URL.") from None

    def close(self) -> None:
        self.write("=" * (-len(self._held) % 4))


class LargeJson:
    def __init__(self, file: IO[bytes]) -> None:
        # It stands in the parsed body where the file was.
        self.mark = secrets.token_hex(16)
        self.has_file = False
        self._decoder, self._rest, self._held = Base64(file), bytearray(), b""
        # Where in the rest the string that is open began, and whether that is the file.
        self._start: int | None = None
        self._in_file = False

    def feed(self, chunk: bytes) -> None:
        data, at = self._held + chunk, 0
        while at < len(data):
            if self._start is None:
                end = data.find(b'"', at) + 1
                self._rest += data[at : end or None]
                at, self._start = end or len(data), len(self._rest) if end else None
                continue
            end = INSIDE.match(data, at).end()  # type: ignore[union-attr]
            self._take(data[at:end], self._start)
            at = end
            if data[at : at + 1] != b'"':
                break
            self._rest += b'"'
            at, self._start, self._in_file = at + 1, None, False
        self._held = data[at:]
        if len(self._rest) > MOST_REST:
            raise Refusal("body", "holds over 1 MB besides the file.", 413)

    def _take(self, part: bytes, start: int) -> None:
        if not self._in_file:
            self._rest += part
            if self.has_file or len(self._rest) - start <= LONG:
                return
            part, self._rest[start:] = bytes(self._rest[start:]), self.mark.encode()
            self.has_file = self._in_file = True
        try:
            # Not strict: the shell's base64 breaks its lines.
            text = json.loads(b'"' + part + b'"', strict=False)
        except ValueError:
            raise Refusal("body", "is not valid JSON.") from None
        self._decoder.write(text)

    def parsed(self) -> Json:
        body = parse_body(bytes(self._rest) + self._held)
        self._decoder.close()
        return body
