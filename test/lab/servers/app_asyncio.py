"""An asyncio HTTP server. It reads each request at once, and then queues its blocking work for an executor."""

import argparse
import asyncio
import concurrent.futures
import contextlib
import time
import urllib.request


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--port", type=int, required=True)
    add("--threads", type=int, default=4, help="size of the executor")
    add("--sleep", type=float, default=0, help="seconds that a request sleeps in the executor")
    add("--peer", help="URL that a request fetches in the executor")
    add("--delay", type=float, default=0, help="seconds that a request waits on a timer, holding no thread")
    return parser.parse_args()


async def main() -> None:
    options = parse_options()
    executor = concurrent.futures.ThreadPoolExecutor(options.threads)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def block() -> None:
        if options.peer:
            with opener.open(options.peer) as response:
                response.read()
        time.sleep(options.sleep)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                if options.peer or options.sleep:
                    await asyncio.get_running_loop().run_in_executor(executor, block)
                await asyncio.sleep(options.delay)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    server = await asyncio.start_server(serve, "127.0.0.1", options.port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
