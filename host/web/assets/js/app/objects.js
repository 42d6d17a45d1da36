// The Application's live objects, and under each what it owns.

import { resource } from "../lib/api.js";
import { h } from "../lib/dom.js";
import {
  button,
  empty,
  failureNotice,
  loading,
  mark,
  number,
  objectName,
  pill,
  plural,
  searchBox,
} from "../lib/parts.js";
import { apiUrl, appUrl } from "../lib/routes.js";
import { HEALTH } from "../lib/states.js";

// How many are drawn before the person asks for more.
const PAGE = 200;

const MARKS = { Held: ["held", "Held"], OutOfSync: ["warn", "Out of sync"], Kept: ["quiet", "Kept"] };

const anywhere = (node, test) => test(node) || node.children.some((child) => anywhere(child, test));
const isUnwell = ({ mark, health }) => Boolean(mark) || (Boolean(health) && health !== "Healthy");

function presence({ health, presence }) {
  if (health) return mark(HEALTH, health);
  return h("span.mark.faint", null, presence === "Live" ? "Exists" : "Not seen");
}

function branch(node, depth, home) {
  // An owned object is in its owner's namespace.
  const name = objectName(depth > 0 || node.namespace === home ? { ...node, namespace: "" } : node);
  const isChild = node.group === "holdfast.dev" && node.kind === "Application" && node.presence === "Live";
  const note = [node.note, node.healthMessage].filter(Boolean).join("; ");
  return h(
    "li",
    { key: [node.group, node.kind, node.namespace, node.name].join("/") },
    h(
      "div.node",
      { style: `--depth: ${depth}`, ...(!isChild && { tabindex: -1, "data-step": true }) },
      h("div.node-name", null, isChild ? h("a", { href: appUrl(node), "data-step": true }, name) : name),
      presence(node),
      h("div.node-note", null, node.hook && pill("quiet", "Hook"), node.mark && pill(...MARKS[node.mark]), note),
    ),
    node.children.length > 0 &&
      h(
        "ul",
        null,
        node.children.map((child) => branch(child, depth + 1, home)),
      ),
  );
}

export function objectsTab(redraw, app) {
  const tree = resource(apiUrl(app, "/objects"), redraw);
  let search = "";
  let limit = PAGE;

  function find(text) {
    [search, limit] = [text, PAGE];
    redraw();
  }

  function showMore() {
    limit += PAGE * 5;
    redraw();
  }

  /** Those that need a look come first. */
  function matching() {
    const words = search.toLowerCase().split(/\s+/);
    const matches = ({ kind, namespace, name }) =>
      words.every((word) => `${kind} ${namespace}/${name}`.toLowerCase().includes(word));
    const found = tree.value.objects.filter((node) => anywhere(node, matches));
    const { true: unwell = [], false: well = [] } = Object.groupBy(found, (node) => anywhere(node, isUnwell));
    return [...unwell, ...well];
  }

  function draw({ row }) {
    if (tree.failure?.status) return h("div.padded", null, failureNotice("Cannot read the objects", tree.failure));
    if (!tree.value) return loading("Reading the objects…");
    const { objects, gaps } = tree.value;
    const notes = gaps.map((gap) => h("p.tree-note", null, gap));
    if (!objects.length) return [empty("box", "No objects to show"), notes];
    const found = matching();
    const count = `${found.length < objects.length ? `${number(found.length)} of ` : ""}${plural(objects.length, "object")}`;
    return [
      h("div.tree-tools", null, searchBox("Filter by kind or name", search, find), h("span.faint", null, count)),
      h(
        "ul.tree",
        null,
        found.slice(0, limit).map((node) => branch(node, 0, row.target)),
      ),
      found.length > limit && h("p.tree-note", null, button("Show more", { class: "small", onclick: showMore })),
      notes,
    ];
  }

  return { draw, load: tree.load };
}
