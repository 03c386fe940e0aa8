// Choosing the view from the address, and keeping it fresh.

/** @type {Record<string, (id?: string) => View>} */
const VIEWS = { team: teamView, runs: runsView, memory: memoryView, brief: briefView, spend: spendView, chat: chatView };

/** @type {Team} */
let team;
/** @type {View | undefined} */
let view;

async function refresh() {
  team = await ask("/api/team");
  const waiting = team.questions.length + team.proposals.length;
  one("#name").textContent = team.name;
  Object.assign(one("#waiting"), { textContent: waiting, hidden: waiting === 0 });
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${team.name} · Squad`;
  for (const time of document.querySelectorAll("time.ago")) time.textContent = ago(time.getAttribute("datetime") ?? "");
  await (view ? view.refresh?.() : show());
}

async function show() {
  const [typed, id] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, typed) ? typed : "team";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  view = VIEWS[name](id && encodeURIComponent(id));
  put(one("main"), view.node);
  await view.refresh?.();
  performance.mark("usable");
}

async function keepFresh() {
  if (!document.hidden || !view) await refresh().catch(toast);
  setTimeout(keepFresh, 1000);
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  one("main").focus({ preventScroll: true });
  show().catch(toast);
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = Object.keys(VIEWS)[Number(event.key) - 1];
  if (name) location.hash = name;
  if (event.key !== "/") return;
  event.preventDefault();
  location.hash = "memory";
  setTimeout(() => one("input[type=search]")?.focus(), 50);
});
one("#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (style.colorScheme = isDark ? "light" : "dark"));
});
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
void keepFresh();
