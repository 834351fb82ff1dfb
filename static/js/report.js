// Fills the report in when the worker has finished, without a reload.

import { drawCharts } from "./charts.js";
import { LogViewer } from "./log-viewer.js";

const report = document.getElementById("report");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function waitForDiagnosis() {
  for (let delay = 100; report.querySelector("[data-pending]"); delay = Math.min(delay * 1.3, 3000)) {
    await pause(delay);
    const response = await fetch(report.dataset.body).catch(() => null);
    if (!response || response.status >= 500) continue; // The server may be restarting.
    if (!response.ok || response.redirected) return location.reload(); // Deleted, or signed out.
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text();
    const [before, after] = [report, fresh.content].map((part) => part.querySelector("[data-pending]"));
    if (before.dataset.pending !== after?.dataset.pending) report.replaceChildren(fresh.content);
  }
  const heading = report.querySelector("h1").textContent;
  document.title = `${heading} · Shard Triage`;
  document.getElementById("announcer").textContent = heading;
}

async function waitForOpinion() {
  for (let card; (card = report.querySelector("[data-asking]")); ) {
    await pause(1000);
    const response = await fetch(card.dataset.asking).catch(() => null);
    if (!response || response.status >= 500) continue;
    if (!response.ok || response.redirected) return location.reload();
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text();
    if (fresh.content.querySelector("[data-asking]")) continue;
    card.replaceWith(fresh.content);
    document.getElementById("announcer").textContent = "The wait for the second opinion is over.";
  }
}

if (report.querySelector("[data-pending]")) await waitForDiagnosis();
const log = report.querySelector("[data-log]");
if (log) new LogViewer(log);
drawCharts(report);
waitForOpinion();
