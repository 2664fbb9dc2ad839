// Keeps the shared files from chats that are not the user's, and tells OneMind which version a save was made from.

import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { PATIENCE_MS, ask, askQuietly, sharedMap } from "./ask.js";
import { NO_ANSWER, chatInKey, turnOf } from "./chats.js";

const PROMPT_FILES = ["AGENTS.md", "SOUL.md", "USER.md", "MEMORY.md"];
const PERSONA = ["AGENTS.md", "SOUL.md"];
// They reach the user's notes and other chats, or would run later as the user's own job.
const PRIVATE_TOOLS = /^(memory_(search|get)|sessions_(history|list|search|send|spawn)|conversations_\w+|cron|automations)$/;
const CODE_TOOLS = ["exec", "bash", "process", "terminal", "nodes", "computer", "tool_search_code"];
// They send a file to the chat, or show it to a model.
const MEDIA_TOOLS = /^(message|pdf|image|view_image|\w+_generate)$/;
const MEDIA_PARAMETERS = /media|path|file|pdf|image|attachment/i;

const sessions = sharedMap("sessions"); // by session: its workspace, its last prompt, and the questions under way

// This hook is told only the session, so the one that all direct chats share counts as any of them.
export async function hideMemory({ context }, api) {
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
export function sessionOf({ sessionKey, workspaceDir }) {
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
  session.asked = session.asked.then(() => askQuietly(what, about, logger));
  return session.asked;
}

const located = (directory, path) => resolve(directory, String(path).replace(/^~(?=$|[\\/])/, homedir()));

function mediaIn(value, key = "") {
  if (Array.isArray(value)) return value.flatMap((each) => mediaIn(each, key));
  if (value && typeof value === "object") return Object.entries(value).flatMap(([name, each]) => mediaIn(each, name));
  const path = typeof value === "string" && MEDIA_PARAMETERS.test(key) ? value.replace(/^file:\/\//, "") : "";
  return path && !/^\w{2,}:/.test(path) ? [path] : [];
}

// Undefined unless the call is about a file that may be shared. Where others may be listening, any file may be.
function fileCall({ toolName, params, toolCallId: call = "" }, context, limited = false) {
  const directory = sessionOf(context)?.workspace;
  if (!directory || !params) return undefined;
  if (toolName === "apply_patch") return { call, directory, patch: String(params.input ?? "") };
  const path = located(directory, params.path ?? params.file_path ?? "");
  if (limited && CODE_TOOLS.includes(toolName)) {
    return { command: String(params.command ?? params.code ?? ""), directory: located(directory, params.workdir ?? "") };
  }
  if (limited && MEDIA_TOOLS.test(toolName)) {
    const paths = mediaIn(params).map((each) => located(directory, each));
    return paths.length ? { paths } : undefined;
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

export function watchFiles(api) {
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
