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

/** Is show for live content: a link that had the focus keeps it. */
export function refresh(parent, ...children) {
  const links = () => [...parent.querySelectorAll('a')];
  const focused = links().indexOf(document.activeElement);
  show(parent, children);
  links()[focused]?.focus({ preventScroll: true });
}

const present = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    // The content security policy forbids a style attribute, but not this.
    else if (name.startsWith('--')) element.style.setProperty(name, value);
    else if (present(value)) element.setAttribute(name, value === true ? '' : value);
  }
  show(element, children);
  return element;
}
