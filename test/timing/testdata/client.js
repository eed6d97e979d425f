// A client for scriptClient, which describes its arguments and output.
"use strict";
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");

const [url, certificate, version, connections, ...lanes] = process.argv.slice(2);
const transport = version ? https : http;
const options = {
  keepAlive: connections === "kept",
  ca: fs.readFileSync(certificate),
  maxVersion: /** @type {import("node:tls").SecureVersion} */ (`TLSv${version}`),
};

/**
 * @param {http.Agent} agent
 * @param {string} delay
 */
async function ask(agent, delay) {
  const began = performance.now();
  const request = transport.get(`${url}/${delay}`, { agent });
  const answered = once(request, "response");
  let start = performance.now();
  request.on("socket", (socket) => {
    if (!request.reusedSocket) socket.once(version ? "secureConnect" : "connect", () => (start = performance.now()));
  });
  const [response] = await answered;
  const figures = `${(start - began) / 1000} ${(performance.now() - began) / 1000}`;
  await once(response.resume(), "end");
  await new Promise(setImmediate); // lets the agent take the connection back
  return figures;
}

/** @param {string} lane */
async function run(lane) {
  const agent = new transport.Agent(options);
  const lines = [];
  for (const delay of lane.split(",")) lines.push(await ask(agent, delay));
  agent.destroy();
  return lines.join("\n");
}

async function main() {
  await run("0"); // under emulation, a first handshake takes seconds
  console.log("ready");
  await once(process.stdin.resume(), "end");
  console.log((await Promise.all(lanes.map(run))).join("\n"));
}

main();
