// Which rows the fleet shows, and in what order.

import { STATES } from "../lib/states.js";

export const NO_FILTERS = { q: "", state: "", namespace: "", sync: "", health: "" };

const RANKS = Object.fromEntries(Object.keys(STATES).map((state, rank) => [state, rank]));
const compare = (a, b) => (a < b ? -1 : Number(a > b));

export const sorted = (rows) =>
  [...rows].sort((a, b) => RANKS[a.state] - RANKS[b.state] || compare(a.name, b.name) || compare(a.key, b.key));

function hasWord(row, word) {
  const labels = () => Object.entries(row.labels).map(([name, value]) => `${name}=${value}`.toLowerCase());
  if (word.includes("=")) return labels().some((label) => label.startsWith(word));
  row.text ??= [row.key, row.repository, row.path, row.cluster, row.target, row.reason, row.revision]
    .join(" ")
    .toLowerCase();
  return row.text.includes(word);
}

/** Those that pass every filter but the state, so that each state can show how many it would leave. */
export function matching(rows, filters) {
  const words = filters.q.toLowerCase().split(/\s+/).filter(Boolean);
  const fields = ["namespace", "sync", "health"].filter((field) => filters[field]);
  return rows.filter(
    (row) => fields.every((field) => row[field] === filters[field]) && words.every((word) => hasWord(row, word)),
  );
}
