// Runs Perfetto's trace processor, as its web page builds it, under Node.js.
//
//     node perfetto.js FOLDER <requests >replies
//
// FOLDER has engine_bundle.js and its WebAssembly. Both streams are in Perfetto's RPC protocol.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];

// The little that the bundle needs of a web worker.
globalThis.self = globalThis;
globalThis.WorkerGlobalScope = class {};
globalThis.location = { href: "engine_bundle.js" };
globalThis.XMLHttpRequest = class {
  open(method, url) {
    this.response = fs.readFileSync(path.join(folder, path.basename(url)));
  }
  send() {}
};
// It refuses to start if it can tell that this is Node.js.
const { stdout } = process;
globalThis.process = undefined;
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const port = { postMessage: (reply) => stdout.write(reply) };
self.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
