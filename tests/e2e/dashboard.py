"""`roost web` on a free port, and a plain HTTP client for it.

    with Dashboard(pool) as web:           # or as a user of `machine`, or on a host of `lab`
        web.get("/sets")["items"]          # under /api/v1; `token=True` sends the token
"""

import http.client
import json
import os
import socket
from urllib.parse import urlsplit

from conftest import PATIENCE


class Dashboard:
    def __init__(self, pool, *flags, port=0):
        self.pool = pool
        self.process = pool.start("roost", "web", *([] if port is None else ["--port", port]), *flags)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        address = urlsplit(self.url)
        self.host, self.port, self.token = address.hostname, address.port, address.query.partition("=")[2]
        self.authority = address.netloc

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.errors = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0, self.errors

    def connect(self, host=None):
        if os.readlink(f"/proc/{self.process.pid}/ns/net") == os.readlink("/proc/self/ns/net"):
            return socket.create_connection((host or self.host, self.port), PATIENCE)
        ours, theirs = socket.socketpair()
        with theirs:
            target = f"{host}:{self.port}" if host else self.authority
            self.pool.start("socat", "STDIO", f"TCP:{target}", stdin=theirs, stdout=theirs, stderr=None)
        return ours

    def call(self, path, method="GET", headers=None, through=None):
        """The response, with its body as `data`."""
        connection = http.client.HTTPConnection(through or self.host, self.port)
        connection.sock = self.connect(through)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.data = response.read()
            return response
        finally:
            connection.close()

    def get(self, route, status=200, token=False, method="GET"):
        path = route if route.startswith("/api/") else "/api/v1" + route
        response = self.call(path, method, {"Authorization": f"Bearer {self.token}"} if token else {})
        assert status in (None, response.status), f"{method} {path}: {response.status} {response.data}"
        assert response.headers["Content-Type"] == "application/json"
        return json.loads(response.data)

    def post(self, route, status=200, token=True):
        return self.get(route, status, token, "POST")

    def items(self, route, **options):
        """Of all pages."""
        found = []
        while route:
            page = self.get(route, **options)
            found += page["items"]
            route = page["next"]
        return found

    def ids(self, route):
        return [item["id"] for item in self.items(route)]

    def metrics(self):
        lines = self.call("/metrics").data.decode().splitlines()
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines)
                if not name.startswith("#")}

    def all_that_is_public(self, *jobs):
        """As one string: every route's answer to a stranger, for each of these jobs."""
        paths = {route["path"].replace("{id}", job) for route in self.get("")["routes"] for job in jobs}
        return "".join(self.call(path).data.decode() for path in paths)
