"""Send one HTTP request to a port on loopback. It comes as JSON on standard input, since it may hold the API key."""

import contextlib
import http.client
import json
import ssl
import sys


def main() -> None:
    asked = json.load(sys.stdin)
    connection = http.client.HTTPConnection("127.0.0.1", asked["port"], timeout=asked["timeout"])
    if asked["tls"]:
        # No certificate names loopback, and the caller has seen which unit owns the port.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection("127.0.0.1", asked["port"], timeout=asked["timeout"], context=context)
    # Read here, so that the host's own key never leaves it.
    for header, path in asked.get("from_files", {}).items():
        with contextlib.suppress(FileNotFoundError), open(path) as file:
            asked["headers"][header] = file.read().strip().partition("=")[2]
    try:
        connection.request("POST" if asked["body"] else "GET", asked["path"], asked["body"], asked["headers"])
        response = connection.getresponse()
        print(json.dumps([response.status, response.read(1 << 20).decode(errors="replace")]))
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"no answer from port {asked['port']}: {error}")


if __name__ == "__main__":
    main()
