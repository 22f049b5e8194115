// Every node is built here, from text and never from markup, so users' text stays text.

/** Makes an element. Attributes named on* are listeners; null and false ones are left out. */
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Replaces an element's children. Arrays are flattened; null and false are left out. */
export function show(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(present));
}

/** Is show for live content. It changes only what differs, so a selection, the focus and a click that has begun all last. */
export function patch(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const { id } = focused;
  patchChildren(parent, [...h('div', null, children).childNodes]);
  if (id) document.getElementById(id)?.focus({ preventScroll: true });
  if (focused) rescueFocus();
}

function patchChildren(parent, fresh) {
  const old = [...parent.childNodes];
  for (const surplus of old.splice(fresh.length)) surplus.remove();
  fresh.forEach((node, index) => (old[index] ? patchNode(old[index], node) : parent.append(node)));
}

function patchNode(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    if (name === 'style') old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  patchChildren(old, [...fresh.childNodes]);
}

/** Gives the focus to the page's heading if what had it is gone, so that the keyboard does not start again from the top. */
export function rescueFocus() {
  const focused = document.activeElement;
  if (focused === document.body || focused.disabled || focused.hidden) document.querySelector('h1')?.focus({ preventScroll: true });
}

const present = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith('on')) element[name] = value;
    // The content security policy forbids a style attribute, but not this.
    else if (name.startsWith('--')) element.style.setProperty(name, value);
    else if (present(value)) element.setAttribute(name, value === true ? '' : value);
  }
  show(element, children);
  return element;
}
