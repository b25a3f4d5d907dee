"""Usage: stand_in_model.py PORT PEM_FILE SCRIPT

A scripted server of Anthropic's Messages API. As a program it serves TLS until its input ends, and
then prints the requests that it got.
"""

import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 1, "output_tokens": 1}


def tool_results(request):
    contents = [message["content"] for message in request["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return [block["content"] for block in blocks if block["type"] == "tool_result"]


def text_of(result):
    return result if isinstance(result, str) else result[0].get("text", "an image")


def next_block(script, request):
    """Each step is a tool's name and input, or None to answer with the last tool's result."""
    if not request.get("tools"):
        return {"type": "text", "text": "A title"}
    step = sum(message["role"] == "assistant" for message in request["messages"])
    if step < len(script) and script[step]:
        name, arguments = script[step]
        return {"type": "tool_use", "id": f"toolu_{step}", "name": name, "input": arguments}
    return {"type": "text", "text": text_of(tool_results(request)[-1])}


def events_of(message):
    (block,) = message["content"]
    if block["type"] == "text":
        start, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    return [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block | start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": USAGE},
        {"type": "message_stop"},
    ]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.partition("?")[0].endswith("/messages"):
            self.send_error(404)
            return
        self.server.requests.append(request | {"key": self.headers["X-Api-Key"]})
        block = next_block(self.server.script, request)
        message = {
            "type": "message",
            "id": f"msg_{len(self.server.requests)}",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
            "usage": USAGE,
        }
        if request.get("stream"):
            events = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events_of(message)]
            self.reply("text/event-stream", "".join(events).encode())
        else:
            self.reply("application/json", json.dumps(message).encode())

    def reply(self, content_type, body):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


class StandInModel(ThreadingHTTPServer):
    def __init__(self, address, script=()):
        super().__init__(address, Handler)
        self.script = script
        self.requests = []

    def start(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def last_request(self):
        return [request for request in self.requests if request.get("tools")][-1]

    def offered_tools(self):
        return sorted(tool["name"] for tool in self.last_request()["tools"])

    def results(self):
        return tool_results(self.last_request())


def main(port, pem_file, script):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem_file)
    model = StandInModel(("0.0.0.0", int(port)), json.loads(script))
    model.socket = tls.wrap_socket(model.socket, server_side=True, do_handshake_on_connect=False)
    model.start()
    print("serving", flush=True)
    sys.stdin.read()
    print(json.dumps(model.requests))


if __name__ == "__main__":
    main(*sys.argv[1:])
