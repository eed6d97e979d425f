// Blocks its event loop as a client orders: w in Atomics.wait, c on a child.
const { execFileSync } = require("node:child_process");

require("node:net")
  .createServer((client) =>
    client.on("data", (order) => {
      if (String(order) === "w") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600_000);
      else execFileSync("sleep", ["600"]);
    }),
  )
  .listen(Number(process.argv[2]), "127.0.0.1");
