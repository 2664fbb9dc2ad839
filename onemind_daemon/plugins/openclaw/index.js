// OneMind's plugin for OpenClaw. `onemind up` puts it here, and replaces any changes.

import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { promisify } from "node:util";

const PATIENCE_MS = 10_000;
const CALL_PATIENCE_MS = 120_000;
const TOOLS_LAST_MS = 300_000;
const PROMPT_FILES = ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md"];
const PERSONA = ["AGENTS.md", "SOUL.md"];
const LOCAL = ["local", "webchat"];
// They reach the user's notes and other chats, or would run later as the user's own job.
const PRIVATE_TOOLS = /^(memory_(search|get)|sessions_(history|list|search|send|spawn)|conversations_\w+|cron|automations)$/;
const NO_ANSWER =
  "OneMind cannot tell who is in this chat, so the user's files are closed to it. They can run `onemind doctor`.";
const UNKNOWN = { chat: { channel: "unknown" }, briefing: "", limited: true, closed: NO_ANSWER };

const read = (name) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));
const question = (ask, details) => JSON.stringify({ version: 1, ask, ...details });
const reasonOf = (error) => String(error.stderr || error.message).trim().slice(-600);

// OpenClaw may load a plugin more than once, and run its hook and its tools in different copies.
const { turns, briefings, offers, sessions } = (globalThis[Symbol.for("onemind.turns")] ??= {
  turns: new Map(), // by session: where its present turn is spoken, and what is closed there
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

const turnOf = (sessionKey) => turns.get(sessionKey) ?? UNKNOWN;

function toolFor({ workspaceDir: workspace, sessionKey }, description) {
  async function execute(_id, args) {
    const details = { workspace, ...turnOf(sessionKey).chat, tool: description.name, arguments: args ?? {} };
    const text = await ask("call", details, CALL_PATIENCE_MS).catch((error) => JSON.stringify({ error: reasonOf(error) }));
    return { content: [{ type: "text", text }], details: {} };
  }
  const name = description.name === "memory_search" ? "shared_memory_search" : description.name; // OpenClaw has one
  return { ...description, name, label: name, execute };
}

// A key is agent:main:telegram:group:-100, agent:main:telegram:direct:42, or agent:main:main for all direct chats.
function chatInKey(sessionKey, config) {
  const [, channel, kind, chat] = /^agent:[^:]+:([^:]+):(?:.*?:)??(group|channel|direct|dm):(.+)$/.exec(sessionKey) ?? [];
  if (kind) return { channel, chat, direct: kind === "direct" || kind === "dm" };
  const background = /^agent:[^:]+:(cron|subagent):/.exec(sessionKey);
  if (background) return { channel: background[1] };
  const settings = [config, ...(config?.bindings ?? [])];
  const mayBeGroup = settings.some((each) => each?.session?.groupScope === "main");
  return { channel: "unknown", direct: /^agent:[^:]+:([^:]+(:thread:.*)?|dashboard:.*)$/.test(sessionKey) && !mayBeGroup };
}

function chatOf({ sessionKey, trigger = "user", channel, chatId, senderId, inputProvenance }, config) {
  const inKey = chatInKey(sessionKey, config);
  if (inKey.direct === undefined || (inKey.chat && !inKey.direct)) return inKey; // a job, or a group
  if (trigger === "heartbeat" || trigger === "cron") return { channel: trigger };
  if (inputProvenance?.kind === "inter_session") {
    const sender = turns.get(inputProvenance.sourceSessionKey);
    return { channel: sender && !sender.own ? "unknown" : "subagent" };
  }
  // OpenClaw also runs the model to save or shorten a conversation, which is still that of the last turn.
  if (trigger !== "user") return turns.get(sessionKey)?.chat ?? inKey;
  const direct = inKey.direct || LOCAL.includes(channel || "local") || Boolean(senderId && senderId === chatId);
  return { channel: channel || "local", chat: chatId ?? "", direct };
}

async function brief(event, context, api) {
  const { workspaceDir: workspace, sessionKey, sessionId, trigger = "user" } = context;
  if (!workspace || !sessionKey) return undefined;
  sessionOf(context);
  const chat = chatOf(context, api.config);
  const key = JSON.stringify([sessionKey, chat]);
  const first = !briefings.has(key) || briefings.get(key).sessionId !== sessionId;
  // Heartbeats and subagents would use up the unread events unseen. A scheduled job has a channel of its own.
  const briefed = chat.channel === "cron" || (trigger === "user" && !["subagent", "unknown"].includes(chat.channel));
  const last = turnOf(sessionKey);
  const said = Buffer.from(String(event?.currentUserMessage ?? event?.prompt ?? "")).toString(); // well-formed
  const turn = await ask("turn", { workspace, ...chat, first, briefed, said, session: sessionId ?? "" }).catch((error) => {
    api.logger.warn(`onemind: ${reasonOf(error)}`);
    return undefined;
  });
  turns.set(sessionKey, { ...(turn ?? withoutAnswer(chat, last)), chat });
  if (!turn || !briefed) return undefined;
  if (first || turn.limited !== briefings.get(key).limited) {
    briefings.set(key, { sessionId, limited: turn.limited, text: first ? turn.briefing : "" });
  }
  const news = [first ? "" : turn.briefing, turn.recalled].filter(Boolean).join("\n");
  return { appendSystemContext: briefings.get(key).text, prependContext: news || undefined };
}

// A chat stays as it last was. A new one is closed, unless it is at the machine itself.
function withoutAnswer(chat, last) {
  if (JSON.stringify(last.chat) === JSON.stringify(chat)) return last;
  return LOCAL.includes(chat.channel) ? { own: true, limited: false, closed: "" } : UNKNOWN;
}

// This hook is told only the session, so the one that all direct chats share counts as any of them.
async function hideMemory({ context }, api) {
  const { workspaceDir: workspace, sessionKey, bootstrapFiles: files } = context ?? {};
  if (!workspace || !sessionKey || !files) return;
  const paths = files.map((file) => file.path);
  const chat = chatInKey(sessionKey, api.config);
  const { hidden } = await ask("turn", { workspace, ...chat, paths, briefed: false }).catch(() => ({
    hidden: turnOf(sessionKey).closed ? paths.filter((path) => !PERSONA.includes(basename(path))) : [],
  }));
  context.bootstrapFiles = files.filter((file) => !hidden.includes(file.path));
}

// A tool's hooks are not told the workspace.
function sessionOf({ sessionKey, workspaceDir }) {
  if (workspaceDir && sessions.get(sessionKey)?.workspace !== workspaceDir) {
    sessions.set(sessionKey, { workspace: workspaceDir, asked: Promise.resolve() });
  }
  return sessions.get(sessionKey);
}

// In turn, because OpenClaw does not wait for a hook that only observes. Undefined if OneMind gives no answer.
function askAboutFiles(what, context, details, logger) {
  const session = sessionOf(context);
  const about = { workspace: session.workspace, session: context.sessionId ?? context.sessionKey, ...details };
  Object.assign(about, turnOf(context.sessionKey).chat);
  session.asked = session.asked.then(() => ask(what, about)).catch((error) => void logger.warn(`onemind: ${reasonOf(error)}`));
  return session.asked;
}

// Undefined unless the call is about a file that may be shared. Where others may be listening, any file may be.
function fileCall({ toolName, params, toolCallId: call = "" }, context, limited = false) {
  const directory = sessionOf(context)?.workspace;
  if (!directory || !params) return undefined;
  if (toolName === "apply_patch") return { call, directory, patch: String(params.input ?? "") };
  const path = resolve(directory, String(params.path ?? params.file_path ?? "").replace(/^~(?=[\\/])/, homedir()));
  if (limited && toolName === "exec") {
    return { command: String(params.command ?? ""), directory: resolve(directory, String(params.workdir ?? "")) };
  }
  if (limited && ["grep", "find", "ls"].includes(toolName)) return { paths: [path] };
  if (!limited && !path.startsWith(resolve(directory) + sep)) return undefined;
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
    const { limited, closed } = turnOf(context.sessionKey);
    if (closed && sessionOf(context) && PRIVATE_TOOLS.test(event.toolName)) return { block: true, blockReason: closed };
    const details = fileCall(event, context, limited);
    const what = details?.changes || details?.patch ? "guard" : "open";
    if (!details || (what === "open" && !limited)) return undefined;
    // OpenClaw blocks a call whose hook takes too long.
    const tooLate = new Promise((done) => setTimeout(done, PATIENCE_MS).unref());
    const answer = await Promise.race([askAboutFiles(what, context, details, api.logger), tooLate]);
    const objection = answer ?? (limited && NO_ANSWER);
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
        .map((description) => toolFor(context, description))
        .filter((tool) => names.includes(tool.name));
    api.registerTool(toolsFor, { names });
    watchFiles(api);
    api.on("before_prompt_build", (event, context) => brief(event, context, api));
    api.registerHook?.("agent:bootstrap", (event) => hideMemory(event, api), { name: "onemind-hide-memory" });
  },
};
