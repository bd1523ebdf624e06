// Prints a digit for each row of a CSV file: node classify.mjs digits.wasm test_images.csv
import { readFileSync } from "node:fs";

const [module, images] = process.argv.slice(2);
const { instance } = await WebAssembly.instantiate(readFileSync(module));
const { memory, classify } = instance.exports;

// A fresh page of the module's memory holds the input.
const address = memory.grow(1) * 65536;
const pixels = new Int32Array(memory.buffer, address, 64);
for (const row of readFileSync(images, "utf8").trim().split("\n")) {
  pixels.set(row.split(",").map(Number));
  console.log(classify(address));
}
