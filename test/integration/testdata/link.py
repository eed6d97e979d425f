"""One HTTP service of a chain. It burns CPU, sleeps and calls others, and notes how long each took."""

import argparse
import http.client
import http.server
import itertools
import socketserver
import threading
import time

parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int)
parser.add_argument("--truth")
parser.add_argument("--burn", type=float, default=0)
parser.add_argument("--sleep", type=float, default=0)
parser.add_argument("--call", type=int, action="append", default=[])
parser.add_argument("--serial", action="store_true", help="serve one connection at a time")
parser.add_argument("--answers", type=float, default="inf", help="hang after so many")
options = parser.parse_args()
served = itertools.count()
peers = {port: http.client.HTTPConnection("127.0.0.1", port) for port in options.call}


def run_queue_seconds():
    with open("/proc/thread-self/schedstat") as stats:
        return int(stats.read().split()[1]) / 1e9


def clocks():
    return time.monotonic(), time.thread_time(), run_queue_seconds()


def since(then):
    return [now - before for now, before in zip(clocks(), then)]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.0" if options.serial else "HTTP/1.1"

    def do_GET(self):
        if next(served) >= options.answers:
            threading.Event().wait()
        began = clocks()
        while time.thread_time() - began[1] < options.burn:
            pass
        time.sleep(options.sleep)
        calling = clocks()
        for port in options.call:
            peers[port].request("GET", "/")
            peers[port].getresponse().read()
        wall, cpu, queued = since(calling)
        with open(options.truth, "a") as truth:
            print(*since(began), wall - cpu - queued, file=truth)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        if options.serial:
            self.send_header("Connection", "close")
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(socketserver.TCPServer if options.serial else socketserver.ThreadingTCPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """A load hangs up on its last requests."""


Server(("127.0.0.1", options.port), Handler).serve_forever()
