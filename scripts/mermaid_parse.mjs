// Reads a JSON list of diagrams, and prints Mermaid's error for each, or null.
// Run it in a folder where "npm install mermaid jsdom" was run.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { JSDOM } = createRequire(`${process.cwd()}/`)("jsdom");
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
globalThis.Option = window.Option;
const { default: mermaid } = await import(pathToFileURL("node_modules/mermaid/dist/mermaid.core.mjs"));

console.log = console.warn = console.error = () => {};
const errors = [];
for (const text of JSON.parse(readFileSync(0, "utf8"))) {
  errors.push(await mermaid.parse(text).then(() => null, (error) => String(error.message)));
}
process.stdout.write(JSON.stringify(errors));
