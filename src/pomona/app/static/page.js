// Small helpers for the page itself.

export const $ = (id) => document.getElementById(id);

/** Texts among the children stay text, whatever a file or a class is called. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function row(color, ...children) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = color;
  return element("div", { className: "row" }, swatch, ...children);
}

export const faint = (text) => element("span", { className: "faint" }, text);

let standing = {};
let timer = null;

function showNotice({ text, bad }) {
  Object.assign($("notice"), { textContent: text ?? "", hidden: !text }).classList.toggle("bad", Boolean(bad));
}

/** A hint or an error that holds until the next one. */
export function advise(text, bad = false) {
  standing = { text, bad };
  if (timer === null) showNotice(standing);
}

/** A message that passes. */
export function tell(text, bad = false) {
  showNotice({ text, bad });
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = null;
    showNotice(standing);
  }, bad ? 7000 : 3500);
}

/** An event handler whose failure is shown. */
export const guarded = (handler) => async (...given) => {
  try {
    await handler(...given);
  } catch (error) {
    tell(error.message, !error.isHint);
  }
};

export async function loadedPicture(address) {
  const picture = Object.assign(new Image(), { src: address });
  await picture.decode();
  return picture;
}
