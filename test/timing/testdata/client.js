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
  console.log((start - began) / 1000, (performance.now() - began) / 1000);
  await once(response.resume(), "end");
  await new Promise(setImmediate); // lets the agent take the connection back
}

/** @param {string} lane */
async function run(lane) {
  const agent = new transport.Agent(options);
  for (const delay of lane.split(",")) await ask(agent, delay);
  agent.destroy();
}

console.log("ready");
process.stdin.resume().on("end", () => Promise.all(lanes.map(run)));
