// What the team remembers, and what a member would be told of it.

/** @typedef {{id: string, kind: string, title: string, text: string, by: string | null, date: string | null, source: string, upstream?: string}} Entry */

let lastQuery = "";

/**
 * Returns a handler that shows the answer to the newest request only.
 * @type {<T>(request: () => Promise<T>, show: (answer: T) => void) => () => Promise<void>}
 */
function latest(request, show) {
  let asked = 0;
  return async () => {
    const mine = ++asked;
    await request().then((answer) => mine === asked && show(answer), toast);
  };
}

/** @type {(id?: string) => View} */
function memoryView(id) {
  if (id) return entryView(id);
  const input = h("input", { type: "search", "aria-label": "Search the team's memory", placeholder: "Search decisions, lessons and logs   /", value: lastQuery });
  const [title, list] = [h("span", ""), listOf("Nothing in the team's memory matches.")];
  const search = latest(
    () => ask(`/api/memory?${new URLSearchParams({ query: (lastQuery = input.value) })}`),
    (/** @type {Entry[]} */ entries) => {
      title.textContent = lastQuery.trim() ? "Best matches" : "Newest";
      rows(list, entries, entryRow);
    },
  );
  input.addEventListener("input", search);
  const first = search();
  return { node: [h("h1", "", "Memory"), h("p", "lead", "Every decision, directive and lesson, with where it is kept."), input, section(title, list)], refresh: () => first };
}

/** @type {(entry: Entry) => HTMLElement} */
function entryFacts(entry) {
  return facts(entry.by, entry.date, h("code", "", entry.source), entry.upstream);
}

/** @type {(entry: Entry) => HTMLElement} */
function entryRow(entry) {
  const title = h("div", "spread", h("h3", "", entry.title || entry.text.split("\n")[0].slice(0, 120)), pill(entry.kind));
  const text = entry.title && entry.text !== entry.title && h("p", "excerpt", emphasised(entry.text.slice(0, 400)));
  return h("li", "link", h("a", { href: `#memory/${entry.id}` }, title, text, entryFacts(entry)));
}

/** Shows Markdown's bold and code spans, and all else as typed. @type {(text: string) => Child} */
function emphasised(text) {
  return text.split(/(\*\*[^*\n]+\*\*|`[^`\n]+`)/).map((part, place) => {
    if (place % 2 === 0) return part;
    return part.startsWith("`") ? h("code", "", part.slice(1, -1)) : h("strong", "", part.slice(2, -2));
  });
}

/** @type {(id: string) => View} */
function entryView(id) {
  const shown = h("div", "");
  const draw = async () => rows(shown, [await ask(`/api/memory/${id}`)], entryCard);
  return { node: [h("a", { href: "#memory", class: "back" }, "← Memory"), shown], refresh: draw };
}

/** @type {(entry: Entry & {paths: string[], supersedes: string[], replaced_by: string | null}) => HTMLElement} */
function entryCard(entry) {
  const { id } = entry;
  const link = (/** @type {string} */ other) => h("a", { href: `#memory/${other}` }, other);
  const [summary, body, reason] = [field("What holds now", 1), field("Why"), field("Why it no longer holds", 1)];
  const supersede = button("Supersede", async () => {
    location.hash = `memory/${(await act({ action: "supersede", id, summary: summary.value, body: body.value }, "Superseded.")).id}`;
  }, "primary");
  const forget = button("Forget", () => act({ action: "forget", id, reason: reason.value }, "Forgotten."));
  const changes = !entry.replaced_by && !entry.upstream && entry.kind !== "withdrawal" && h(
    "div", "pair",
    section("Supersede it", summary, body, h("div", "actions", supersede)),
    section("Forget it", h("p", "facts", "It leaves briefs and search. Its text is kept."), reason, h("div", "actions", forget)),
  );
  return h(
    "div", "",
    h("div", "spread", h("h1", "", entry.title || "Entry"), pill(entry.kind)),
    entryFacts(entry),
    entry.replaced_by && h("p", "notice", "No longer in force: see ", link(entry.replaced_by), "."),
    facts(entry.paths.length > 0 && `Governs ${entry.paths.join(", ")}`, ...entry.supersedes.map((old) => ["Replaces ", link(old)])),
    entry.text ? h("div", "card prose document", emphasised(entry.text)) : null,
    changes,
  );
}

/** @type {() => View} */
function briefView() {
  const agents = team.members.filter((member) => member.kind === "agent");
  const member = h("select", { "aria-label": "Member" }, h("option", { value: "" }, "Whoever it is routed to"), agents.map((it) => h("option", { value: it.id }, `${it.name} (${it.role})`)));
  const [task, shown] = [field("A task, such as: add refunds to the API"), h("div", "")];
  const draw = latest(
    async () => (member.value || task.value.trim() ? ask("/api/brief", { member: member.value, task: task.value }) : null),
    (answer) => {
      if (!answer) return put(shown);
      const { tokens, budget, text } = answer.brief;
      const about = facts(answer.route?.reason, `${compact(tokens)} of ${compact(budget)} tokens after the charter`);
      const lines = text.split(/^#+ (.*)\n/m).map((/** @type {string} */ part, /** @type {number} */ place) => (place % 2 ? h("h3", "", part) : emphasised(part.trim())));
      put(shown, section(`${answer.name} would be told`, about, h("div", "card prose document", lines)));
    },
  );
  const form = h("div", { class: "stack", input: draw }, task, member);
  return { node: [h("h1", "", "Brief"), h("p", "lead", "What would a member be told for this task?"), form, shown] };
}
