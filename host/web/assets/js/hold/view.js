// What a hold would delete and why, and the button that approves it.

import { post, resource } from "../lib/api.js";
import { closeDialog, confirm } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { ago, button, commit, crumbs, empty, facts, failureNotice, notice, number } from "../lib/parts.js";
import { objectName, pill, placeholder, plural, statePill, table, tableRow } from "../lib/parts.js";
import { apiUrl, appUrl, fleetUrl, go } from "../lib/routes.js";
import { RULES } from "./rules.js";

const idOf = ({ group, kind, namespace, name }) => [group, kind, namespace, name].join("/");

// A child Application whose guard is loosened is changed, not deleted.
const loosens = ({ rules }) => rules.includes("GuardLoosened");
const effect = (hold) => `${loosens(hold) ? "change" : "delete"} ${plural(hold.count, "object")}`;

function kinds(objects) {
  const groups = [...Map.groupBy(objects, ({ kind }) => kind)];
  return h(
    "p.kinds",
    null,
    groups.map(([kind, all]) => pill("quiet", `${number(all.length)} × ${kind}`)),
  );
}

function reasons({ rules }) {
  const rule = (name) => h("li", null, h("strong", null, name), h("p", null, RULES[name]));
  return h(
    "section.card",
    null,
    h("header", null, h("h2", null, "Why it is held")),
    h("ul.rules", null, rules.map(rule)),
  );
}

/** `earlier` is the hold that was on the page before this one, if there was one. */
function objects(hold, earlier) {
  const known = earlier && new Set(earlier.objects.map(idOf));
  const row = (object) => {
    const isNew = Boolean(known) && !known.has(idOf(object));
    return tableRow(idOf(object), [
      [objectName(object), isNew && pill("bad", "New")],
      h("span.soft", null, object.message),
    ]);
  };
  const title = loosens(hold) ? "What would be deleted or loosened" : "What would be deleted";
  const header = h("header", null, h("h2", null, title), kinds(hold.objects));
  return h("section.card", { id: "held", key: hold.id }, header, table(["Object", "Why"], hold.objects.map(row)));
}

function unlisted({ count, objects }) {
  const title = `${number(count - objects.length)} of the ${number(count)} objects are not listed`;
  const why =
    "The rest are in the inventory, a Secret in holdfast-system that could not be read. An approval covers them too.";
  return count > objects.length && notice({ tone: "warn", icon: "alert", title, key: "unlisted" }, h("p", null, why));
}

export function holdView(redraw, app) {
  const current = resource(apiUrl(app, "/hold"), changed);
  /** The hold on the page. Only the person replaces it with one of another id. */
  let shown = null;
  let earlier = null;
  let approval = null;

  const isOutdated = () => current.value.hold?.id !== shown.id;
  const isApproved = () => approval?.isDone || current.value.approved;

  function changed() {
    const hold = current.value?.hold;
    if (hold && (!shown || hold.id === shown.id)) shown = hold;
    if (shown && isOutdated()) closeDialog();
    redraw();
  }

  function showLatest() {
    [earlier, shown, approval] = [shown, current.value.hold, null];
    redraw();
  }

  async function approve(id) {
    const mine = (approval = { isSending: true });
    redraw();
    await post(apiUrl(app, "/approve"), { id }).then(
      () => (mine.isDone = true),
      (failure) => (mine.failure = failure),
    );
    mine.isSending = false;
    redraw();
    current.load();
  }

  function ask(hold) {
    const { id, objects } = hold;
    confirm(
      { title: `Approve hold ${id}?`, label: `Approve and ${effect(hold)}`, tone: "danger", act: () => approve(id) },
      h(
        "p",
        null,
        `Holdfast will go ahead with all that this hold of ${app.name} covers. A deletion cannot be undone.`,
      ),
      kinds(objects),
    );
  }

  function outcome() {
    const say = (tone, icon, title, action, text) =>
      notice({ tone, icon, title, action, role: "alert", key: title }, h("p", null, text));
    const back = h("a.button", { href: appUrl(app) }, `Go to ${app.name}`);
    if (isOutdated() && current.value.hold) {
      const show = button("Show the new hold", { class: "primary", id: "show-latest", onclick: showLatest });
      const text = `It now covers ${plural(current.value.hold.count, "object")}. The list below is the old one, and cannot be approved.`;
      return say("warn", "alert", "This hold has changed", show, text);
    }
    if (isOutdated()) {
      if (approval?.isDone) return say("good", "check", "Approved and released", back, "The hold has ended.");
      return say("quiet", "check", "This hold has ended", back, "It was approved elsewhere, or its cause is gone.");
    }
    if (approval?.failure) return failureNotice("The hold was not approved", approval.failure);
    const next = current.value.suspended
      ? "It takes effect once the Application is resumed."
      : "Waiting for the controller…";
    return isApproved() && say("good", "check", "Approved", null, next);
  }

  function decision(hold) {
    const disabled = isOutdated() || isApproved() || Boolean(approval?.isSending);
    const details = [
      ["Hold", h("code", null, hold.id)],
      ["Commit", commit(hold.revision)],
      ["Began", ago(hold.since)],
    ];
    return h(
      "section.card.decision",
      null,
      facts(details),
      button("Approve this hold…", { class: "danger", id: "approve", disabled, onclick: () => ask(hold) }),
      h("p.soft", null, "If this is a mistake, revert the commit and the hold clears. To approve from a terminal:"),
      h("pre.command", null, hold.approve),
    );
  }

  function page() {
    const trail = crumbs(h("a", { href: appUrl(app) }, app.name), h("span", { "aria-current": "page" }, "Hold"));
    if (!shown) {
      const text = h("p", null, `No deletion of ${app.name} waits for an approval.`);
      return [trail, h("div.card", null, empty("check", "Nothing is held", text))];
    }
    const title = h("h1", null, `${app.name} would ${effect(shown)}`);
    return [
      trail,
      h(
        "div.heading",
        null,
        title,
        !isOutdated() && statePill("held"),
        h("a.button.last", { href: appUrl(app) }, "Open the Application"),
      ),
      outcome(),
      unlisted(shown),
      h(
        "div.columns",
        { class: isOutdated() && "outdated" },
        h("div.stack", null, reasons(shown), objects(shown, earlier)),
        decision(shown),
      ),
    ];
  }

  const draw = () => placeholder(app, current) ?? page();
  return { title: `Hold of ${app.name}`, draw, load: current.load, up: () => go(fleetUrl()) };
}
