// Builds and updates the page. Every string becomes a text node or an attribute's value, and none is ever parsed.

const SVG = "http://www.w3.org/2000/svg";

// Control characters, and the marks that reorder text so that one name reads as another.
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const visible = (text) => String(text).replaceAll("\r\n", "\n").replace(INVISIBLE, escaped);

/** An element. `tag` may carry classes, as in "span.pill.bad". A `key` says which element this is in a `patch`. */
export function h(tag, props, ...children) {
  const [name, ...classes] = tag.split(".");
  const all = [...classes, props?.class].filter(Boolean).join(" ");
  const element =
    name === "svg" || name === "path" ? document.createElementNS(SVG, name) : document.createElement(name);
  for (const child of nodes(children)) element.append(child);
  setProps(element, { ...props, class: all || null });
  return element;
}

/** Makes `parent` hold `children`, keeping the nodes that it can, and with them focus, selection and scrolling. */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  reconcile(parent, nodes(children));
  // An element that is moved loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

// What is left out stays as an empty node, so that its siblings keep their places when it appears.
function nodes(children) {
  return children.flat(Infinity).map((child) => {
    if (child instanceof Node) return child;
    return new Text(child === null || child === undefined || child === false ? "" : visible(child));
  });
}

const keyOf = (node) => node?.props?.key && `${node.nodeName} ${node.props.key}`;
const isGap = (node) => node instanceof Text && node.data === "";

function reconcile(parent, wanted) {
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const node of [...parent.childNodes].filter(keyOf)) {
    if (keys.has(keyOf(node))) keyed.set(keyOf(node), node);
    else node.replaceWith(new Text());
  }
  let place = parent.firstChild;
  const dropPlace = () => {
    const spare = place;
    place = place.nextSibling;
    spare.remove();
  };
  for (const next of wanted) {
    const kept = keyed.get(keyOf(next));
    keyed.delete(keyOf(next));
    // Gaps make way for a kept node, so that it need not be moved.
    while (kept && isGap(place)) dropPlace();
    const isReusable = !keyOf(next) && !keyOf(place) && place?.nodeName === next.nodeName;
    const old = kept ?? (isReusable ? place : null);
    if (!old && place && !keyOf(place)) dropPlace();
    const node = old ? update(old, next) : next;
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
  while (place) dropPlace();
}

function update(old, next) {
  if (old instanceof Text) {
    if (old.data !== next.data) old.data = next.data;
  } else {
    reconcile(old, [...next.childNodes]);
    setProps(old, next.props);
  }
  return old;
}

function setProps(element, props) {
  const before = element.props ?? {};
  element.props = props;
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "value") {
      if (element.value !== value) element.value = value ?? "";
    } else if (name === "key" || value === before[name]) {
      continue;
    } else if (name.startsWith("on")) {
      element[name] = value;
    } else if (name === "style") {
      // The content security policy allows this, and forbids the attribute.
      element.style.cssText = value ?? "";
    } else if (value === null || value === undefined || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, visible(value));
    }
  }
}
