"""Answers GET /N after N milliseconds."""
import time


def application(environ, start_response):
    time.sleep(int(environ["PATH_INFO"][1:]) / 1000)
    start_response("200 OK", [("Content-Length", "5")])
    return [b"done\n"]
