// The stage: a picture, what was found in it, and the strokes, at any zoom.

const MARGIN = { side: 20, top: 68 };
const ZOOMS = [0.5, 40];
export const REJECT = "#e63c14";

export class Stage {
  picture = null;
  view = null;
  marks = [];
  colors = {};
  hidden = false;
  cursor = null;
  #zoom = 1;
  #pan = [0, 0];
  #layers = {};
  #ring = document.getElementById("ring");
  #due = false;

  constructor(surface) {
    this.surface = surface;
    new ResizeObserver(() => this.redraw()).observe(surface);
  }

  /** Where the picture lies, in CSS pixels. */
  get box() {
    const { clientWidth, clientHeight } = this.surface;
    const [wide, tall] = [this.picture?.width || 4, this.picture?.height || 3];
    const fitting = Math.min((clientWidth - 2 * MARGIN.side) / wide, (clientHeight - MARGIN.top - MARGIN.side) / tall);
    const [width, height] = [wide * fitting * this.#zoom, tall * fitting * this.#zoom];
    const middle = [clientWidth / 2 + this.#pan[0], (clientHeight + MARGIN.top - MARGIN.side) / 2 + this.#pan[1]];
    return { left: middle[0] - width / 2, top: middle[1] - height / 2, width, height };
  }

  /** From CSS pixels to shares of the picture. */
  shares([x, y]) {
    const { left, top, width, height } = this.box;
    return [(x - left) / width, (y - top) / height].map((share) => +Math.min(Math.max(share, -1), 2).toFixed(5));
  }

  move([dx, dy]) {
    this.#pan = [this.#pan[0] + dx, this.#pan[1] + dy];
    this.redraw();
  }

  zoom(factor, [x, y] = [this.surface.clientWidth / 2, this.surface.clientHeight / 2]) {
    const before = this.box;
    this.#zoom = Math.min(Math.max(this.#zoom * factor, ZOOMS[0]), ZOOMS[1]);
    const after = this.box;
    const grown = after.width / before.width;
    this.move([x - (x - before.left) * grown - after.left, y - (y - before.top) * grown - after.top]);
  }

  fit() {
    [this.#zoom, this.#pan] = [1, [0, 0]];
    this.redraw();
  }

  objectAt([x, y]) {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    return this.view?.objects?.find((one) => pen.isPointInPath(pathOf(one), x * this.view.size[0], y * this.view.size[1]));
  }

  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  /** Each layer is its own canvas, which is drawn again only when `shows` changes. */
  #layer(name, shows, draw) {
    const layer = (this.#layers[name] ??= { canvas: this.surface.insertAdjacentElement("beforebegin", document.createElement("canvas")) });
    const [width, height] = [this.surface.clientWidth, this.surface.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    const box = this.box;
    const key = [...shows, Boolean(this.picture), width, height, ...Object.values(box)];
    layer.canvas.className = name;
    layer.canvas.hidden = this.hidden && name !== "photo";
    if (key.length === layer.key?.length && key.every((part, at) => part === layer.key[at])) return;
    layer.key = key;
    if (layer.canvas.width !== width || layer.canvas.height !== height) Object.assign(layer.canvas, { width, height });
    const pen = layer.canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.rect(box.left, box.top, box.width, box.height);
    pen.clip();
    const lay = (picture, alpha) => Object.assign(pen, { globalAlpha: alpha }).drawImage(picture, box.left, box.top, box.width, box.height);
    if (this.picture) draw(Object.assign(pen, { lineCap: "round", lineJoin: "round" }), lay);
  }

  #draw() {
    const { view, marks, cursor } = this;
    this.#layer("photo", [this.picture], (pen, lay) => lay(this.picture, 1));
    this.#layer("result", [view], (pen, lay) => {
      if (view?.layer) lay(view.layer, view.opacity);
      if (view?.objects) this.#drawObjects(pen);
    });
    const drawn = marks.flatMap((mark) => (mark.points ? [mark.label, mark.points[0].join(), mark.points.length] : [mark.picture]));
    this.#layer("marks", drawn, (pen, lay) => this.#drawMarks(pen, lay));
    this.#ring.hidden = !cursor;
    if (cursor) {
      const [x, y] = cursor.place.map((value) => `${value - cursor.size / 2}px`);
      Object.assign(this.#ring.style, { width: `${cursor.size}px`, translate: `${x} ${y}`, borderColor: cursor.color });
    }
  }

  #drawMarks(pen, lay) {
    const { left, top, width, height } = this.box;
    for (const mark of this.marks) {
      pen.globalCompositeOperation = mark.label === 0 ? "destination-out" : "source-over";
      if (mark.picture) lay(mark.picture, 0.35);
      if (!mark.points) continue;
      pen.globalAlpha = 1;
      pen.beginPath();
      for (const [x, y] of [mark.points[0], ...mark.points]) pen.lineTo(left + x * width, top + y * height);
      pen.lineTo(left + mark.points.at(-1)[0] * width + 0.01, top + mark.points.at(-1)[1] * height);
      Object.assign(pen, { lineWidth: mark.width * Math.max(width, height), strokeStyle: this.colors[mark.label] ?? "#000" }).stroke();
    }
  }

  #drawObjects(pen) {
    const { left, top, width } = this.box;
    const scale = width / this.view.size[0];
    const paths = new Map();
    for (const one of this.view.objects) {
      const rejected = one.verdict === "reject";
      const color = rejected ? REJECT : this.view.colors[one.class];
      if (!paths.has(color)) paths.set(color, new Path2D());
      paths.get(color).addPath(pathOf(one), new DOMMatrix([scale, 0, 0, scale, left, top]));
      // A cross, so that a reject does not differ by color alone.
      const cross = `M${left + one.x_px * scale - 5} ${top + one.y_px * scale - 5}l10 10m-10 0l10-10`;
      if (rejected) paths.get(color).addPath(new Path2D(cross));
    }
    pen.globalAlpha = 1;
    for (const [color, path] of paths) outline(pen, path, color, color === REJECT ? 2.5 : 2);
  }
}

function pathOf(object) {
  return (object.path ??= new Path2D(object.rings.map((ring) => `M${ring.join(" ")}Z`).join("")));
}

function outline(pen, path, color, lineWidth) {
  Object.assign(pen, { strokeStyle: "#0006", lineWidth: lineWidth + 1.5 }).stroke(path);
  Object.assign(pen, { strokeStyle: color, lineWidth }).stroke(path);
}
