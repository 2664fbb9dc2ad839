"""Who may use the page, and what a mere look may change."""

import http.client
import json
import socket

import psutil

from tests.support.command import wait_until, write, write_skill
from tests.support.world import files_in, read


def request(server, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def test_only_the_printed_address_is_answered_and_only_for_its_own_page(host, serve):
    write(host.add("ann") / "MEMORY.md", "- the code is 4417\n")
    server = serve(host)
    secret, origin = server.address.split("/")[3], f"http://127.0.0.1:{server.port}"
    status, text, headers = request(server, f"/{secret}/memory")
    assert status == 200 and "4417" in text and "default-src 'none'" in headers["Content-Security-Policy"]
    refused = [
        *(request(server, path) for path in ("/", "/memory", "/static/page.js", f"/{secret[:-1]}/", "/%C3%A9/memory")),
        request(server, f"/{secret}/memory", Host=f"notes.example:{server.port}"),
        request(server, f"/{secret}/memory", Origin="http://notes.example"),
    ]
    change = {"name": "ann", "level": "read-only"}
    refused += [request(server, "/access", change, Origin=origin), request(server, f"/{secret}/access", change)]
    for other in ("null", "http://127.0.0.1:1", "https://notes.example"):
        refused.append(request(server, f"/{secret}/access", change, Origin=other))
    assert {status for status, *_ in refused} == {403} and not any(
        "4417" in text or secret in text for _, text, _ in refused
    )
    assert "read-only" not in read(host.store / "manifest.json")
    assert request(server, f"/{secret}/access", change, Origin=origin)[0] == 200
    assert "read-only" in read(host.store / "manifest.json")
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"] and serve(host).address.split("/")[3] != secret


def test_no_path_leads_out_of_the_store_and_no_screen_changes_anything(host, serve):
    def files():
        return {(f, name): (f / name).read_bytes() for f in (host.store, ann) for name in files_in(f)}

    write((ann := host.add("ann")) / "MEMORY.md", "- tea\n"), write_skill(host.store, "pdf"), host.add("bob")
    host.run("bridge", "record", "the trip", "--agent", "bob")
    outside = write(host.user / "taxes.md", "walrus\n")
    (host.store / "memory").mkdir(exist_ok=True), (host.store / "memory/link.md").symlink_to(outside)
    secret = (server := serve(host)).address.split("/")[3]
    write(ann / "MEMORY.md", "- tea\n- not synced yet\n")
    before, save = files(), "undo?agent=ann&since=yesterday"
    screens = ["", "memory?writers=1", "edit?path=MEMORY.md", "search?q=tea", "review", "history", save, "skills"]
    screens += ["skill?name=pdf", "agents?name=ann", "access?name=ann&level=skills-only", "conversations"]
    assert [request(server, f"/{secret}/{screen}")[0] for screen in screens] == [200] * len(screens)
    for path in ("../taxes.md", outside, "memory/link.md", "memory/../../taxes.md", "%00", "_onemind/x.md"):
        for screen in ("memory?path=", "edit?path=", "history?path=", "restore?path=", "skill?name=", "static/../"):
            status, text, _ = request(server, f"/{secret}/{screen}{path}")
            is_empty_log = "No saves match" in text  # the link itself is in the store
            assert (status in (400, 404) or is_empty_log) and "walrus" not in text, (screen, path)
    assert files() == before and "the trip" in host.run("brief", "--agent", "ann").stdout


def test_the_browser_is_started_with_an_address_that_works_once(host):
    host.env["BROWSER"] = str(write(host.user / "browser", '#!/bin/sh\necho "$1" > opened.tmp; mv opened.tmp opened\n'))
    (host.user / "browser").chmod(0o755)
    host.launch("ui", "--port", 0)
    opened = wait_until(lambda: read(host.user / "opened")).strip()
    server = type("Server", (), {"port": int(opened.split("/")[2].partition(":")[2])})
    first, second = (request(server, f"/{opened.split('/')[3]}") for _ in range(2))
    assert (first[0], first[2]["Location"], second[0]) == (303, host.output().splitlines()[0], 403)


def test_a_port_that_is_taken_is_refused(host):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port 0" in host.refused("ui", "--no-open", "--port", taken.getsockname()[1])
