// The small pieces that every view uses.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { fleetUrl } from "./routes.js";
import { STATES } from "./states.js";

const NUMBER = new Intl.NumberFormat("en");

export const number = (count) => NUMBER.format(count);
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** "OutOfSync" becomes "Out of sync". */
export const words = (name) => name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** Commits are shortened, and a chart's version is not. */
export const shortRevision = (revision) => revision.replace(/\b([0-9a-f]{7})[0-9a-f]{33,}/g, "$1");

export const commit = (revision) => h("code.commit", { title: revision }, shortRevision(revision));

const UNITS = { d: 86400, h: 3600, min: 60 };

export function ago(timestamp) {
  if (!timestamp) return h("span.faint", null, "Never");
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? [];
  const text = unit ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
  return h("time", { datetime: timestamp, title: timestamp }, text);
}

export const pill = (tone, ...content) => h("span.pill", { class: tone }, content);

export const statePill = (state) => pill(STATES[state].tone, icon(STATES[state].icon), STATES[state].label);

/** A status of `SYNC` or `HEALTH`, as an icon and a word. */
export function mark(looks, status) {
  const look = looks[status] ?? looks.Unknown;
  return h("span.mark", { class: look.tone }, icon(look.icon), words(status));
}

export const button = (label, props, iconName) =>
  h("button.button", { type: "button", key: label, ...props }, iconName && icon(iconName), label);

export function searchBox(hint, value, changed) {
  const props = {
    type: "search",
    name: "q",
    placeholder: hint,
    "aria-label": hint,
    spellcheck: "false",
    autocomplete: "off",
  };
  const box = h("input", { ...props, value, oninput: ({ target }) => changed(target.value) });
  return h("label.search", null, icon("search"), box, h("kbd", { "aria-hidden": true }, "/"));
}

export function notice({ tone, icon: iconName, title, action, ...props }, ...body) {
  const text = h("div.notice-text", null, h("h2", null, title), body);
  return h("section.notice", { class: tone, ...props }, icon(iconName), text, action);
}

export const failureNotice = (title, { message }) =>
  notice({ tone: "bad", icon: "alert", title, role: "alert", key: "failure" }, h("pre", null, message));

export const empty = (iconName, title, ...body) =>
  h("div.empty", null, h("span.empty-icon", null, icon(iconName)), h("h2", null, title), body);

export const loading = (what) => h("div.empty", { role: "status" }, h("span.spinner"), h("p", null, what));

export const objectName = ({ kind, namespace, name }) => [
  h("span.kind", null, kind),
  " ",
  h("span.object-name", null, namespace ? h("span.faint", null, `${namespace}/`) : null, name),
];

export function table(headings, rows) {
  const head = h(
    "tr",
    null,
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h("div.scrolls", null, h("table", null, h("thead", null, head), h("tbody", null, rows)));
}

/** A row that j and k stop at. */
export const tableRow = (key, cells) =>
  h(
    "tr",
    { key, tabindex: -1, "data-step": true },
    cells.map((cell) => h("td", null, cell)),
  );

/** Pairs of a name and a value. One that is false is left out. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    null,
    pairs.filter(Boolean).map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value))),
  );

export const crumbs = (...rest) =>
  h(
    "nav.crumbs",
    { "aria-label": "Breadcrumb" },
    h("a", { href: fleetUrl() }, "Applications"),
    rest.map((crumb) => [icon("chevron"), crumb]),
  );

/** What to show in place of a view whose `resource` has nothing to show, if that is so. */
export function placeholder({ name }, { value, failure }) {
  // With no answer at all, the banner says so and the last value stays.
  if (value && !failure?.status) return null;
  if (!failure) return loading(`Reading ${name}…`);
  const title = failure.status === 404 ? `There is no Application ${name}` : `Cannot read ${name}`;
  return [crumbs(), h("div.card", null, empty("question", title, h("p", null, failure.message)))];
}
