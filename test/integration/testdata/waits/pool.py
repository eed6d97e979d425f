"""Gives a pool of four a task for each byte that a client sends: r reads from the peer, c computes."""

import queue
import socket
import sys
import threading

orders = queue.Queue()


def work():
    while orders.get() == ord("r"):
        with socket.create_connection(("127.0.0.1", int(sys.argv[2])), timeout=600) as peer:
            peer.recv(1)
    while True:
        pass


for _ in range(4):
    threading.Thread(target=work).start()
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with server.accept()[0] as client:
        for order in client.recv(64):
            orders.put(order)
