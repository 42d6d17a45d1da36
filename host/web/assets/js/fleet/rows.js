// The fleet's table. Only the rows in sight exist, so its cost does not grow with the fleet.

import { h } from "../lib/dom.js";
import { commit, mark, plural, statePill } from "../lib/parts.js";
import { appUrl, holdUrl } from "../lib/routes.js";
import { HEALTH, SYNC } from "../lib/states.js";

const ROW_HEIGHT = 56;
const SPARE_ROWS = 6;
const COLUMNS = {
  name: "Application",
  state: "State",
  sync: "Sync",
  health: "Health",
  source: "Source",
  revision: "Revision",
};

const cell = (column, ...content) => h("div", { role: "cell", class: `column-${column}` }, content);

function detail({ state, held, reason, message }) {
  if (state === "held") return `${plural(held, "object")} held for approval`;
  if (state === "ready" || state === "suspended") return "";
  if (!reason) return "Waiting for the controller";
  return state === "refused" ? `${reason}: ${message}` : message || reason;
}

/** The Application's namespace, and where it deploys to if that is elsewhere. */
function whereabouts({ namespace, cluster, target }) {
  const destination = [cluster, target].filter(Boolean).join("/");
  return destination && destination !== namespace ? `${namespace} → ${destination}` : namespace;
}

function drawRow(row, index, select) {
  const href = row.state === "held" ? holdUrl(row) : appUrl(row);
  const props = { key: row.key, role: "row", "aria-rowindex": index + 2, class: `is-${row.state}` };
  const repository = row.repository.replace(/^[a-z+]+:\/\/|\.git$/g, "");
  return h(
    "div.row",
    { ...props, style: `top: ${index * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px` },
    cell("name", h("a", { href, onfocus: () => select(row.key) }, row.name), h("small", null, whereabouts(row))),
    cell("state", statePill(row.state), h("span.detail", null, detail(row))),
    cell("sync", mark(SYNC, row.sync)),
    cell("health", mark(HEALTH, row.health)),
    cell("source", h("span", null, row.path || "."), h("small", null, repository)),
    cell("revision", commit(row.revision), h("small", null, plural(row.objects, "object"))),
  );
}

/** The row with the key `selected` is drawn even out of sight, so that it keeps the focus. */
export function drawTable(rows, selected, select) {
  const above = -(document.getElementById("rows")?.getBoundingClientRect().top ?? 0);
  const inSight = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const first = Math.max(0, Math.min(Math.floor(above / ROW_HEIGHT) - SPARE_ROWS, rows.length - inSight));
  const isDrawn = (row, index) => (index >= first && index < first + inSight) || row.key === selected;
  const drawn = rows.flatMap((row, index) => (isDrawn(row, index) ? [drawRow(row, index, select)] : []));
  const headings = Object.entries(COLUMNS).map(([column, name]) =>
    h("div", { role: "columnheader", class: `column-${column}` }, name),
  );
  return h(
    "div.card.fleet",
    { key: "table", role: "table", "aria-label": "Applications", "aria-rowcount": rows.length + 1 },
    h("div.row.headings", { role: "row", "aria-rowindex": 1 }, headings),
    h("div", { id: "rows", role: "rowgroup", style: `height: ${rows.length * ROW_HEIGHT}px` }, drawn),
  );
}

export function focusRow(key) {
  const row = [...(document.getElementById("rows")?.children ?? [])].find((row) => row.props.key === key);
  row?.querySelector("a").focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}
