"""An HTTP server, threaded or prefork, whose options say what each request does."""

import argparse
import contextlib
import http.server
import mmap
import os
import random
import socket
import struct
import threading
import time

PAGE = mmap.PAGESIZE
MONGO_OP_MSG = 2013


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--port", type=int, required=True)
    add("--workers", type=int, default=0, help="prefork processes; 0 starts a thread for each connection")
    add("--threads", type=int, default=1, help="threads of each prefork process")
    add("--backlog", type=int, default=512)
    add("--defer-accept", action="store_true")
    add("--compute", type=float, default=0, help="seconds of CPU, holding the interpreter lock")
    add("--sleep", type=float, default=0, help="seconds")
    add("--peer", type=int, help="port of an HTTP service to call")
    add("--lock", action="store_true", help="do all of a request's work under one lock")
    add("--leak", action="store_true", help="never close the connection to the peer")
    add("--mongodb", type=int, help="port of a MongoDB to query, on a connection for each thread")
    add("--mapped", help="file of which to touch random pages")
    add("--direct", help="file of which to read a block, past the page cache")
    return parser.parse_args()


def compute(seconds: float) -> None:
    finish = time.thread_time() + seconds
    while time.thread_time() < finish:
        sum(i * i for i in range(2000))


def query_mongodb(connection: socket.socket) -> None:
    fields = b"\x02find\0" + struct.pack("<i", 6) + b"items\0" + b"\x02$db\0" + struct.pack("<i", 6) + b"admin\0"
    document = struct.pack("<i", len(fields) + 5) + fields + b"\0"
    connection.sendall(struct.pack("<iiiiIB", 21 + len(document), 1, 0, MONGO_OP_MSG, 0, 0) + document)
    if not connection.recv(PAGE):
        raise ConnectionError("MongoDB closed the connection")


class Work:
    """What a request does."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.leaked: list[socket.socket] = []
        self.local = threading.local()
        if options.mapped:
            self.mapped = mmap.mmap(os.open(options.mapped, os.O_RDONLY), 0, prot=mmap.PROT_READ)
            self.mapped.madvise(mmap.MADV_RANDOM)
        if options.direct:
            self.direct = os.open(options.direct, os.O_RDONLY | os.O_DIRECT)

    def run(self) -> None:
        options = self.options
        compute(options.compute)
        if options.peer:
            self.call_peer()
        if options.mongodb:
            self.call_mongodb()
        if options.mapped:
            sum(self.mapped[random.randrange(len(self.mapped))] for _ in range(200))
        if options.direct:
            # O_DIRECT needs an aligned buffer, which a mapping is.
            with mmap.mmap(-1, PAGE) as block:
                os.preadv(self.direct, [block], 0)
        if options.sleep:
            time.sleep(options.sleep)

    def call_peer(self) -> None:
        peer = socket.create_connection(("127.0.0.1", self.options.peer))
        peer.sendall(b"GET / HTTP/1.0\r\n\r\n")
        while peer.recv(PAGE):
            pass
        if self.options.leak:
            self.leaked.append(peer)
        else:
            peer.close()

    def call_mongodb(self) -> None:
        connection = vars(self.local).pop("mongodb", None)
        connection = connection or socket.create_connection(("127.0.0.1", self.options.mongodb))
        query_mongodb(connection)
        self.local.mongodb = connection


def serve_in_turn(server: http.server.HTTPServer) -> None:
    while True:
        connection, client = server.get_request()
        try:
            server.process_request(connection, client)
        except OSError:
            server.shutdown_request(connection)


def main() -> None:
    options = parse_options()
    work = Work(options)
    lock = threading.Lock() if options.lock else contextlib.nullcontext()

    class Handler(http.server.BaseHTTPRequestHandler):
        # A prefork worker closes after each answer, or one client would own it.
        protocol_version = "HTTP/1.0" if options.workers else "HTTP/1.1"

        def do_GET(self) -> None:
            status = 200
            try:
                with lock:
                    work.run()
            except OSError:
                status = 503
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response_only(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    class Server(http.server.HTTPServer if options.workers else http.server.ThreadingHTTPServer):
        request_queue_size = options.backlog

    server = Server(("127.0.0.1", options.port), Handler)
    if options.defer_accept:
        server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 5)
    for _ in range(options.workers):
        if os.fork() == 0:
            for _ in range(options.threads - 1):
                threading.Thread(target=serve_in_turn, args=(server,)).start()
            serve_in_turn(server)
    if options.workers:
        os.wait()
    else:
        server.serve_forever()


if __name__ == "__main__":
    main()
