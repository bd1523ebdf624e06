// Runs harness.c as WebAssembly. Its one import reads, writes or exits.
const fs = require("node:fs");

const calls = [fs.readSync, fs.writeSync, process.exit];
const host = {
  system_call: (call, file, start, bytes) =>
    calls[call](file, new Uint8Array(harness.memory.buffer, start >>> 0, bytes)),
};
const compiled = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const harness = new WebAssembly.Instance(compiled, { host }).exports;
harness._start();
