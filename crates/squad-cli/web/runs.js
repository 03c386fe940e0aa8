// The runs, and one run's timeline, plan and diff.

/** @typedef {{run: string, state: string, task: string, member: string, branch: string, commit: string, base: string, checks: string, updated: string, usage: Usage | null, parent: string | null, question: string | null, stop: {message: string} | null, current: [string, string | null] | null}} Run */
/** @typedef {{event: string, at: string, step?: string, member?: string, detail?: string, output?: string, says: string | null, failure?: string | null, verdict?: string | null, reviewer?: string, reason?: string, report?: string}} RunEvent */
/** @typedef {{id: string, title: string, owner: string, state: string, dependencies: string[], run?: string}} Item */
/** @typedef {{start: RunEvent, end?: RunEvent, notes: string[], isLive?: boolean}} Step */

const NO_RUNS = 'No runs yet. Start one with squad run "<task>".';

/** The runs that are no item of a plan. @type {() => Run[]} */
function ownRuns() {
  return team.runs.filter((run) => !team.runs.some((other) => other.run === run.parent));
}

/** @type {(run: Run) => HTMLElement} */
function runRow(run) {
  const doing = run.state === "running" && run.current?.[0];
  const about = h("div", "", h("h3", "", run.task), facts(run.member, doing, spent(run.usage), when(run.updated)));
  return h("li", "link", h("a", { href: `#runs/${run.run}`, class: "spread" }, about, pill(run.state)));
}

/** @type {(id?: string) => View} */
function runsView(id) {
  if (id) return runView(id);
  const list = listOf(NO_RUNS);
  return { node: [h("h1", "", "Runs"), h("p", "lead", "Unattended work, the newest first."), list], refresh: async () => rows(list, ownRuns(), runRow) };
}

/** @type {(id: string) => View} */
function runView(id) {
  const [head, graph, diff] = [h("div", ""), h("div", "list"), h("div", "list")];
  const questions = listOf("");
  const timeline = h("ol", "timeline card");
  const node = [h("a", { href: "#runs", class: "back" }, "← Runs"), head, section("Waiting for you", questions), section("Plan", graph), section("Timeline", timeline), section("Changes", diff)];
  let shownCommit = "";
  async function draw() {
    /** @type {Run & {events: RunEvent[], graph?: Item[] | null, request: string[]}} */
    const { events, graph: items, ...run } = await ask(`/api/runs/${id}`);
    rows(head, [{ ...run, updated: "", current: null }], runHead);
    rows(questions, team.questions.filter((it) => it.id === run.question || it.subject === run.branch), questionRow);
    rows(graph, items ? [items] : [], planGraph);
    rows(timeline, stepsOf(events, run.state === "running"), (step) => stepRow(id, step));
    for (const live of timeline.querySelectorAll(".live details[open]")) live.dispatchEvent(new Event("toggle"));
    if (run.commit === shownCommit) return;
    const text = await ask(`/api/runs/${id}/diff`);
    shownCommit = run.commit;
    put(diff, text.split(/^(?=diff --git )/m).filter(Boolean).map(fileDiff));
  }
  return { node, refresh: draw };
}

/** @type {(run: Run & {request: string[]}) => HTMLElement} */
function runHead(run) {
  const canStop = ["running", "waiting", "interrupted"].includes(run.state);
  const cancel = canStop && button("Cancel", () => act({ action: "cancel", run: run.run }, "Cancelled. Its work is kept."));
  const resume = !["running", "done"].includes(run.state) && button("Resume", () => act({ action: "resume", run: run.run }, ""));
  const request = run.request.join("\n\n").trim();
  return h(
    "div", "",
    h("div", "spread", h("h1", "", run.task), pill(run.state)),
    facts(h("code", "", run.branch), run.checks === "unchecked" ? "unchecked" : `checks ${run.checks}`, spent(run.usage) ?? "usage unknown"),
    request !== run.task && h("details", "", h("summary", "", "The whole task"), h("pre", "", request)),
    run.state === "failed" && h("p", "prose notice", run.stop?.message),
    run.state === "done" && h("p", "facts", h("span", "", "To take it: ", h("code", "", `squad runs merge ${run.run}`))),
    h("div", "actions", resume, cancel),
  );
}

/** Joins each step's start, notes and end. @type {(events: RunEvent[], isRunning: boolean) => Step[]} */
function stepsOf(events, isRunning) {
  /** @type {Step[]} */
  const steps = [];
  for (const event of events) {
    const last = steps.at(-1);
    const isOpen = last?.start.event === "started" && !last.end;
    if (event.event === "finished" && last && isOpen) last.end = event;
    else if (event.event === "note" && last) last.notes.push(event.says ?? "");
    else if (event.event === "started" || (event.says && event.event !== "resumed")) steps.push({ start: event, notes: [] });
  }
  const last = steps.at(-1);
  if (isRunning && last?.start.event === "started" && !last.end) last.isLive = true;
  // What went as planned, and took no one's judgement, needs no line of its own.
  return steps.flatMap((step) => {
    if (step.start.step === "commit" && step.end) return step.end.says?.startsWith("nothing") ? [] : [{ ...step, start: step.end, end: undefined }];
    return ["worktree", "record"].includes(step.start.step ?? "") ? [] : [step];
  });
}

