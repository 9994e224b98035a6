"""A container's health check: exits with 0 if the service on this machine answers."""

import http.client
import os
import sys

if __name__ == "__main__":
    port = os.environ.get("ASCEND_TILING_PORT", "")
    connection = http.client.HTTPConnection("127.0.0.1", int(port) if port.isdecimal() else 8000, 3)
    try:
        connection.request("GET", "/healthz")
        sys.exit(connection.getresponse().status != http.client.OK)
    except OSError as error:
        sys.exit(str(error))
