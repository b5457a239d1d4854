// The thumbnails. Only those that are scrolled to are ever asked for.

import { $, element } from "./page.js";
import { call, pictureAddress } from "./server.js";

const THUMBNAIL = 224;

export class Strip {
  names = [];
  #buttons = new Map();
  #current = "";
  #marked = new Set();
  #queue = Promise.resolve();
  #watcher = new IntersectionObserver(([entry]) => entry.isIntersecting && this.more(), { root: $("strip"), rootMargin: "600px" });

  constructor(onChoose) {
    this.onChoose = onChoose;
  }

  /** Fetch the next page, waiting for the folder's listing if need be. */
  more() {
    const fetching = this.#queue.then(() => this.#fetch());
    this.#queue = fetching.catch(() => {});
    return fetching;
  }

  async #fetch() {
    const page = await call("photos", { start: this.names.length });
    if (!page.names.length && !page.listed) return new Promise((resume) => setTimeout(resume, 30)).then(() => this.#fetch());
    for (const name of page.names) {
      const picture = element("img", { loading: "lazy", alt: name, src: pictureAddress(name, THUMBNAIL) });
      picture.onerror = () => picture.replaceWith(element("span", { className: "faint" }, "unreadable"));
      this.#buttons.set(name, element("button", { title: name, onclick: () => this.onChoose(name) }, picture));
      $("thumbnails").append(this.#buttons.get(name));
      this.names.push(name);
    }
    $("more").textContent = page.listed ? `${page.total.toLocaleString()} in all` : "Counting…";
    this.#watcher.disconnect();
    if (!page.listed || this.names.length < page.total) this.#watcher.observe($("more"));
    this.show(this.#current, this.#marked);
    return page;
  }

  show(current, marked) {
    if (current !== this.#current) this.#buttons.get(current)?.scrollIntoView({ block: "nearest" });
    [this.#current, this.#marked] = [current, new Set(marked)];
    for (const [name, button] of this.#buttons) {
      button.ariaCurrent = name === current;
      button.classList.toggle("marked", this.#marked.has(name));
    }
  }

  async step(by) {
    const at = this.names.indexOf(this.#current) + by;
    if (at >= this.names.length) await this.more();
    if (this.names[at]) this.onChoose(this.names[at]);
  }
}
