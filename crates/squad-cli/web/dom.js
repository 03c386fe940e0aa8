// Building elements and talking to the server. Text only ever becomes text nodes.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */
/** @typedef {{input_tokens: number, output_tokens: number, usd: number | null}} Usage */
/** @typedef {{node: Child, refresh?: () => Promise<void>}} View */

const token = new URLSearchParams(location.search).get("token");

/** @type {<E extends Element>(element: E, attributes: Attributes, children: Child[]) => E} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @type {(child: Child) => (Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false) return [];
  return [child instanceof Node ? child : String(child)];
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes | string, ...children: Child[]) => HTMLElementTagNameMap[K]} */
function h(tag, attributes, ...children) {
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(element: Element, ...children: Child[]) => void} */
function put(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/** @type {(selector: string) => HTMLElement} */
function one(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Shows a row for each item, keeping the rows that have not changed, with their focus and typing.
 * @type {<T>(list: Element, items: T[], draw: (item: T) => Element) => void}
 */
function rows(list, items, draw) {
  const old = new Map([...list.children].map((row) => [drawn.get(row), row]));
  const wanted = items.map((item) => {
    const key = JSON.stringify(item);
    const row = old.get(key) ?? draw(item);
    old.delete(key);
    drawn.set(row, key);
    return row;
  });
  for (const row of Array.from(list.children)) if (!wanted.includes(row)) row.remove();
  wanted.forEach((row, place) => list.children[place] === row || list.insertBefore(row, list.children[place] ?? null));
}

/** @type {(path: string, body?: object) => Promise<any>} */
async function ask(path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  // A connection lost in silence would stop the page for good. The server itself gives up after a minute.
  const signal = AbortSignal.timeout(65_000);
  const sent = fetch(path, body ? { method: "POST", headers, signal, body: JSON.stringify(body) } : { headers, signal });
  const response = await sent.catch(() => Promise.reject(new Error("Squad does not answer. Trying again…")));
  const value = await response.json().catch(() => null);
  if (response.ok) return value;
  throw Object.assign(new Error(value?.error?.message ?? `Squad answered ${response.status}`), { status: response.status, details: value?.error?.details });
}

let toastTimer = 0;

/** @type {(message: unknown) => void} */
function toast(message) {
  const element = one("#toast");
  element.textContent = message instanceof Error ? message.message : String(message);
  element.className = message instanceof Error ? "shown bad" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.className = ""), message instanceof Error ? 7000 : 3000);
}

/** @type {(label: string, work: () => Promise<unknown>, kind?: string) => HTMLButtonElement} */
function button(label, work, kind = "") {
  const element = h("button", { type: "button", class: kind }, label);
  element.addEventListener("click", async () => {
    element.disabled = true;
    await work().then(refresh).catch(toast);
    element.disabled = false;
  });
  return element;
}

/** @type {(action: object, done: string) => Promise<any>} */
async function act(action, done) {
  const result = await ask("/api/act", action);
  toast(result.resumed ? `${done} The run goes on.` : [done, ...(result.remarks ?? [])].join(" "));
  return result;
}

/** @type {(label: string, lines?: number) => HTMLTextAreaElement} */
function field(label, lines = 2) {
  return h("textarea", { "aria-label": label, placeholder: label, rows: lines });
}

/** @type {(title: Child, ...children: Child[]) => HTMLElement} */
function section(title, ...children) {
  return h("section", "", h("h2", "", title), children);
}

/** @type {(empty: string, kind?: string) => HTMLUListElement} */
function listOf(empty, kind = "card") {
  return h("ul", { class: `list ${kind}`, "data-empty": empty });
}

/** @type {(word: string) => HTMLElement} */
function pill(word) {
  return h("span", { class: "pill", "data-is": word }, word.replaceAll("-", " "));
}

/** @type {(...parts: Child[]) => HTMLElement} */
function facts(...parts) {
  return h("p", "facts", parts.filter(Boolean).map((part) => h("span", "", part)));
}

/** @type {(name: string) => HTMLElement} */
function avatar(name) {
  const element = h("span", { class: "avatar", "aria-hidden": "true" }, [...name.replace("@", "")][0]?.toUpperCase());
  const hue = [...name.toLowerCase()].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  element.style.setProperty("--hue", String(hue));
  return element;
}

/** @type {(at: string) => string} */
function ago(at) {
  const minutes = Math.floor((Date.now() - Date.parse(at)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(at).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

/** @type {(at: string) => HTMLElement} */
function when(at) {
  return h("time", { datetime: at, title: new Date(at).toLocaleString(), class: "ago" }, ago(at));
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

/** @type {(usage: Usage | null) => string | null} */
function spent(usage) {
  if (!usage) return null;
  const price = usage.usd === null ? "" : `, $${usage.usd.toFixed(2)}`;
  return `${compact(usage.input_tokens + usage.output_tokens)} tokens${price}`;
}
