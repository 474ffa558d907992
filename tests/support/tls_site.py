"""A page of links over TLS on loopback, for the packaging tests."""

import functools
import hashlib
import http.server
import ssl
from pathlib import Path

from shipping import make_wheel, run


def make_certificate(name):
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1,DNS:wheels.test"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    run("openssl", "req", "-x509", *key, *subject, "-out", f"{name}.pem")
    return Path(f"{name}.pem")


class Site:
    """It holds one wheel."""

    def __init__(self, folder):
        self.wheel = make_wheel(folder)
        digest = hashlib.sha256(self.wheel.read_bytes()).hexdigest()
        (folder / "index.html").write_text(f'<a href="{self.wheel.name}#sha256={digest}">{self.wheel.name}</a>')
        self.certificate = make_certificate("site")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("site.pem", "site.key")
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True)

    def download(self, host="127.0.0.1"):
        """The arguments that fetch the wheel into got/."""
        python = "3." + self.wheel.name.split("-")[2].removeprefix("cp3")
        machine = ["--python-version", python, "--torch", "2.6.0+cu124"]
        source = ["--no-publishers", "--find-links", f"https://{host}:{self.server.server_port}/", "--retries", "0"]
        return ["download", "-d", "got", *machine, *source]

    def was_fetched_into(self, folder):
        return (folder / "got" / self.wheel.name).read_bytes() == self.wheel.read_bytes()
