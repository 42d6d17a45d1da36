// The fleet as the server last told it, and the state of the connection.

import { lines } from "./api.js";
import { keyOf, stateOf } from "./states.js";

const RETRY_MS = 1000;

export const live = {
  /** "connecting", "live", "lost" or "locked" */
  connection: "connecting",
  /** The context, its server, and the namespace if only one is shown. */
  about: null,
  /** Why the server cannot follow the cluster, if it cannot. */
  trouble: null,
  /** By `keyOf`. Null until the first list. */
  rows: null,
  /** Rises with each change. */
  version: 0,
};

const described = (row) => ({ ...row, key: keyOf(row), state: stateOf(row) });

function take({ about, fleet, changed, gone, trouble }) {
  live.connection = "live";
  live.version += 1;
  if (about) live.about = about;
  if (trouble) live.trouble = trouble;
  if (fleet) {
    live.rows = new Map(fleet.rows.map(described).map((row) => [row.key, row]));
    live.trouble = fleet.trouble;
  }
  if (changed) live.rows.set(keyOf(changed), described(changed));
  if (gone) live.rows.delete(keyOf(gone));
}

let following = null;

/** Follows the fleet until called again. A hidden tab lets go, since a browser opens only six connections to us. */
export async function follow(changed) {
  following?.abort();
  if (document.hidden && live.rows) return;
  const { signal } = (following = new AbortController());
  while (!signal.aborted) {
    let status = 0;
    try {
      for await (const message of lines("/api/fleet", signal)) {
        take(message);
        changed();
        if (document.hidden && live.rows) return following.abort();
      }
    } catch (failure) {
      status = failure.status;
    }
    if (signal.aborted) return;
    live.connection = status === 401 ? "locked" : "lost";
    changed();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
