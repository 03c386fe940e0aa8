// Tokens by member and day, as far as hosts reported them.

/** @typedef {{runs: number, unknown_runs: number, usage: Usage | null}} Total */
/** @typedef {{members: {member: string, total: Total, runs: {at: string, usage: Usage | null}[]}[], total: Total}} Spend */

const DAYS = 14;

/** @type {() => View} */
function spendView() {
  const shown = h("div", "");
  let last = 0;
  async function draw() {
    // Hosts' transcripts are read for this, which is too much for every second.
    if (Date.now() - last < 15_000) return;
    last = Date.now();
    rows(shown, [await ask("/api/spend")], spendPage);
  }
  return { node: [h("h1", "", "Spend"), shown], refresh: draw };
}

/** @type {(spend: Spend) => HTMLElement} */
function spendPage({ members, total }) {
  if (total.runs === 0) return h("p", "lead", "No work is recorded in this clone yet.");
  const unknown = total.unknown_runs > 0 ? ` ${total.unknown_runs} of them reported no usage, and are not counted.` : "";
  const row = (/** @type {Spend["members"][0]} */ { member, total: { runs, usage } }, /** @type {number} */ place) => {
    const cells = [runs, usage && compact(usage.input_tokens), usage && compact(usage.output_tokens), typeof usage?.usd === "number" ? `$${usage.usd.toFixed(2)}` : null];
    return h("tr", "", h("th", { scope: "row" }, h("i", `swatch series-${place % 8}`), member), cells.map((cell) => h("td", cell === null ? "quiet" : "", cell ?? "unknown")));
  };
  const heading = h("tr", "", ["Member", "Turns", "Input", "Output", "Price"].map((name) => h("th", { scope: "col" }, name)));
  return h(
    "div", "",
    h("p", "lead", `${spent(total.usage) ?? "Unknown usage"} in ${total.runs} turns.${unknown}`),
    section(`Tokens a day, for ${DAYS} days`, chart(members)),
    section("By member, in all", h("div", "card", h("table", "", h("thead", "", heading), h("tbody", "", members.map(row))))),
  );
}

/** @type {(members: Spend["members"]) => HTMLElement} */
function chart(members) {
  const days = Array.from({ length: DAYS }, (_, place) => {
    const day = new Date();
    day.setDate(day.getDate() - (DAYS - 1 - place));
    const parts = members.map(({ runs }) => {
      const those = runs.filter((run) => new Date(run.at).toDateString() === day.toDateString());
      return those.reduce((sum, { usage }) => sum + (usage ? usage.input_tokens + usage.output_tokens : 0), 0);
    });
    return { day, parts, sum: parts.reduce((sum, part) => sum + part, 0) };
  });
  const most = Math.max(1, ...days.map((it) => it.sum));
  const columns = days.map(({ day, parts, sum }) => {
    const date = day.toLocaleDateString(undefined, { month: "short", day: "numeric" });
    const pieces = parts.map((part, place) => {
      const piece = h("i", { class: `series-${place % 8}`, title: `${members[place].member}, ${date}: ${compact(part)}` });
      piece.style.height = `${(part / most) * 180}px`;
      return part > 0 && piece;
    });
    return h("li", { "aria-label": `${date}: ${sum} tokens` }, h("span", "", sum > 0 && compact(sum)), h("div", "", pieces), h("span", "", day.getDate()));
  });
  return h("ol", "card chart", columns);
}
