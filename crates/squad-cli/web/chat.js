// Conversations with the team. The page keeps nothing: it draws the stored events, from a cursor on.

/** @typedef {{conversationId: string, title: string | null, updatedAt: string, state: string | null}} Conversation */
/** @typedef {{approvalId: string, hash: string, action: string, state: string, payload?: {input?: any}}} Approval */
/** @typedef {{text?: string, task?: {id: string, state: string, title?: string}, approval?: Approval}} Piece */
/** @typedef {{seq: number, role: string, asked: string, at: string, state: string, error?: string, pieces: Piece[]}} Turn */

const CONVERSATIONS = "/v1/conversations";
const TURN_WORDS = new Map([["queued", "Queued"], ["running", "Working…"], ["awaiting-approval", "Waiting for you"]]);

/** What is typed and not yet accepted, by conversation. @type {Map<string, string>} */
const drafts = new Map();

/** @type {(id?: string) => View} */
function chatView(id) {
  if (id) return threadView(id);
  const list = listOf("No conversations yet.");
  const notice = h("p", { class: "notice", hidden: true }, "Messages sent from here wait until ", h("code", "", "squad rc"), " runs.");
  ask("/v1/capabilities", { protocols: ["2.0"] }).then((it) => (notice.hidden = it.harnesses.length > 0), toast);
  const conversationId = `chat-${randomName()}`;
  const box = composer("", async (message) => {
    await ask(CONVERSATIONS, { conversationId });
    await sendMessage(conversationId, message);
    location.hash = `chat/${conversationId}`;
  });
  const draw = async () => rows(list, (await ask(CONVERSATIONS)).conversations.slice(0, 100), conversationRow);
  const lead = h("p", "lead", "Give the team a task, or ask it something.");
  return { node: [h("h1", "", "Chat"), lead, box, notice, section("Conversations", list)], refresh: draw };
}

/** @type {(conversation: Conversation) => HTMLElement} */
function conversationRow({ conversationId, title, updatedAt, state }) {
  const about = h("div", "", h("h3", "", title ?? conversationId), facts(when(updatedAt)));
  return h("li", "link", h("a", { href: `#chat/${conversationId}`, class: "spread" }, about, state && pill(state)));
}

function randomName() {
  return crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
}

/** Posts at the epoch that another client may have set. @type {(path: string, body: object) => Promise<any>} */
function steer(path, body) {
  return ask(`${CONVERSATIONS}/${path}`, body).catch((error) => {
    if (!error.details?.currentEpoch) throw error;
    return ask(`${CONVERSATIONS}/${path}`, { ...body, epoch: error.details.currentEpoch });
  });
}

/** @typedef {{runId: string, content: string, seq?: number}} Outgoing */

/** A message keeps its number, so that sending it again cannot double it. @type {(id: string, message: Outgoing, seq?: number) => Promise<void>} */
async function sendMessage(id, message, seq = 0) {
  message.seq ??= seq;
  await steer(`${id}/messages`, message).catch((error) => {
    if (error.details?.nextSeq === undefined) throw error;
    message.seq = error.details.nextSeq;
    return steer(`${id}/messages`, message);
  });
}

/** @type {(id: string, send: (message: Outgoing) => Promise<void>) => HTMLElement} */
function composer(id, send) {
  const input = field("Message the team");
  input.value = drafts.get(id) ?? "";
  /** @type {Outgoing | undefined} */
  let unconfirmed;
  const submit = button("Send", async () => {
    const content = input.value;
    if (!content.trim()) return;
    if (unconfirmed?.content !== content) unconfirmed = { runId: `run-${randomName()}`, content };
    await send(unconfirmed);
    unconfirmed = undefined;
    drafts.set(id, (input.value = input.value.replace(content, "")));
  }, "primary");
  input.addEventListener("input", () => drafts.set(id, input.value));
  input.addEventListener("keydown", (event) => {
    // A phone's keyboard has no other way to start a line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    submit.click();
  });
  return h("div", "composer", input, submit);
}

/** @type {(turns: Map<number, Turn>, event: {type: string, timestamp: string, payload: any}) => void} */
function applyEvent(turns, { type, timestamp, payload }) {
  const seq = payload.turnSeq;
  if (type === "message.accepted") {
    turns.set(seq, { seq, role: payload.message.role, asked: payload.message.content, at: timestamp, state: payload.state, pieces: [] });
  }
  const turn = turns.get(seq);
  if (!turn) return;
  const { pieces } = turn;
  const place = (/** @type {Piece} */ piece, /** @type {(old: Piece) => boolean} */ isSame) => {
    const old = pieces.findIndex(isSame);
    pieces[old < 0 ? pieces.length : old] = piece;
  };
  const last = pieces.at(-1);
  if (type === "turn.state") Object.assign(turn, { state: payload.state, error: payload.error });
  else if (type === "harness.task") place({ task: payload.task }, (old) => old.task?.id === payload.task.id);
  else if (type.startsWith("approval.")) place({ approval: payload }, (old) => old.approval?.approvalId === payload.approvalId);
  else if (type === "harness.message" && last?.text) last.text += payload.content;
  else if (type === "harness.message") pieces.push({ text: payload.content });
}

