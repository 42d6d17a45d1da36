// The one modal dialog.

import { h } from "./dom.js";
import { button } from "./parts.js";

const dialog = document.getElementById("dialog");

export const isDialogOpen = () => dialog.open;
export const closeDialog = () => dialog.close();

/** `buttons` come after the one that closes it, which has the focus. */
export function showDialog(title, body, closeLabel, ...buttons) {
  const close = button(closeLabel, { autofocus: true, onclick: closeDialog });
  dialog.replaceChildren(h("h2", { id: "dialog-title" }, title), ...body, h("footer", null, close, buttons));
  dialog.showModal();
}

/** Runs `act` if the person agrees. */
export function confirm({ title, label, tone = "primary", act }, ...body) {
  const onclick = () => {
    closeDialog();
    act();
  };
  showDialog(title, body, "Cancel", button(label, { class: tone, onclick, id: "confirm" }));
}
