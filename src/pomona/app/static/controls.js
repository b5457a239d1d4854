// Keys, and the form controls that set the recipe.

import { $ } from "./page.js";

/** Each named input shows and sets the recipe's field of that name. */
export function bindRecipe(recipe, onChange) {
  const inputs = [...document.querySelectorAll("input[name]")];
  for (const input of inputs) {
    input.oninput = () => {
      const value = { checkbox: input.checked, range: input.valueAsNumber }[input.type] ?? input.value;
      onChange({ [input.name]: value });
    };
  }
  return () => {
    for (const input of inputs) {
      if (input.type === "range") input.value = recipe[input.name];
      else input.checked = recipe[input.name] === (input.type === "radio" ? input.value : true);
    }
    for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.includes(recipe.mode);
    $("rate").value = `${(100 * recipe.false_reject).toFixed(1)}%`;
  };
}

/** `actions` maps a key, or "ctrl " and a key, to a function or to the id of a button. */
export function bindKeys(actions) {
  let clicked = false; // arrows move within a control only for those who came to it by keyboard
  addEventListener("pointerdown", () => (clicked = true), true);
  addEventListener("keydown", (event) => {
    clicked &&= event.key !== "Tab";
    const moves = event.key.startsWith("Arrow") && event.target.matches("input") && !clicked;
    if (event.target.matches("input[type=text]") || moves || event.altKey || document.querySelector("dialog[open]")) return;
    const control = event.ctrlKey || event.metaKey ? (event.shiftKey ? "ctrl shift " : "ctrl ") : "";
    const action = actions[control + event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    if (typeof action === "function") action();
    else if ($(action).checkVisibility()) $(action).click();
  });
}

export function bindTheme() {
  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem("pomona-theme") ?? "";
  $("theme").onclick = () => {
    const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("pomona-theme", (root.style.colorScheme = dark ? "light" : "dark"));
  };
}