/** @type {(id: string) => View} */
function threadView(id) {
  /** @type {Map<number, Turn>} */
  const turns = new Map();
  const thread = h("ol", { class: "thread", role: "log", "aria-label": "Conversation" });
  let [cursor, timer, isReading] = ["", 0, false];
  const read = async () => {
    if (isReading) return;
    isReading = true;
    const page = await ask(`${CONVERSATIONS}/${id}/events?${new URLSearchParams({ after: cursor })}`).finally(() => (isReading = false));
    if (!thread.isConnected) return;
    if (!page.resumable) turns.clear();
    cursor = page.resumable ? page.nextCursor : "";
    for (const event of page.events) applyEvent(turns, event);
    const isAtEnd = innerHeight + scrollY > document.documentElement.scrollHeight - 80;
    if (page.events.length > 0) {
      rows(thread, [...turns.values()].flatMap(linesOf), (line) => h("li", "", drawLine(id, line)));
      if (isAtEnd) scrollTo(0, document.documentElement.scrollHeight);
    }
    // The page's own beat of a second is too slow for text that streams.
    clearTimeout(timer);
    const isBusy = page.events.length > 0 || [...turns.values()].some((turn) => turn.state === "running");
    if (isBusy && !document.hidden) timer = setTimeout(() => read().catch(toast), 250);
  };
  const box = composer(id, (message) => sendMessage(id, message, Math.max(-1, ...turns.keys()) + 1));
  return { node: h("div", "chat", h("a", { href: "#chat", class: "back" }, "← Chat"), thread, box), refresh: read };
}

/** @typedef {Piece & {seq: number, asked?: string, role?: string, at?: string, state?: string, error?: string}} Line */

/** @type {(turn: Turn) => Line[]} */
function linesOf({ seq, role, asked, at, state, error, pieces }) {
  // A tool that has not reported its end runs only while the turn does.
  const unfinished = state === "awaiting-approval" ? "waiting" : TURN_WORDS.has(state) ? "running" : "stopped";
  const settle = (/** @type {Piece} */ piece) => (piece.task?.state === "running" ? { task: { ...piece.task, state: unfinished } } : piece);
  const middle = pieces.filter((piece) => piece.text?.trim() !== "").map((piece) => ({ seq, ...settle(piece) }));
  return [{ seq, asked, role, at }, ...middle, ...(state === "completed" ? [] : [{ seq, state, error }])];
}

/** @type {(id: string, line: Line) => Child} */
function drawLine(id, { seq, asked, role, at, text, task, approval, state = "", error }) {
  if (at) return h("div", "asked", h("p", "prose", asked), facts(role !== "user" && role, when(at)));
  if (text) return text.trim().split(/^```.*\n?/m).map((part, place) => (place % 2 ? h("pre", "", part) : h("p", "prose", emphasised(part.trim()))));
  if (task) return h("div", "tool", pill(task.state), h("span", "", task.title ?? task.id));
  if (approval) return approvalCard(id, approval);
  if (!TURN_WORDS.has(state)) return h("p", error ? "notice" : "quiet", error ? `Failed: ${error}` : "The turn was cancelled.");
  return h("div", "progress", h("span", "quiet", TURN_WORDS.get(state)), button("Cancel", () => steer(`${id}/turns/${seq}/cancel`, {})));
}

/** @type {(id: string, approval: Approval) => HTMLElement} */
function approvalCard(id, { approvalId, hash, action, state, payload }) {
  // All of the input is shown, since all of it is approved.
  const input = payload?.input ?? payload ?? {};
  const entries = typeof input === "object" ? Object.entries(input) : [["input", input]];
  const details = entries.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
  const shown = details.length > 0 && h("pre", "", details.join("\n"));
  if (state !== "pending") return h("details", "", h("summary", "", `${state[0].toUpperCase()}${state.slice(1)}: ${action}`), shown);
  const decide = (/** @type {string} */ decision) => () => steer(`${id}/approvals/${approvalId}`, { hash, decision });
  const choices = h("div", "actions", button("Approve", decide("approve"), "primary"), button("Deny", decide("deny")));
  return h("div", "card approval", h("h3", "", "Allow this once? ", action), shown, choices);
}
