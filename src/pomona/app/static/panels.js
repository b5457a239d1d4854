// The side panel's lists and figures.

import { $, element, faint, row } from "./page.js";
import { REJECT } from "./stage.js";

const shown = new Map();

/** Whether a list has other content than before. Building it again would lose the focus and any click under way. */
function differs(list, ...content) {
  const before = shown.get(list);
  return shown.set(list, JSON.stringify(content)).get(list) !== before;
}

function classRow(at) {
  const name = element("input", { type: "text", maxLength: 80, ariaLabel: `Name of class ${at + 1}`, title: at ? "Click to rename" : "" });
  const count = element("button", { title: "Click to count this class or not. Sky and leaves need not be.", hidden: at === 0 });
  return row("", name, count, at < 9 ? element("kbd", {}, at + 1) : "");
}

/** The rows are kept and changed in place, since one may be typed in or clicked on meanwhile. */
export function showClasses(classes, chosen, counts, { onChoose, onChange }) {
  const list = $("classes");
  while (list.children.length > classes.length) list.lastChild.remove();
  classes.forEach((one, at) => {
    const line = list.children[at] ?? list.appendChild(classRow(at));
    const [swatch, name, count] = line.children;
    swatch.style.background = one.color;
    Object.assign(line, { ariaCurrent: one.label === chosen, onclick: (event) => event.target !== count && onChoose(one.label) });
    if (document.activeElement !== name) name.value = one.name;
    name.readOnly = at === 0 || one.label !== chosen;
    name.onfocus = () => name.readOnly && onChoose(one.label);
    name.onpointerdown = (event) => name.readOnly && (event.preventDefault(), document.activeElement.blur());
    name.onkeydown = (event) => {
      if (event.key === "Escape") name.value = one.name;
      if (["Enter", "Escape"].includes(event.key)) name.blur();
    };
    name.onchange = () => name.value.trim() && name.value !== one.name && onChange({ ...one, name: name.value.trim() });
    count.onclick = () => onChange({ ...one, scene: !one.scene });
    const text = one.scene ? "not counted" : counts ? `${counts[one.name] ?? 0} found` : "counted";
    if (count.textContent !== text) count.textContent = text;
  });
}

export function showColors(colors, view, onRemove) {
  if (!differs("colors", colors, view?.counts)) return;
  const remover = (color) => element("button", { ariaLabel: `Remove ${color}`, onclick: () => onRemove(color) }, "✕");
  const found = (color) => Object.assign(faint(view?.counts[color] ?? ""), { title: "Found, and outlined in this color", style: `border-bottom: 3px solid ${view?.colors[color]}` });
  $("colors").replaceChildren(...colors.map((color) => row(color, element("span", {}, color), found(color), remover(color))));
}

export function showGrading(view, goodPhotos) {
  const source = goodPhotos ? `${goodPhotos} marked photo${goodPhotos > 1 ? "s" : ""}` : "this photo, since none is marked";
  $("samples").textContent = view?.samples ? `Taught from ${view.samples} kernels in ${source}.` : "";
  $("reasons").replaceChildren(...(view?.reasons ?? []).map(([reason, count]) => row(REJECT, element("span", {}, reason), faint(count))));
  $("ellipses").replaceChildren(...(view?.ellipses ?? []).map((ellipse) => colorPlane(ellipse, view.objects)));
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** The good samples' ellipse in one pair of channels, and each kernel's mean color. */
function colorPlane({ name, channels, x, y, length, width, tilt }, objects) {
  const reach = Math.max(length * 0.7, 30);
  const dots = objects.map((one) => {
    const [cx, cy] = channels.map((channel) => [one.red, one.green, one.blue][channel]);
    return shape("circle", { cx, cy: -cy, r: reach / 26, fill: one.verdict === "reject" ? REJECT : "#56b4e9" });
  });
  const transform = `translate(${x} ${-y}) rotate(${(-tilt * 180) / Math.PI})`;
  const ring = shape("ellipse", { rx: length / 2, ry: width / 2, transform, fill: "none", stroke: "currentColor", "stroke-width": reach / 45 });
  const label = shape("text", { x: x - reach * 0.88, y: -y - reach * 0.66, "font-size": reach / 4, fill: "currentColor" }, name);
  return shape("svg", { viewBox: `${x - reach} ${-y - reach} ${2 * reach} ${2 * reach}`, role: "img" }, ring, ...dots, label);
}

export function showSurfaces(view) {
  const line = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const millimeters = (value, digits) => (value === null ? "" : `${value.toFixed(digits)} mm`);
  const shapes = view?.largest ? Object.entries(view.counts) : [];
  $("shapes").replaceChildren(...shapes.map(([name, count]) => row(view.colors[name], element("span", {}, name), faint(count))));
  const rows = (view?.largest ?? []).map(([number, kind, , residual, radius]) => line("td", `${number} ${kind}`, millimeters(residual, 1), millimeters(radius, 0)));
  $("largest").replaceChildren(...(rows.length ? [line("th", "Largest", "Residual", "Radius"), ...rows] : []));
}
