"""The commands' and the agent's client, and the one that copies a YARN cluster: certificates and proxies."""

import os
import select
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cluster.formats.yarn.resource_manager.live import copy_cluster
from scheduler import InputError
from tests.services.certificates import certificate
from treadle import ServerError, Unreachable
from treadle.network import checked_url, proxy_for, verified_tls
from treadle.server import Server


class Handler(BaseHTTPRequestHandler):
    """A server, and a proxy that answers for any host, or tunnels to `tunnel`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.heard.append((self.path, self.headers, self.client_address))
        self.send_response(301 if "moved" in self.path else 200)
        if "moved" in self.path:
            self.send_header("Location", "https://treadle.test/api/v1/moved/")
        self.close_connection = "cut" in self.path
        self.send_header("Content-Length", "9" if self.close_connection else "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def do_CONNECT(self):
        self.server.heard.append((self.path, self.headers, self.client_address))
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with socket.create_connection(self.server.tunnel) as far, suppress(OSError):
            other = {far: self.connection, self.connection: far}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[end].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY") or name.startswith("SSL_")]:
        monkeypatch.delenv(name)
    verified_tls.cache_clear()
    yield
    verified_tls.cache_clear()


@pytest.fixture
def start():
    def start(shown=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.heard, server.url = [], f"http{'s' if shown else ''}://127.0.0.1:{server.server_port}"
        if shown:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*shown)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def api(url):
    return Server(checked_url(url), "abc123")


def call_treadle(url):
    try:
        return str(api(url).get("nodes/"))
    except (ServerError, InputError) as error:
        return str(error)


def call_yarn(url):
    with pytest.raises(InputError) as refusal:
        copy_cluster(url.replace("//", "//ann:hunter2@"))
    return str(refusal.value)


either_client = pytest.mark.parametrize("call", [call_treadle, call_yarn])


@either_client
@pytest.mark.parametrize("is_trusted", [True, False])
def test_a_server_is_told_nothing_unless_its_authority_is_trusted(
    call, is_trusted, start, tmp_path, monkeypatch
):
    shown, other = certificate(tmp_path, "shown"), certificate(tmp_path, "other")
    monkeypatch.setenv("SSL_CERT_FILE", str((shown if is_trusted else other).file))
    said = call((server := start(shown)).url)
    assert (len(server.heard), "certificate" in said) == (is_trusted, not is_trusted)


@either_client
def test_a_trusted_certificate_for_another_host_is_refused(call, start, tmp_path, monkeypatch):
    shown = certificate(tmp_path, "shown", "DNS:elsewhere.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(shown.file))
    assert "mismatch" in call((server := start(shown)).url)
    assert not server.heard


@either_client
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_this_machines_own_servers_are_never_called_through_a_proxy(call, scheme, start, monkeypatch):
    server, proxy = start(), start()
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url.replace("http", scheme))
    call(server.url)
    assert (len(server.heard), proxy.heard) == (1, [])


@either_client
def test_another_host_is_called_through_the_proxy(call, start, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", (proxy := start()).url.replace("//", "//bob:p%40ss@"))
    call("http://far.test:81")
    ((target, headers, _),) = proxy.heard
    assert target.startswith("http://far.test:81/")
    assert (headers["Host"], headers["Proxy-Authorization"]) == ("far.test:81", "Basic Ym9iOnBAc3M=")


@either_client
def test_a_proxy_sees_nothing_of_a_call_over_tls(call, start, tmp_path, monkeypatch):
    shown = certificate(tmp_path, "shown", "DNS:far.test")
    server, proxy = start(shown), start()
    proxy.tunnel = server.server_address
    monkeypatch.setenv("SSL_CERT_FILE", str(shown.file))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//bob:p%40ss@"))
    call("https://far.test")
    ((target, outer, _),), ((_, inner, _),) = proxy.heard, server.heard
    assert (target, "Authorization" in outer, "Proxy-Authorization" in outer) == ("far.test:443", False, True)
    assert ("Authorization" in inner, "Proxy-Authorization" in inner) == (True, False)


@either_client
def test_a_socks_proxy_is_refused_by_name(call, start, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", start().url.replace("http://", "socks5://bob:hunter2@"))
    said = call("http://far.test")
    assert "ALL_PROXY: only an http:// proxy can be used" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("listed", ["far.test", ".test", "a.test, far.test:81", "*"])
def test_no_proxy_is_honoured(listed, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "127.0.0.1:3128")
    assert proxy_for("http", "far.test", 81).port == 3128
    monkeypatch.setenv("NO_PROXY", listed)
    assert proxy_for("http", "far.test", 81) is None


def test_a_redirect_is_not_followed_but_named(start):
    with pytest.raises(ServerError, match=r"redirects to 'https://treadle\.test'; give that as --server"):
        api(start().url).get("moved/")


def test_calls_in_quick_succession_share_a_connection(start):
    client = api((server := start()).url)
    assert [client.get("a/"), b"".join(client.download("b/")), client.get("c/")] == [{}, b"{}", {}]
    assert len({address for *_, address in server.heard}) == 1


def test_a_download_that_is_cut_short_does_not_pass_for_whole(start):
    with pytest.raises(Unreachable, match="without sending complete"):
        list(api(start().url).download("cut/"))


def test_a_client_still_works_while_its_process_exits(start):
    """The agent's threads go on calling then, and would log a traceback."""
    program = (
        "import atexit, sys; atexit.register(lambda: print(client.server.get('nodes/')));"
        "from treadle import Client; client = Client(sys.argv[1], 'abc123')"
    )
    done = subprocess.run([sys.executable, "-c", program, start().url], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{}\n", "")
