"""A language model on loopback that follows a script, and keeps every request that it received."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class Request:
    def __init__(self, body):
        self.messages = body["messages"]
        self.tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools") or ()}
        self.text = "\n".join(map(text_of, self.messages))
        last_user = max((i for i, message in enumerate(self.messages) if message["role"] == "user"), default=0)
        self.prompt = text_of(self.messages[last_user])
        self.results = [text_of(message) for message in self.messages[last_user:] if message["role"] == "tool"]


class ScriptedModel:
    """A script takes a request, and gives text or a `(tool, arguments)` call. It is chosen by a cue in the prompt."""

    def __init__(self):
        self.scripts, self.requests = {}, {}

    def on(self, cue, *steps):
        """Each step is a reply, or a function of the request that gives one."""

        def script(request):
            step = steps[min(len(request.results), len(steps) - 1)]
            return step(request) if callable(step) else step

        self.scripts[cue] = script

    def last(self, cue):
        return self.requests[cue][-1]

    def reply(self, request):
        # Side requests, for a title or a summary, have few tools or none.
        unquoted = [line for line in request.prompt.splitlines() if not line.startswith(">")]
        cue = next((cue for cue in reversed(self.scripts) if any(cue in line for line in unquoted)), None)
        if cue is None or len(request.tools) < 2:
            print("unscripted:", request.prompt[-300:])
            return {"role": "assistant", "content": "A chat"}
        self.requests.setdefault(cue, []).append(request)
        if isinstance(reply := self.scripts[cue](request), str):
            return {"role": "assistant", "content": reply}
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"index": 0, "id": f"call{len(request.messages)}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    def respond(self, path, body):
        """JSON or a stream of events. Nothing, for a path that it does not serve."""
        if not path.endswith("/chat/completions"):
            return None
        message, stream = self.reply(Request(body)), body.get("stream")
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        choice["delta" if stream else "message"] = message
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        answer = json.dumps({"id": "r", "created": 0, "model": "fake", "choices": [choice], "usage": usage})
        return f"data: {answer}\n\ndata: [DONE]\n\n" if stream else answer

    @contextlib.contextmanager
    def serving(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_GET(self):
                self.send_error(404)

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not (answer := model.respond(self.path, body)):
                    self.send_error(404)
                    return
                self.send_response(200)
                self.send_header("Content-Type", "application/json" if answer[0] == "{" else "text/event-stream")
                self.end_headers()
                self.wfile.write(answer.encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            self.url = f"http://127.0.0.1:{server.server_port}/v1"
            try:
                yield self
            finally:
                server.shutdown()