/** @type {Record<string, string>} */
const VERBS = { implement: "implements", review: "reviews", plan: "plans", ceremony: "holds a ceremony", setup: "Setup", check: "Check", commit: "Commit", merge: "Merge" };

/** @type {(run: string, step: Step) => HTMLElement} */
function stepRow(run, { start, end, notes, isLive }) {
  const isStep = start.event === "started";
  const title = isStep ? [start.member, VERBS[start.step ?? ""] ?? start.step].filter(Boolean).join(" ") : start.says;
  const verdict = end?.step === "review" && ({ approve: "approved", reject: "rejected" }[end.verdict ?? ""] ?? "no-verdict");
  const check = end?.step === "check" && "passed";
  const result = isLive ? "running" : (end?.failure && "failed") || verdict || check || (isStep && !end && "stopped");
  const words = end && (end.reason ?? end.report ?? (end.step === "check" ? null : end.says));
  const seconds = end ? Math.round((Date.parse(end.at) - Date.parse(start.at)) / 1000) : 0;
  const took = seconds > 0 && (seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`);
  const about = facts(new Date(start.at).toLocaleTimeString([], { timeStyle: "short" }), took, start.detail && h("code", "", start.detail));
  const output = h("pre", { tabindex: 0 });
  const load = () => ask(`/api/runs/${run}/output/${encodeURIComponent(start.output ?? "")}`).then((text) => put(output, text || "It printed nothing."), toast);
  return h(
    "li", { class: isLive ? "live" : null, "data-is": result || null },
    h("div", "spread", h("div", "", h(isStep ? "h3" : "span", "prose", title), about), result && pill(result)),
    [words, ...notes].map((text) => (text ? h("p", "prose", text) : null)),
    start.output && h("details", { toggle: load, open: Boolean(end?.failure) }, h("summary", "", "Output"), output),
  );
}

/** Draws each item one column after the last that it needs. @type {(items: Item[]) => HTMLElement} */
function planGraph(items) {
  const [width, height, gapX, gapY] = [190, 54, 44, 14];
  /** @type {Map<string, {x: number, y: number, column: number}>} */
  const places = new Map();
  /** @type {number[]} */
  const filled = [];
  for (let left = items.length; left > 0; left--) {
    const item = items.find((it) => !places.has(it.id) && it.dependencies.every((id) => places.has(id)));
    if (!item) break;
    const column = Math.max(-1, ...item.dependencies.map((id) => places.get(id)?.column ?? 0)) + 1;
    filled[column] = (filled[column] ?? 0) + 1;
    places.set(item.id, { column, x: column * (width + gapX) + 1, y: (filled[column] - 1) * (height + gapY) + 1 });
  }
  const shapes = items.map((item) => {
    const to = places.get(item.id);
    if (!to) return { edges: [], box: null };
    const edges = item.dependencies.map((id) => {
      const from = places.get(id) ?? to;
      const [x, y, end] = [from.x + width, from.y + height / 2, to.y + height / 2];
      return svg("path", { d: `M${x} ${y}C${x + gapX / 2} ${y} ${to.x - gapX / 2} ${end} ${to.x} ${end}` });
    });
    const title = item.title.length > 24 ? `${item.title.slice(0, 23)}…` : item.title;
    const box = svg(
      item.run ? "a" : "g", { href: item.run && `#runs/${item.run}`, "data-is": item.state },
      svg("title", {}, item.title),
      svg("rect", { x: to.x, y: to.y, width, height, rx: 8 }),
      svg("text", { x: to.x + 12, y: to.y + 23 }, title),
      svg("text", { x: to.x + 12, y: to.y + 41, class: "quiet" }, `${item.owner} · ${item.state}`),
    );
    return { edges, box };
  });
  const size = { width: filled.length * (width + gapX) - gapX + 2, height: Math.max(1, ...filled) * (height + gapY) - gapY + 2 };
  return h("div", "card graph", svg("svg", size, shapes.map((it) => it.edges), shapes.map((it) => it.box)));
}

/** @type {(patch: string, place: number) => HTMLElement} */
function fileDiff(patch, place) {
  const [first, ...lines] = patch.trimEnd().split("\n");
  const hunks = lines.slice(Math.max(0, lines.findIndex((line) => line.startsWith("@@"))));
  const count = (/** @type {string} */ sign) => hunks.filter((line) => line.startsWith(sign)).length;
  const body = h("pre", { class: "diff", tabindex: 0 });
  const draw = () => put(body, hunks.map((line) => h("span", { "+": "added", "-": "removed", "@": "quiet" }[line[0]] ?? "", `${line}\n`)));
  const summary = h("summary", "", h("code", "", first.split(" b/").at(-1)), h("span", "plus", `+${count("+")}`), h("span", "minus", `−${count("-")}`));
  return h("details", { class: "card file", open: place < 5 && hunks.length < 300, toggle: draw }, summary, body);
}
