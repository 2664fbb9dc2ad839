"""The least server that nextcloudcmd accepts. So the client is real, and the server is not."""

import contextlib
import hashlib
import json
import os
import shutil
import threading
from collections import defaultdict
from email.utils import formatdate
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

DAV = "/remote.php/dav/files/u"
ABOUT = {
    "installed": True,
    "version": "27.0.0",
    "ocs": {
        "meta": {"statuscode": 100},
        "data": {"id": "u", "capabilities": {"core": {"status": {"version": "27.0.0"}}}},
    },
}


@contextlib.contextmanager
def serving(folder):
    """Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.lock, server.ids = folder, threading.Lock(), defaultdict(lambda: os.urandom(8).hex())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def etag(path):
    if path.is_dir():
        data = repr([(inner.name, etag(inner)) for inner in sorted(path.iterdir())]).encode()
    else:
        data = path.read_bytes() + b"%d" % path.stat().st_mtime
    return f'"{hashlib.md5(data).hexdigest()}"'


def modified(path):
    return formatdate(path.stat().st_mtime, usegmt=True)


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def serve(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.local(self.path)
        with self.server.lock:
            code, data, kind = self.answer(path, body)
            headers = {"Content-Length": len(data), "Content-Type": kind, "X-OC-MTime": "accepted"}
            if self.path.startswith(DAV) and path.exists():
                headers |= dict.fromkeys(("ETag", "OC-ETag"), etag(path))
                headers |= {"OC-FileId": self.server.ids[path], "Last-Modified": modified(path)}
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_PROPFIND = do_MKCOL = do_MOVE = do_DELETE = serve

    def local(self, address):
        return self.server.folder / unquote(urlsplit(address).path).removeprefix(DAV).strip("/")

    def answer(self, path, body):
        ids = self.server.ids
        if not self.path.startswith(DAV):
            return 200, json.dumps(ABOUT).encode(), "application/json"
        if self.command not in ("PUT", "MKCOL") and not path.exists():
            return 404, b"", ""
        if (expected := self.headers["If-Match"]) and path.exists() and expected != etag(path):
            return 412, b"", ""
        match self.command:
            case "PROPFIND":
                return 207, self.listing(path).encode(), "application/xml; charset=utf-8"
            case "GET":
                return 200, path.read_bytes(), "application/octet-stream"
            case "DELETE":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
                ids.pop(path, None)
                return 204, b"", ""
            case "PUT":
                path.write_bytes(body)
                os.utime(path, (int(self.headers["X-OC-Mtime"]),) * 2)
            case "MKCOL":
                path.mkdir(exist_ok=True)
            case "MOVE":
                ids[path.replace(self.local(self.headers["Destination"]))] = ids.pop(path)
        return 201, b"", ""

    def listing(self, path):
        inner = sorted(path.iterdir()) if path.is_dir() and self.headers["Depth"] != "0" else []
        return (
            '<?xml version="1.0"?><d:multistatus xmlns:d="DAV:" xmlns:oc="http://owncloud.org/ns">'
            f"{''.join(map(self.entry, [path, *inner]))}</d:multistatus>"
        )

    def entry(self, path):
        is_folder, address = path.is_dir(), DAV + quote(str(path).removeprefix(str(self.server.folder)))
        return (
            f"<d:response><d:href>{address}{'/' * is_folder}</d:href><d:propstat><d:prop>"
            f"<d:resourcetype>{'<d:collection/>' * is_folder}</d:resourcetype>"
            f"<d:getlastmodified>{modified(path)}</d:getlastmodified>"
            f"<d:getcontentlength>{0 if is_folder else path.stat().st_size}</d:getcontentlength>"
            f"<d:getetag>{escape(etag(path))}</d:getetag><oc:id>{self.server.ids[path]}</oc:id>"
            f"<oc:permissions>{'RDNVCK' if is_folder else 'RDNVW'}</oc:permissions>"
            "</d:prop><d:status>HTTP/1.1 200 OK</d:status></d:propstat></d:response>"
        )
