// Makes a live element equal to a fresh one by the fewest changes. Nodes that stay are never moved,
// so focus, selection and the browser's scroll anchor stay too.

const keyOf = (node) => node.id || node.dataset?.key || "";

export function patch(live, fresh) {
  if (live.nodeType !== Node.ELEMENT_NODE) {
    if (live.nodeValue !== fresh.nodeValue) live.nodeValue = fresh.nodeValue;
    return;
  }
  // A change to its options would close a menu that is open.
  if (live.matches("select:focus, [data-held]")) return;
  patchAttributes(live, fresh);
  patchChildren(live, fresh);
}

function patchAttributes(live, fresh) {
  for (const name of live.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") live.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (live.getAttribute(name) !== value) live.setAttribute(name, value);
  }
}

function patchChildren(live, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const kept = new Map();
  for (const child of [...live.childNodes]) {
    const key = keyOf(child);
    if (key && keys.has(key)) kept.set(key, child);
    else if (key) child.remove();
  }

  let next = live.firstChild;
  const dropNext = () => {
    const dropped = next;
    next = next.nextSibling;
    dropped.remove();
  };
  for (const child of wanted) {
    const key = keyOf(child);
    const match = key ? kept.get(key) : next && !keyOf(next) && next;
    kept.delete(key);
    if (!match || match.nodeName !== child.nodeName) {
      live.insertBefore(child, next);
      continue;
    }
    while (next !== match && !keyOf(next)) dropNext();
    if (next === match) next = next.nextSibling;
    else live.insertBefore(match, next);
    patch(match, child);
  }
  while (next) dropNext();
}
