"""A server of a given shape, for exporters to watch: fixture.py SHAPE COUNT."""

import ctypes
import itertools
import os
import resource
import signal
import socket
import struct
import sys
import threading
import time

SHAPE, COUNT = sys.argv[1], int(sys.argv[2])
# More than 10,000 wake-ups a second would fill a small machine.
WAKE_SECONDS = max(0.2, COUNT / 10_000)
CONNECTIONS_A_HOLDER = 12_500
PR_SET_NAME = 15


def listen():
    return socket.create_server(("127.0.0.1", 0), backlog=4096)


def fork(work, *args):
    if os.fork() == 0:
        try:
            work(*args)
        finally:
            os._exit(0)


def in_accept(listener):
    while True:
        try:
            listener.accept()
        except BlockingIOError:
            pass


def in_sleep(_):
    while True:
        time.sleep(WAKE_SECONDS)


def in_read(_):
    silent, _far_end = socket.socketpair()
    silent.settimeout(WAKE_SECONDS)
    while True:
        try:
            silent.recv(1)
        except TimeoutError:
            pass


def in_futex(_):
    never = threading.Event()
    while True:
        never.wait(WAKE_SECONDS)


def waiters(count):
    """Yields what to run for a mix of waits, each of which keeps waking."""
    listener = listen()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, int(WAKE_SECONDS * 1e6)))
    for wait in itertools.islice(itertools.cycle([in_accept, in_sleep, in_read, in_futex]), count):
        yield wait, listener


def workers(count):
    # Workers that woke already would starve the forking of the rest.
    gate, opener = os.pipe()

    def work(wait, listener):
        os.read(gate, 1)
        wait(listener)

    for wait, listener in waiters(count):
        fork(work, wait, listener)
    os.write(opener, bytes(count))
    return listener


def threads(count):
    threading.stack_size(256 << 10)
    for wait, listener in waiters(count):
        threading.Thread(target=wait, args=[listener]).start()


def hold(count, connect, talk):
    """On SIGUSR1, each connection takes one turn."""
    held = [connect() for _ in range(count)]
    signal.sigwait([signal.SIGUSR1])
    talk(held)
    signal.pause()


def ask(connections):
    for connection in connections:
        connection.send(b"ping")
        connection.recv(4)


def answer(accepted):
    for connection, _ in accepted:
        connection.send(connection.recv(4))


def sockets(count):
    """Holds both ends of count / 2 connections."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    listeners = []
    for first in range(0, count // 2, CONNECTIONS_A_HOLDER):
        share = min(CONNECTIONS_A_HOLDER, count // 2 - first)
        listeners.append(listener := listen())
        fork(hold, share, listener.accept, answer)
        fork(hold, share, lambda: socket.create_connection(listener.getsockname()), ask)
    return listeners


def connection_churn(count):
    """Replaces each of count connections once a second."""

    def churn(listener):
        pairs = [None] * count
        while True:
            began = time.monotonic()
            for i in range(count):
                near = socket.create_connection(listener.getsockname())
                pairs[i] = listener.accept()[0], near
            time.sleep(max(0, began + 1 - time.monotonic()))

    listener = listen()
    fork(churn, listener)
    return listener


def process_churn(count):
    """Starts count processes a second, each of which lives for one."""

    def churn():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            began = time.monotonic()
            for _ in range(count):
                os.posix_spawnp("sleep", ["sleep", "1"], os.environ)
            time.sleep(max(0, began + 1 - time.monotonic()))

    listener = listen()
    fork(churn)
    return listener


def services(count):
    """Starts count services of one process, and 25 bystanders for each."""
    for _ in range(count):
        fork(lambda: in_sleep(listen()))
        for _ in range(25):
            os.posix_spawnp("sleep", ["sleep", "infinity"], os.environ)


def main():
    ctypes.CDLL(None).prctl(PR_SET_NAME, b"fixture")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    shapes = [workers, threads, sockets, connection_churn, process_churn, services]
    _kept_open = {f.__name__: f for f in shapes}[SHAPE](COUNT)
    print("ready", flush=True)
    signal.pause()


main()
