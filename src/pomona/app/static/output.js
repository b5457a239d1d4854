// Saving the model, and running the whole folder.

import { $, guarded, tell } from "./page.js";
import { call } from "./server.js";

function showCommand(command) {
  Object.assign($("command"), { textContent: command, hidden: false });
}

/** What is shown of a finished run is of a model that has now changed. */
export function forgetRun() {
  if ($("cancel").hidden) $("progress").hidden = $("command").hidden = true;
}

async function follow(run) {
  const running = run.state === "running";
  const progress = `${run.done.toLocaleString()} of ${run.total.toLocaleString()}`;
  const texts = {
    running: progress,
    done: `${(run.done - run.failed).toLocaleString()} done${run.failed ? `, ${run.failed} failed` : ""}`,
    cancelled: `Cancelled at ${progress}. Running again goes on from there.`,
    failed: run.message,
  };
  [$("progress").hidden, $("run").hidden, $("cancel").hidden] = [run.state === "none", running, !running];
  Object.assign($("bar"), { max: run.total || 1, value: run.done - run.failed });
  Object.assign($("report"), { hidden: !run.report, href: run.report });
  $("run-state").textContent = texts[run.state] ?? "";
  $("run-state").classList.toggle("bad", run.failed > 0 || run.state === "failed");
  if (running) setTimeout(async () => follow(await call("run").catch(() => run)), 200);
}

/** `settled()` gives the recipe once all marks are saved. */
export async function setUpOutput(settled) {
  $("save").onclick = guarded(async () => {
    const { model, command } = await call("model", {}, await settled());
    showCommand(command);
    tell(`Saved ${model}`);
  });
  $("copy").onclick = guarded(async () => {
    const { command } = await call("model", {}, await settled());
    showCommand(command);
    await navigator.clipboard.writeText(command);
    tell("Copied the command.");
  });
  $("run").onclick = guarded(async () => {
    const run = await call("run", {}, await settled());
    showCommand(run.command);
    await follow(run);
  });
  $("cancel").onclick = guarded(() => call("cancel", {}, {}));
  await follow(await call("run"));
}
