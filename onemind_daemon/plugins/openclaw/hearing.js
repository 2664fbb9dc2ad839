// Passes on what a person said and what the agent answered, once the run has ended.

import { askQuietly, sharedMap } from "./ask.js";
import { comesFromPerson } from "./chats.js";
import { answerIn, textOf, wordsIn } from "./envelopes.js";

const INCOGNITO = /^agent:[^:]+:[^:]+:incognito-/i;

const runs = sharedMap("runs"); // by session: the latest run that a person has started
const arrivals = sharedMap("arrivals"); // by session, then by id: people's messages, any of which may join that run
const errands = sharedMap("errands"); // by a subagent's session: the person's run that started it

const spoken = (role, text, time = Date.now()) => ({ role, text, time: time / 1000 });

function runOf({ sessionKey, runId }) {
  const run = runs.get(sessionKey);
  return run?.id === runId ? run : undefined;
}

// A run that is tried again keeps its first words: the later prompts may be OpenClaw's own.
export function beginAttempt(context, chat, said) {
  const { sessionKey, runId: id, sessionId: session = "", workspaceDir: workspace, senderId } = context;
  if (INCOGNITO.test(sessionKey)) return;
  const about = { workspace, ...chat, session };
  const run = (id && runOf(context)) || { id, sessionKey, about, senderId, heard: [spoken("user", said)] };
  runs.set(sessionKey, { ...run, began: Date.now() });
}

function noteErrand({ toolName, result }, run) {
  if (!run || toolName !== "sessions_spawn") return;
  const [child] = /agent:[^:"]+:subagent:[\w-]+/.exec(JSON.stringify(result)) ?? [];
  if (child) errands.set(child, run);
}

// The subagent's report is nobody's words. What the agent makes of it answers the person who asked for the work.
export function resumeAfterErrand({ sessionKey, runId: id, inputProvenance }) {
  const run = errands.get(inputProvenance?.sourceSessionKey);
  if (run?.sessionKey !== sessionKey || !inputProvenance.sourceTool?.startsWith("subagent_")) return;
  runs.set(sessionKey, { ...run, id, heard: [], began: Date.now() });
}

// A message that comes while the model is at work joins that run, and no prompt is built for it.
function noteArrival({ role, content, provenance, display, idempotencyKey: id, __openclaw: origin }, sessionKey) {
  if (role !== "user" || !id || display === false || !comesFromPerson(provenance)) return;
  const known = arrivals.get(sessionKey) ?? new Map();
  if (!known.has(id)) known.set(id, { origin, message: spoken("user", wordsIn(textOf(content))) });
  arrivals.set(sessionKey, known);
}

// All direct chats may share one session, and a stranger's words must not pass for those of the chat that is running.
function isInChat({ senderId, transport } = {}, { about, senderId: speaker }) {
  return !about.direct || ((senderId ?? speaker) === speaker && (transport?.channel ?? about.channel) === about.channel);
}

// In some chats the model can only answer through this tool.
function noteReply({ toolName, params, error }, run) {
  if (!run || error || toolName !== "message" || params?.action !== "send") return;
  const { channel = run.about.channel, to, target = to ?? run.about.chat } = params;
  const isHere = channel === run.about.channel && `:${target}`.endsWith(`:${run.about.chat}`);
  if (isHere) run.heard.push(spoken("agent", answerIn(textOf(params.message))));
}

// What the model says before a tool call is no answer, nor is what a failure has cut off.
function isAnswer({ role, content, stopReason }, next) {
  const callsTool = Array.isArray(content) && content.some((part) => part?.type === "toolCall");
  return role === "assistant" && next?.role !== "assistant" && !callsTool && !["error", "aborted"].includes(stopReason);
}

// The messages begin with the session's history and the run's prompt, which may hold a briefing.
function* heardIn(messages, run, arrived) {
  const first = messages.findIndex(({ role, timestamp }) => role === "assistant" && timestamp >= run.began);
  const latest = first < 0 ? [] : messages.slice(first);
  for (const [index, message] of latest.entries()) {
    const joined = message.role === "user" && arrived?.get(message.idempotencyKey);
    if (joined && isInChat(joined.origin, run)) yield joined.message;
    if (isAnswer(message, latest[index + 1])) yield spoken("agent", answerIn(textOf(message.content)), message.timestamp);
  }
}

// It asks before it first waits, because `openclaw agent --local` may exit without waiting for this hook.
async function endAttempt({ messages = [] }, context, logger) {
  const [run, arrived] = [runOf(context), arrivals.get(context.sessionKey)];
  if (!run) return;
  arrivals.delete(context.sessionKey);
  const heard = [...run.heard.splice(0), ...heardIn(messages, run, arrived)].filter((message) => message.text);
  heard.sort((a, b) => a.time - b.time);
  if (heard.length) await askQuietly("hear", { ...run.about, heard }, logger);
}

export function listen(api) {
  api.on("before_message_write", ({ message }, { sessionKey }) => noteArrival(message, sessionKey));
  api.on("after_tool_call", (event, context) => noteReply(event, runOf(context)));
  api.on("after_tool_call", (event, context) => noteErrand(event, runOf(context)));
  api.on("agent_end", (event, context) => endAttempt(event, context, api.logger));
}
