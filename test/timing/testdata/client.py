"""A client for scriptClient, which describes its arguments and output."""
import http.client
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor

url, certificate, version, connections, *lanes = sys.argv[1:]
address = url.partition("//")[2]
if version:
    context = ssl.create_default_context(cafile=certificate)
    context.maximum_version = ssl.TLSVersion["TLSv" + version.replace(".", "_")]


def run(lane):
    conn = http.client.HTTPSConnection(address, context=context) if version else http.client.HTTPConnection(address)
    times = []
    for delay in lane.split(","):
        began = time.monotonic()
        if conn.sock is None:
            conn.connect()
        start = time.monotonic()
        conn.request("GET", "/" + delay)
        response = conn.getresponse()
        times += [start - began, time.monotonic() - began]
        response.read()
        if connections != "kept":
            conn.close()
    conn.close()
    return times


print("ready", flush=True)
sys.stdin.read()
for times in ThreadPoolExecutor(len(lanes)).map(run, lanes):
    print(*times, sep="\n")
