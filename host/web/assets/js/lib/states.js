// What each status is called and how it looks.

/** From most to least in need of a person, which is the order of the fleet. */
export const STATES = {
  held: { label: "Held", tone: "held", icon: "shield" },
  refused: { label: "Refused", tone: "bad", icon: "ban" },
  failing: { label: "Failing", tone: "fail", icon: "alert" },
  outOfSync: { label: "Out of sync", tone: "warn", icon: "differs" },
  progressing: { label: "Progressing", tone: "busy", icon: "clock" },
  suspended: { label: "Suspended", tone: "quiet", icon: "pause" },
  ready: { label: "Ready", tone: "good", icon: "check" },
};

export const SYNC = {
  Synced: STATES.ready,
  OutOfSync: STATES.outOfSync,
  Unknown: { tone: "quiet", icon: "question" },
};

export const HEALTH = {
  Healthy: STATES.ready,
  Progressing: STATES.progressing,
  Degraded: STATES.failing,
  Missing: { tone: "warn", icon: "missing" },
  Suspended: STATES.suspended,
  Unknown: SYNC.Unknown,
};

export const keyOf = ({ namespace, name }) => `${namespace}/${name}`;

// By the reason of the Ready condition, which is empty until the controller has looked.
const UNDER_WAY = ["", "Syncing", "Progressing", "DependencyNotReady", "Deleting"];

export function stateOf({ held, refused, suspended, reason, health }) {
  if (held !== null) return "held";
  if (suspended) return "suspended";
  if (refused) return "refused";
  if (reason === "Synced") return "ready";
  if (health === "Degraded") return "failing";
  if (reason === "OutOfSync" || reason === "RolledBack") return "outOfSync";
  return UNDER_WAY.includes(reason) ? "progressing" : "failing";
}
