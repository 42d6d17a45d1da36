// What the controller reports: the main obstacle, drift, history and conditions.

import { h } from "../lib/dom.js";
import { ago, button, commit, empty, notice, pill, plural, table, tableRow, words } from "../lib/parts.js";
import { holdUrl } from "../lib/routes.js";
import { STATES, stateOf } from "../lib/states.js";

const looks = (state) => ({ tone: STATES[state].tone, icon: STATES[state].icon, key: state });

/** A hold and a refusal can stand side by side. Otherwise it is whatever keeps the Application from being Ready. */
export function headline({ row, status }) {
  const condition = (type) => status.conditions.find((condition) => condition.type === type);
  const notices = [];
  if (status.hold) {
    const action = h("a.button.primary", { href: holdUrl(row) }, "Review the hold");
    const title = `${plural(status.hold.count, "object")} held for approval`;
    notices.push(notice({ ...looks("held"), title, action }, h("p", null, status.hold.rules.join(", "))));
  }
  if (row.refused) {
    const { reason, message } = condition("Rendered");
    const title = `The render was refused: ${reason}`;
    notices.push(
      notice(
        { ...looks("refused"), title },
        h("pre", null, message),
        h("p", null, "The cluster stays as it was last synced."),
      ),
    );
  }
  const [state, ready] = [stateOf(row), condition("Ready")];
  if (!notices.length && state !== "ready") {
    const title = ready ? words(ready.reason) : "Waiting for the controller";
    notices.push(notice({ ...looks(state), title }, h("p", null, ready?.message)));
  }
  return h("div.stack", null, notices);
}

export function drift({ status }) {
  if (!status.drift?.length)
    return empty("check", "No drift", h("p", null, "No other writer is known to have changed a rendered field."));
  const row = ({ object, field, manager, time, reverted }) =>
    tableRow(`${object} ${field} ${time}`, [
      h("span.object-name", null, object),
      field ? h("code", null, field) : "The object was deleted",
      manager ? h("strong", null, manager) : h("span.faint", null, "Not recorded"),
      ago(time),
      reverted ? pill("good", "Reverted") : pill("warn", "Still there"),
    ]);
  return table(["Object", "Field", "Changed by", "When", "State"], status.drift.toReversed().map(row));
}

export function history({ row: { suspended }, status }, rollBack) {
  if (!status.history?.length) return empty("clock", "Never synced", h("p", null, "Each sync will be listed here."));
  const row = (sync, index) =>
    tableRow(`sync ${sync.id}`, [
      sync.id,
      commit(sync.revision),
      [ago(sync.deployedAt), h("span.faint.aside", null, new Date(sync.deployedAt).toLocaleString())],
      index === 0
        ? pill("good", "Latest")
        : button("Roll back", { class: "small", disabled: suspended, onclick: () => rollBack(sync) }),
    ]);
  return table(["Sync", "Revision", "Deployed", "Action"], status.history.toReversed().map(row));
}

// The others are bad news when they are true.
const GOOD_WHEN_TRUE = ["Ready", "Rendered"];

export function conditions({ status }) {
  if (!status.conditions.length)
    return empty("clock", "No conditions yet", h("p", null, "The controller has not looked at this Application."));
  const row = ({ type, status, reason, message, lastTransitionTime }) =>
    tableRow(type, [
      h("strong", null, type),
      pill(GOOD_WHEN_TRUE.includes(type) === (status === "True") ? "good" : "warn", status),
      [reason, message ? h("pre.soft", null, message) : null],
      ago(lastTransitionTime),
    ]);
  return table(["Condition", "Status", "Reason", "Since"], status.conditions.map(row));
}
