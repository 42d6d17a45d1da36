// Shows the view that the address names, and draws it again when anything changes.
//
// A view has a `title`, `draw` to give its elements, and `up` for Esc. It may have `load` to read what it shows,
// `drawn` for after each draw, `step` for j and k, and `showsFleet` if any change or scrolling concerns it.

import { appView } from "./app/view.js";
import { fleetView } from "./fleet/view.js";
import { holdView } from "./hold/view.js";
import { onKey, showHelp } from "./keys.js";
import { signIn } from "./lib/api.js";
import { closeDialog } from "./lib/dialog.js";
import { patch } from "./lib/dom.js";
import { follow, live } from "./lib/live.js";
import { go, route } from "./lib/routes.js";
import { keyOf } from "./lib/states.js";
import { drawShell, locked } from "./shell.js";

// Pods and Approvals change without their Application, and "just now" gets old.
const LOOK_AGAIN_MS = 5000;

const VIEWS = { fleet: fleetView, apps: appView, holds: holdView };
const main = document.getElementById("view");
let view = null;
let row = null;
let isLocked = false;
let isDrawDue = false;

function draw() {
  isDrawDue = false;
  isLocked = live.connection === "locked";
  drawShell(showHelp);
  patch(main, isLocked ? locked() : view.draw());
  view.drawn?.();
}

function drawSoon() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

const currentRow = ({ app } = route()) => app && live.rows?.get(keyOf(app));

function open() {
  const { view: name, app } = route();
  closeDialog();
  view = VIEWS[name](draw, app);
  row = currentRow();
  document.title = `${view.title} · Holdfast`;
  main.replaceChildren();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  view.load?.();
  draw();
}

function fleetChanged() {
  if (row !== currentRow()) view.load?.();
  row = currentRow();
  // A long list of objects is not drawn again because another Application changed.
  if (view.showsFleet || isLocked !== (live.connection === "locked")) drawSoon();
  else drawShell(showHelp);
}

function onClick(event) {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
}

async function start() {
  await signIn();
  follow(fleetChanged);
  open();
}

history.scrollRestoration = "manual";
await start();
// A new link, pasted into a tab that is already here, changes only the fragment.
addEventListener("popstate", () => (location.hash ? start() : open()));
addEventListener("click", onClick);
addEventListener("keydown", (event) => onKey(event, view));
addEventListener("resize", drawSoon);
addEventListener("scroll", () => view.showsFleet && drawSoon(), { passive: true });
document.addEventListener("visibilitychange", () => follow(fleetChanged));
setInterval(() => document.hidden || (view.load ?? drawSoon)(), LOOK_AGAIN_MS);
