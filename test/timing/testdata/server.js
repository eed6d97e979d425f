// Usage: node server.js CERTIFICATE KEY URL...
// Answers GET /N after N milliseconds.
"use strict";
const fs = require("node:fs");
const http = require("node:http");
const https = require("node:https");

/** @type {http.RequestListener} */
const answer = (request, response) => {
  setTimeout(() => response.end("done\n"), Number(request.url?.slice(1)));
};

const [certificate, key, ...urls] = process.argv.slice(2);
const identity = { cert: fs.readFileSync(certificate), key: fs.readFileSync(key) };
for (const url of urls.map((text) => new URL(text))) {
  const server = url.protocol === "https:" ? https.createServer(identity, answer) : http.createServer(answer);
  server.listen(Number(url.port), url.hostname.replace(/[[\]]/g, ""));
}
