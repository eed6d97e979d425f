// @ts-check
// An HTTP server on one event loop, whose options say what each request does.
"use strict";

const { execFileSync } = require("node:child_process");
const { openSync } = require("node:fs");
const http = require("node:http");
const { monitorEventLoopDelay } = require("node:perf_hooks");
const { parseArgs } = require("node:util");

const { values: options } = parseArgs({
  options: {
    port: { type: "string" },
    backlog: { type: "string", default: "511" },
    // Milliseconds that a request computes, blocks the loop, waits for a child, or waits on a timer.
    compute: { type: "string", default: "0" },
    block: { type: "string", default: "0" },
    child: { type: "string", default: "0" },
    delay: { type: "string", default: "0" },
    // A file that a request opens and never closes.
    leak: { type: "string" },
    "crash-after": { type: "string", default: "Infinity" },
  },
});

/** @param {number} milliseconds of CPU time */
function compute(milliseconds) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < milliseconds * 1000) {
    JSON.parse(JSON.stringify(Array.from({ length: 1000 }, Math.random)));
  }
}

/** @param {number} milliseconds */
function block(milliseconds) {
  if (milliseconds > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** @param {number} milliseconds */
function awaitChild(milliseconds) {
  if (milliseconds > 0) execFileSync("sleep", [String(milliseconds / 1000)]);
}

const lag = monitorEventLoopDelay();

/** As prom-client does, a scrape resets the statistics. Only a scraped server takes the samples. */
function lagMetric() {
  const text = `nodejs_eventloop_lag_mean_seconds ${lag.mean / 1e9}\n`;
  lag.reset();
  lag.enable();
  return text;
}

let served = 0;

/** @type {http.RequestListener} */
function answer(request, response) {
  if (request.url === "/metrics") {
    response.end(lagMetric());
    return;
  }
  if (++served > Number(options["crash-after"])) throw new Error("unhandled request");
  if (options.leak) openSync(options.leak, "r");
  compute(Number(options.compute));
  block(Number(options.block));
  awaitChild(Number(options.child));
  const delay = Number(options.delay);
  if (delay > 0) setTimeout(() => response.end("ok\n"), delay);
  else response.end("ok\n");
}

http
  .createServer({ keepAliveTimeout: 60_000 }, answer)
  .listen({ host: "127.0.0.1", port: Number(options.port), backlog: Number(options.backlog) });
