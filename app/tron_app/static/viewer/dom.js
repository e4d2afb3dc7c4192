// Building elements. Strings among an element's children stay text.

export function html(tag, { style, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const card = (name, ...children) => html("div", { className: `card ${name}` }, ...children);

/** A seat's number on its colour. */
export function badge(replay, seat) {
  return html("span", { className: "badge", style: { background: replay.seats[seat].colour } }, `${seat + 1}`);
}

/** Replace an element's children only if `key` has changed, so that they keep the focus. */
export function rebuild(element, key, makeChildren) {
  const text = JSON.stringify(key);
  if (element.dataset.key === text) return;
  element.dataset.key = text;
  element.replaceChildren(...makeChildren());
}
