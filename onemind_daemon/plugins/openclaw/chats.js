// Where a turn is spoken, and whether by a person.

import { sharedMap } from "./ask.js";

const LOCAL = ["local", "webchat"];
// Sessions in which OpenClaw or another agent writes the prompts, though their trigger may say "user".
const UNATTENDED = /^agent:[^:]+:(cron|subagent|boot|internal-session-effects):/;
export const NO_ANSWER =
  "OneMind cannot tell who is in this chat, so the user's files are closed to it. They can run `onemind doctor`.";
const UNKNOWN = { chat: { channel: "unknown" }, briefing: "", limited: true, closed: NO_ANSWER };

export const turns = sharedMap("turns"); // by session: where its present turn is spoken, and what is closed there
export const turnOf = (sessionKey) => turns.get(sessionKey) ?? UNKNOWN;

export const comesFromPerson = (provenance) => !provenance || provenance.kind === "external_user";

export function isAttended({ sessionKey, trigger = "user", inputProvenance }) {
  return trigger === "user" && comesFromPerson(inputProvenance) && !UNATTENDED.test(sessionKey);
}

// A key is agent:main:telegram:group:-100, agent:main:telegram:direct:42, or agent:main:main for all direct chats.
export function chatInKey(sessionKey, config) {
  const [, channel, kind, chat] = /^agent:[^:]+:([^:]+):(?:.*?:)??(group|channel|direct|dm):(.+)$/.exec(sessionKey) ?? [];
  if (kind) return { channel, chat, direct: kind === "direct" || kind === "dm" };
  const background = /^agent:[^:]+:(cron|subagent):/.exec(sessionKey);
  if (background) return { channel: background[1] };
  const settings = [config, ...(config?.bindings ?? [])];
  const mayBeGroup = settings.some((each) => each?.session?.groupScope === "main");
  return { channel: "unknown", direct: /^agent:[^:]+:([^:]+(:thread:.*)?|dashboard:.*)$/.test(sessionKey) && !mayBeGroup };
}

export function chatOf({ sessionKey, trigger = "user", channel, chatId, senderId, inputProvenance }, config) {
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

// A chat stays as it last was. A new one is closed, unless it is at the machine itself.
export function withoutAnswer(chat, last) {
  if (JSON.stringify(last.chat) === JSON.stringify(chat)) return last;
  return LOCAL.includes(chat.channel) ? { own: true, limited: false, closed: "" } : UNKNOWN;
}
