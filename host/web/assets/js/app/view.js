// One Application.

import { resource } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, commit, crumbs, facts, mark, placeholder, plural, statePill } from "../lib/parts.js";
import { apiUrl, fleetUrl, go, query, setQuery } from "../lib/routes.js";
import { HEALTH, SYNC, stateOf } from "../lib/states.js";
import { actions } from "./actions.js";
import { diffTab } from "./diff.js";
import { objectsTab } from "./objects.js";
import { pipeline } from "./pipeline.js";
import { conditions, drift, headline, history } from "./status.js";

function overview({ row, automation, status }) {
  const extras = [automation?.prune && "prune", automation?.selfHeal && "heal"].filter(Boolean);
  return facts([
    ["Sync", mark(SYNC, row.sync)],
    ["Health", mark(HEALTH, row.health)],
    ["Revision", row.revision ? commit(row.revision) : "None"],
    ["Last sync", ago(status.history?.at(-1)?.deployedAt)],
    ["Rendered", plural(status.objects, "object")],
    ["Policy", automation ? ["Auto", ...extras].join(", ") : "Manual"],
  ]);
}

export function appView(redraw, app) {
  const detail = resource(apiUrl(app), redraw);
  const [acting, objects, diff] = [actions, objectsTab, diffTab].map((part) => part(redraw, app));
  const tabs = {
    objects: { label: "Objects", draw: objects.draw },
    diff: { label: "Diff", draw: diff.draw },
    drift: { label: "Drift", draw: drift, count: (status) => status.drift?.length },
    history: {
      label: "History",
      draw: (value) => history(value, acting.rollBack),
      count: (status) => status.history?.length,
    },
    conditions: { label: "Conditions", draw: conditions },
  };
  const names = Object.keys(tabs);
  let open = names.find((name) => name === query().get("tab")) ?? "objects";

  function load() {
    detail.load();
    if (open === "objects") objects.load();
  }

  function choose(name) {
    open = name;
    setQuery({ tab: name === "objects" ? "" : name });
    redraw();
    document.getElementById(`tab-${name}`).focus();
    load();
  }

  function tabList(status) {
    const onkeydown = ({ key }) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (by) choose(names.at((names.indexOf(open) + by) % names.length));
    };
    const tab = ([name, { label, count }]) => {
      const state = { "aria-selected": name === open, "aria-controls": "panel", tabindex: name === open ? 0 : -1 };
      const badge = count?.(status) ? h("span.count", null, count(status)) : null;
      return h(
        "button",
        { type: "button", role: "tab", id: `tab-${name}`, ...state, onclick: () => choose(name) },
        label,
        badge,
      );
    };
    return h("div.tabs", { role: "tablist", onkeydown }, Object.entries(tabs).map(tab));
  }

  function page() {
    const { value } = detail;
    const panel = { key: open, id: "panel", role: "tabpanel", "aria-labelledby": `tab-${open}` };
    return [
      crumbs(h("span", null, app.namespace), h("span", { "aria-current": "page" }, app.name)),
      h("div.heading", null, h("h1", null, app.name), statePill(stateOf(value.row)), acting.buttons(value)),
      acting.outcome(value),
      headline(value),
      h("section.card.overview", { "aria-label": "Overview" }, overview(value), pipeline(value)),
      h("section.card", null, tabList(value.status), h("div", panel, tabs[open].draw(value))),
    ];
  }

  return { title: app.name, draw: () => placeholder(app, detail) ?? page(), load, up: () => go(fleetUrl()) };
}
