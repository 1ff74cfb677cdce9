"""A stand-in for the W&B service on loopback: as much of its API as runs and workspaces use."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Service:
    def __init__(self):
        self.received, self.runs, self.views = [], {}, {}
        self.history = {}  # by run id

    def graphql(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        answer = getattr(self, operation, lambda variables: {})(variables)
        viewer = {"id": "1", "entity": "me", "username": "me", "flags": "{}", "teams": {"edges": []}}
        return answer or {"viewer": viewer, "serverInfo": {"features": []}}

    def UpsertBucket(self, variables):
        given = {key: value for key, value in variables.items() if value is not None}
        name = given.get("name") or given["id"]
        run = self.runs[name] = self.runs.get(name, {}) | given
        project = {"id": "1", "name": run.get("project"), "entity": {"id": "1", "name": run.get("entity", "me")}}
        bucket = {"id": name, "name": name, "displayName": run.get("displayName"), "project": project}
        return {"upsertBucket": {"bucket": bucket, "inserted": True}}

    def RunResumeStatus(self, variables):
        name, model = variables["name"], {"id": "1", "name": variables["project"], "entity": {"id": "1", "name": "me"}}
        if name not in self.runs:
            return {"model": model | {"bucket": None}}
        rows = self.history.get(name, [])
        bucket = {"id": name, "name": name, "config": "{}", "summaryMetrics": "{}", "tags": [], "eventsTail": "[]"}
        bucket |= {"historyLineCount": len(rows), "historyTail": json.dumps(list(map(json.dumps, rows[-1:])))}
        return {
            "model": model | {"bucket": bucket | {"logLineCount": 0, "eventsLineCount": 0, "wandbConfig": '{"t":1}'}}
        }

    def CreateRunFiles(self, variables):
        files = [{"name": name, "uploadUrl": f"{self.url}/upload/{name}"} for name in variables["files"]]
        return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}

    def CreateArtifact(self, variables):
        artifact = {"id": "1", "state": "COMMITTED", "artifactSequence": {"latestArtifact": None}}
        return {"createArtifact": {"artifact": artifact}}

    def View(self, variables):
        found = [{"node": view} for view in self.views.values() if view["name"] == variables["viewName"]]
        return {"project": {"allViews": {"edges": found}}}

    def UpsertView2(self, variables):
        number = variables.get("id") or str(len(self.views) + 1)
        self.views[number] = variables | {"id": number, "updatedAt": "2020-01-01T00:00:00"}
        return {"upsertView": {"view": self.views[number], "inserted": "id" not in variables}}

    def answer(self, path, body):
        self.received.append(body)
        if path.endswith("/graphql"):
            request = json.loads(body)
            return {"data": self.graphql(request["query"], request.get("variables") or {})}
        if path.endswith("/file_stream"):
            lines = (json.loads(body).get("files") or {}).get("wandb-history.jsonl", {}).get("content", [])
            self.history.setdefault(path.split("/")[-2], []).extend(map(json.loads, lines))
        return {}


@contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
            answer = json.dumps(service.answer(self.path, body)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_PUT = do_POST

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield service
        server.shutdown()
