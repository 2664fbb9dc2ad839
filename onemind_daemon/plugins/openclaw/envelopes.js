// What a person wrote and what the agent answered, without all that OpenClaw wraps around them.

// OpenClaw sends these as if the user had: the greeting after /new, and reminders to the model.
const NOTICE = /^(\[System\] |(\[Startup context [^]*)?A new session was started via \/new or \/reset)/;
const NOTE_FOR_NEW_SESSION = /^User note for this reset turn .*\n/m;
const AROUND_A_REQUEST = [
  /<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[^]*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>/g,
  /^Context: ⟦openclaw:ctx⟧$[^]*/m,
  /^.* ⟦openclaw:ctx⟧\n(```json\n[^]*?\n```$|(.+\n?)*)/gm, // the sender, a quoted message, a group's history
  /^\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] */,
  /^\[(media attached[: ].*|User sent media without caption|Queued messages while agent was busy)\]$/gm,
  /^---\nQueued #\d+.*\n/gm,
  /^Note: The previous agent run was interrupted\..*/m,
  /^Use the following explicitly referenced skills .*\n(- .*\n)+\nUser request:\n/gm,
  /<file name="[^>\n]*>[^]*?<\/file>/g,
];
// Another model has described a picture or transcribed a voice message. Only the transcript is the user's words.
const MEDIA_HEADING = /^\[(Image|Video|Audio)(?: \d+\/\d+)?\]\n(?=User text:|Description:|Transcript:)/m;
const AROUND_AN_ANSWER = [
  /<\/?final>|\[\[\s*(reply_to_current|reply_to\s*:[^\]\n]*|audio_as_voice)\s*\]\]/g,
  /^<(think|thinking|thought)>[^]*?(<\/\1>|$)/,
  /^ {0,3}MEDIA:.*/gm,
  /\s(NO_REPLY|HEARTBEAT_OK)$/,
];
const SILENCE = /^[\s\p{P}]*(action"\s*:\s*")?((NO_REPLY|HEARTBEAT_OK|ANNOUNCE_SKIP)[\s\p{P}]*)+$/iu;

const without = (patterns, text) => patterns.reduce((rest, pattern) => rest.replace(pattern, "").trim(), text);

function withoutDescriptions(text) {
  const [before, ...sections] = text.split(MEDIA_HEADING); // then each kind, and its text
  if (!sections.length) return text;
  const bodies = [before, ...sections.filter((_, index) => index % 2)];
  const kept = bodies.map((body) => without([/^Description:\n[^]*/m, /^(User text|Transcript):\n/gm], body));
  return kept.filter(Boolean).join("\n");
}

// A message with an image is a list of parts. Some models mark a part as a remark on their progress.
export function textOf(content) {
  if (!Array.isArray(content)) return String(content ?? "");
  const parts = content.filter((part) => part?.type === "text" && !/"phase":"commentary"/.test(part.textSignature));
  return parts.map((part) => part.text).join("\n");
}

// Empty for a picture without a caption. Undefined for a notice.
export function wordsIn(prompt) {
  const text = without(AROUND_A_REQUEST, prompt);
  const [, note] = text.split(NOTE_FOR_NEW_SESSION);
  return note ?? (NOTICE.test(text) ? undefined : withoutDescriptions(text));
}

export function answerIn(reply) {
  const text = without(AROUND_AN_ANSWER, reply);
  return SILENCE.test(text) ? "" : text;
}
