// OneMind's plugin for OpenClaw. `onemind up` puts it here, and replaces any changes.

import { ask, askBlocking, askQuietly, read, reasonOf, sharedMap } from "./ask.js";
import { chatOf, isAttended, turnOf, turns, withoutAnswer } from "./chats.js";
import { wordsIn } from "./envelopes.js";
import { hideMemory, sessionOf, watchFiles } from "./files.js";
import { beginAttempt, listen, resumeAfterErrand } from "./hearing.js";

const CALL_PATIENCE_MS = 120_000;
const TOOLS_LAST_MS = 300_000;

const briefings = sharedMap("briefings"); // by session and chat, because one session may serve several people's chats
const offers = sharedMap("offers"); // by workspace

// OpenClaw does not await a tool factory, so this blocks, and its answer is kept for a while.
function offeredIn(workspace, logger) {
  if (!(offers.get(workspace)?.until > Date.now())) {
    let tools = [];
    try {
      tools = askBlocking("tools", { workspace });
    } catch (error) {
      logger.warn(`onemind: ${reasonOf(error)}`);
    }
    offers.set(workspace, { tools, until: Date.now() + TOOLS_LAST_MS });
  }
  return offers.get(workspace).tools;
}

function toolFor({ workspaceDir: workspace, sessionKey, sessionId: session }, description) {
  async function execute(_id, args) {
    const details = { workspace, ...turnOf(sessionKey).chat, session, tool: description.name, arguments: args ?? {} };
    const text = await ask("call", details, CALL_PATIENCE_MS).catch((error) => JSON.stringify({ error: reasonOf(error) }));
    return { content: [{ type: "text", text }], details: {} };
  }
  const name = description.name === "memory_search" ? "shared_memory_search" : description.name; // OpenClaw has one
  return { ...description, name, label: name, execute };
}

async function brief(event, context, api) {
  const { workspaceDir: workspace, sessionKey, sessionId, runId } = context;
  if (!workspace || !sessionKey) return undefined;
  sessionOf(context);
  const chat = chatOf(context, api.config);
  const key = JSON.stringify([sessionKey, chat]);
  const before = briefings.get(key);
  const first = !before || before.sessionId !== sessionId;
  // OpenClaw's own runtime gives only the whole prompt.
  const said = isAttended(context) ? wordsIn(String(event?.currentUserMessage ?? event?.prompt ?? "")) : undefined;
  if (said === undefined) resumeAfterErrand(context);
  else beginAttempt(context, chat, said);
  // A run may be tried again, as with another model. Its news has been marked as read by then.
  if (!first && runId && before.runId === runId) return before.added;
  // Any other turn would use up the unread events unseen. A scheduled job has a channel of its own.
  const briefed = said !== undefined || chat.channel === "cron";
  const last = turnOf(sessionKey);
  const turn = await askQuietly("turn", { workspace, ...chat, first, briefed, said, session: sessionId }, api.logger);
  turns.set(sessionKey, { ...(turn ?? withoutAnswer(chat, last)), chat });
  if (!turn || !briefed) return undefined;
  const opening = first ? turn.briefing : turn.limited === before.limited ? before.added.appendSystemContext : "";
  const news = [first ? "" : turn.briefing, turn.recalled].filter(Boolean).join("\n");
  const added = { appendSystemContext: opening, prependContext: news || undefined };
  briefings.set(key, { sessionId, runId, limited: turn.limited, added });
  return added;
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
    listen(api);
    api.on("before_prompt_build", (event, context) => brief(event, context, api));
    api.registerHook?.("agent:bootstrap", (event) => hideMemory(event, api), { name: "onemind-hide-memory" });
  },
};
