// Questions to OneMind. Each starts `onemind hook`.

import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";

export const PATIENCE_MS = 10_000;

export const read = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));
export const reasonOf = (error) => String(error.stderr || error.message).trim().slice(-600);

// Half an emoji would make the whole question invalid.
const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
const question = (ask, details) => JSON.stringify({ version: 1, ask, ...details }, wellFormed);

export async function ask(what, details, timeout = PATIENCE_MS) {
  const [program, ...words] = read("onemind.json").command;
  const running = promisify(execFile)(program, words, { timeout, maxBuffer: 2 ** 24, windowsHide: true });
  running.child.stdin.on("error", () => {}).end(question(what, details)); // the exit status says what went wrong
  return JSON.parse((await running).stdout);
}

// Undefined if OneMind gives no answer.
export function askQuietly(what, details, logger) {
  return ask(what, details).catch((error) => void logger.warn(`onemind: ${reasonOf(error)}`));
}

export function askBlocking(what, details) {
  const [program, ...words] = read("onemind.json").command;
  const input = question(what, details);
  return JSON.parse(execFileSync(program, words, { input, timeout: PATIENCE_MS, stdio: "pipe", windowsHide: true }));
}

// OpenClaw may load a plugin more than once, and run its hooks and its tools in different copies.
export const sharedMap = (name) => (globalThis[Symbol.for(`onemind.map.${name}`)] ??= new Map());
