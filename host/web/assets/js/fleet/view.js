// Every Application, with those that need a person on top.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { live } from "../lib/live.js";
import { button, empty, loading, number, searchBox, words } from "../lib/parts.js";
import { fleetUrl, query, setQuery } from "../lib/routes.js";
import { HEALTH, STATES, SYNC } from "../lib/states.js";
import { NO_FILTERS, matching, sorted } from "./filters.js";
import { drawTable, focusRow } from "./rows.js";

/** The row that last had the focus, which gets it back on return from another view. */
let selected = null;

export function fleetView(redraw) {
  let filters = { ...NO_FILTERS, ...Object.fromEntries(query()) };
  let returnsTo = selected;
  let found = null;
  fleetUrl();

  function filter(changes) {
    filters = { ...filters, ...changes };
    setQuery(changes);
    fleetUrl();
    selected = null;
    redraw();
  }

  /** Worked out once for each change, not for each frame of scrolling. */
  function find() {
    if (found?.version === live.version && found.filters === filters) return found;
    const all = found?.version === live.version ? found.all : sorted(live.rows.values());
    const matches = matching(all, filters);
    const counts = Object.fromEntries(Object.keys(STATES).map((state) => [state, 0]));
    for (const { state } of matches) counts[state] += 1;
    const shown = filters.state ? matches.filter(({ state }) => state === filters.state) : matches;
    const namespaces = [...new Set(all.map(({ namespace }) => namespace))].sort();
    return (found = { version: live.version, filters, all, counts, shown, namespaces });
  }

  function tile([state, { label, tone, icon: iconName }], counts) {
    const isPressed = filters.state === state;
    const onclick = () => filter({ state: isPressed ? "" : state });
    return h(
      "button.tile",
      { type: "button", class: counts[state] ? tone : "none", "data-state": state, "aria-pressed": isPressed, onclick },
      h("span.tile-label", null, icon(iconName), label),
      h("strong", null, number(counts[state])),
    );
  }

  function summary(counts) {
    const present = Object.keys(STATES).filter((state) => counts[state]);
    const share = (state) => h("span", { class: STATES[state].tone, style: `flex-grow: ${counts[state]}` });
    return h(
      "section.card.summary",
      { "aria-label": "Filter by state" },
      h(
        "div.tiles",
        null,
        Object.entries(STATES).map((entry) => tile(entry, counts)),
      ),
      h("div.shares", { "aria-hidden": true }, present.map(share)),
    );
  }

  function choice(field, any, values) {
    const onchange = ({ target }) => filter({ [field]: target.value });
    const all = new Set(["", ...values, filters[field]]);
    const options = [...all].map((value) => h("option", { value }, value ? words(value) : any));
    return h("select", { "aria-label": field, name: field, value: filters[field], onchange }, options);
  }

  function toolbar(namespaces) {
    return h(
      "div.toolbar",
      { role: "search" },
      searchBox("Search names, paths, or label=value", filters.q, (q) => filter({ q })),
      !live.about?.namespace && choice("namespace", "All namespaces", namespaces),
      choice("sync", "Any sync status", Object.keys(SYNC)),
      choice("health", "Any health", Object.keys(HEALTH)),
    );
  }

  function list({ all, shown }) {
    if (shown.length) return drawTable(shown, selected, (key) => (selected = key));
    if (all.length) {
      const clear = button("Clear the filters", { onclick: () => filter(NO_FILTERS) });
      return h("div.card", null, empty("search", "No Application matches", clear));
    }
    const how = ["Create one with ", h("code", null, "kubectl apply"), ", and it appears here at once."];
    return h("div.card", null, empty("box", "No Applications yet", h("p", null, how)));
  }

  function heading({ all, shown }) {
    const count = number(all.length);
    const scope = live.about.namespace ? `in ${live.about.namespace}` : "in all namespaces";
    const text = `${shown.length < all.length ? `${number(shown.length)} of ` : ""}${count} ${scope}`;
    return h("div.heading", null, h("h1", null, "Applications"), h("p.faint", { id: "count", role: "status" }, text));
  }

  return {
    title: "Applications",
    showsFleet: true,
    draw() {
      if (!live.rows) return loading("Listing Applications…");
      const found = find();
      return [heading(found), summary(found.counts), toolbar(found.namespaces), list(found)];
    },
    drawn() {
      if (returnsTo) focusRow(returnsTo);
      returnsTo = null;
    },
    step(by) {
      const shown = live.rows ? find().shown : [];
      const from = document.activeElement.matches("input") ? -1 : shown.findIndex(({ key }) => key === selected);
      const key = (selected = shown[Math.max(0, from + by)]?.key ?? selected);
      redraw();
      focusRow(key);
    },
    up: () => filter(NO_FILTERS),
  };
}
