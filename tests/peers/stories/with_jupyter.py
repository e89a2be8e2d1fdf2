"""Does what a browser does: loads the page, starts a kernel and prints the value of an expression there."""

import json
import sys
import urllib.request
import uuid

import websocket

token, expression = sys.argv[1:]
headers = {"Authorization": f"token {token}"}


def fetch(path, data=None):
    request = urllib.request.Request(f"http://localhost:8888/{path}", data, headers)
    return urllib.request.urlopen(request).read()


assert b"JupyterLab" in fetch("lab")
kernel = json.loads(fetch("api/kernels", b"{}"))["id"]
channel = websocket.create_connection(f"ws://localhost:8888/api/kernels/{kernel}/channels", header=headers)
channel.send(json.dumps({
    "channel": "shell", "parent_header": {}, "metadata": {}, "content": {"code": expression, "silent": False},
    "header": {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "session": "", "version": "5.3"}}))
while (message := json.loads(channel.recv()))["msg_type"] != "execute_result":
    assert message["msg_type"] != "error", message
print(message["content"]["data"]["text/plain"])
