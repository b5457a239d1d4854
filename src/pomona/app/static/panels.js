// The side panel's lists and figures.

import { $, element, faint, row } from "./page.js";
import { REJECT } from "./stage.js";

export function showClasses(classes, chosen, counts, { onChoose, onChange }) {
  if ($("classes").querySelector("input:focus")) return; // a name is being typed
  const rows = classes.map((one, at) => {
    const fixed = at === 0;
    const name = element("input", { type: "text", value: one.name, readOnly: fixed || one.label !== chosen, maxLength: 80 });
    name.ariaLabel = `Name of class ${at + 1}`;
    name.onpointerdown = (event) => name.readOnly && event.preventDefault();
    name.onkeydown = (event) => event.key === "Enter" && name.blur();
    name.onchange = () => onChange({ ...one, name: name.value.trim() || one.name });
    const title = "Counted or not. Sky and leaves are mapped, but need not be counted.";
    const count = element("button", { title, onclick: () => onChange({ ...one, scene: !one.scene }) }, one.scene ? "not counted" : `${counts[one.name] ?? 0} found`);
    const made = row(one.color, name, fixed ? "" : count, at < 9 ? element("kbd", {}, at + 1) : "");
    return Object.assign(made, { ariaCurrent: one.label === chosen, onclick: () => one.label !== chosen && onChoose(one.label) });
  });
  $("classes").replaceChildren(...rows);
}

export function showColors(colors, counts, onRemove) {
  const remover = (color) => element("button", { ariaLabel: `Remove ${color}`, onclick: () => onRemove(color) }, "✕");
  $("colors").replaceChildren(...colors.map((color) => row(color, element("span", {}, color), faint(counts[color] ?? 0), remover(color))));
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
