// OneMind's plugin for OpenClaw. `onemind up` puts it here, and replaces any changes.

import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import { promisify } from "node:util";

const PATIENCE_MS = 10_000;
const CALL_PATIENCE_MS = 120_000;
const TOOLS_LAST_MS = 300_000;
const PROMPT_FILES = ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md"];

const read = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));
const question = (ask, details) => JSON.stringify({ version: 1, ask, ...details });
const reasonOf = (error) => String(error.stderr || error.message).trim().slice(-600);

// OpenClaw may load a plugin more than once, and run its hook and its tools in different copies.
const { chats, briefings, offers, sessions } = (globalThis[Symbol.for("onemind")] ??= {
  chats: new Map(), // by session: where its present turn is spoken. An unknown one counts as somebody else's.
  briefings: new Map(), // by session and chat, because one session may serve several people's direct messages
  offers: new Map(), // by workspace
  sessions: new Map(), // by session: its workspace, its last prompt, and the questions about files that are under way
});

async function ask(what, details, timeout = PATIENCE_MS) {
  const [program, ...words] = read("onemind.json").command;
  const running = promisify(execFile)(program, words, { timeout, maxBuffer: 2 ** 24, windowsHide: true });
  running.child.stdin.on("error", () => {}).end(question(what, details)); // the exit status says what went wrong
  return JSON.parse((await running).stdout);
}

// OpenClaw does not await a tool factory, so this blocks, and its answer is kept for a while.
function offeredIn(workspace, logger) {
  if (!(offers.get(workspace)?.until > Date.now())) {
    let tools = [];
    try {
      const [program, ...words] = read("onemind.json").command;
      const input = question("tools", { workspace });
      tools = JSON.parse(execFileSync(program, words, { input, timeout: PATIENCE_MS, stdio: "pipe", windowsHide: true }));
    } catch (error) {
      logger.warn(`onemind: ${reasonOf(error)}`);
    }
    offers.set(workspace, { tools, until: Date.now() + TOOLS_LAST_MS });
  }
  return offers.get(workspace).tools;
}

function toolFor({ workspaceDir: workspace, sessionKey }, description) {
  async function execute(_id, args) {
    const details = { workspace, ...chats.get(sessionKey), tool: description.name, arguments: args ?? {} };
    const text = await ask("call", details, CALL_PATIENCE_MS).catch((error) => JSON.stringify({ error: reasonOf(error) }));
    return { content: [{ type: "text", text }], details: {} };
  }
  return { ...description, label: description.name, execute };
}

async function brief({ workspaceDir: workspace, sessionKey, sessionId, trigger = "user", channel, chatId }) {
  sessionOf({ sessionKey, workspaceDir: workspace });
  chats.delete(sessionKey);
  // Heartbeats, scheduled jobs and subagents would use up the unread events unseen.
  if (!workspace || !sessionKey || trigger !== "user" || sessionKey.includes(":subagent:")) return undefined;
  const chat = { channel: channel || "local", chat: chatId ?? "" };
  chats.set(sessionKey, chat);

  const key = JSON.stringify([sessionKey, chat]);
  const first = !briefings.has(key) || briefings.get(key).sessionId !== sessionId;
  const text = await ask("brief", { workspace, ...chat, first });
  if (first) briefings.set(key, { sessionId, text });
  return { appendSystemContext: briefings.get(key).text, prependContext: first ? undefined : text };
}

// A tool's hooks are not told the workspace.
function sessionOf({ sessionKey, workspaceDir }) {
  if (workspaceDir && sessions.get(sessionKey)?.workspace !== workspaceDir) {
    sessions.set(sessionKey, { workspace: workspaceDir, asked: Promise.resolve() });
  }
  return sessions.get(sessionKey);
}

// In turn, because OpenClaw does not wait for a hook that only observes. The answer is empty if OneMind gives none.
function askAboutFiles(what, context, details, logger) {
  const session = sessionOf(context);
  const about = { workspace: session.workspace, session: context.sessionId ?? context.sessionKey, ...details };
  session.asked = session.asked.then(() => ask(what, about)).catch((error) => void logger.warn(`onemind: ${reasonOf(error)}`));
  return session.asked;
}

// Undefined unless the call is about a file that may be shared.
function fileCall({ toolName, params, toolCallId: call = "" }, context) {
  const directory = sessionOf(context)?.workspace;
  if (!directory || !params) return undefined;
  if (toolName === "apply_patch") return { call, directory, patch: String(params.input ?? "") };
  const path = resolve(directory, String(params.path ?? params.file_path ?? "").replace(/^~(?=[\\/])/, homedir()));
  if (!path.startsWith(resolve(directory) + sep)) return undefined;
  if (toolName === "read") return { paths: [path] };
  if (toolName === "write") return { call, changes: [{ path, text: String(params.content ?? "") }] };
  if (toolName !== "edit") return undefined;
  const given = Array.isArray(params.edits) ? params.edits : [params];
  const edits = given.map((edit) => ({ old: String(edit?.oldText ?? ""), new: String(edit?.newText ?? "") }));
  return { call, changes: [{ path, edits }] };
}

function watchFiles(api) {
  api.on("llm_input", ({ systemPrompt: prompt }, context) => {
    const session = sessionOf(context);
    if (!session || !prompt || session.prompt === context.sessionId + prompt) return undefined;
    session.prompt = context.sessionId + prompt;
    const paths = PROMPT_FILES.map((name) => resolve(session.workspace, name));
    return askAboutFiles("read", context, { paths, prompt }, api.logger);
  });
  api.on("before_tool_call", async (event, context) => {
    const details = event.toolName !== "read" && fileCall(event, context);
    if (!details) return undefined;
    // OpenClaw blocks a call whose hook takes too long.
    const tooLate = new Promise((done) => setTimeout(done, PATIENCE_MS).unref());
    const objection = await Promise.race([askAboutFiles("guard", context, details, api.logger), tooLate]);
    return objection ? { block: true, blockReason: objection } : undefined;
  });
  api.on("after_tool_call", (event, context) => {
    const details = fileCall(event, context);
    if (!details) return undefined;
    if (event.toolName !== "read") return event.error && askAboutFiles("failed", context, details, api.logger);
    const shown = (event.result?.content ?? []).map((part) => part.text ?? "").join("\n");
    return askAboutFiles("read", context, { ...details, shown }, api.logger);
  });
}

export default {
  id: "onemind",
  name: "OneMind",
  register(api) {
    const names = read("openclaw.plugin.json").contracts.tools;
    const toolsFor = (context) =>
      (context.workspaceDir ? offeredIn(context.workspaceDir, api.logger) : [])
        .filter((description) => names.includes(description.name))
        .map((description) => toolFor(context, description));
    api.registerTool(toolsFor, { names });
    watchFiles(api);
    api.on("before_prompt_build", (_event, context) =>
      brief(context).catch((error) => void api.logger.warn(`onemind: ${reasonOf(error)}`)),
    );
  },
};
