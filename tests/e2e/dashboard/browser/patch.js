// Patches one random tree into the next. Gives the first fault, or null.

import("/js/lib/dom.js").then(({ h, patch }) => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;

  function child(depth) {
    const kind = random(6);
    if (kind < 2) return [null, `text ${random(3)}`][kind];
    const props = { key: kind > 3 ? `key ${random(5)}` : null, title: [null, "a", "b"][random(3)] };
    return h(["p", "span"][random(2)], props, children(depth - 1));
  }

  const children = (depth) => Array.from({ length: depth && random(7) }, () => child(depth));
  const first = (nodes, like) => nodes.find((it) => it?.props?.key === like.props.key && it.tagName === like.tagName);

  const root = h("div");
  for (let round = 0; round < 2000; round++) {
    const [before, wanted] = [[...root.children], children(3)];
    const html = wanted.map((it) => it?.outerHTML ?? it ?? "").join("");
    patch(root, wanted);
    if (root.innerHTML !== html) return `round ${round}: ${root.innerHTML} is not ${html}`;
    const isUnique = (node) => first(before, node) === first(before.toReversed(), node);
    const keyed = before.filter((node) => node.props.key && isUnique(node));
    if (keyed.some((node) => (first([...root.children], node) ?? node) !== node)) return `round ${round}: replaced`;
  }
  return null;
});
