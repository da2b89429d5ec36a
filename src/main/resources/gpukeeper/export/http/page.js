// The node's page. Everything from the daemon is put in as text, never as markup.

import { Plot } from "./plot.js";

const MIB = 1 << 20;
const byId = (id) => document.getElementById(id);
const cards = new Map();
let node = { gpus: [] };
let layout = "";
let samplesAt = -Infinity;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Leaves alone what has not changed, so that text can be selected and copied.
function fill(parent, ...children) {
  const next = parent.cloneNode(false);
  next.append(...children);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

const isKnown = (value) => value !== null && value !== undefined && !Number.isNaN(value);
const figure = (value, unit, digits = 0) =>
  isKnown(value) ? `${value.toFixed(digits)}${unit}` : "–";
const shortId = (id) => (id.startsWith("GPU-") ? id.slice(0, 12) : id);

function gpuName(id) {
  const index = node.gpus.find((gpu) => gpu.id === id)?.index;
  return isKnown(index) ? `GPU ${index}` : shortId(id);
}

function duration(seconds) {
  if (seconds < 120) return figure(seconds, " s");
  return seconds < 7200 ? figure(seconds / 60, " min") : figure(seconds / 3600, " h", 1);
}

function energy(joules) {
  if (!isKnown(joules)) return "–";
  return joules < 3.6e6 ? figure(joules / 3600, " Wh", 1) : figure(joules / 3.6e6, " kWh", 2);
}

function table(headings, rows, whenEmpty) {
  if (rows.length === 0) return element("p", "empty", whenEmpty);
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  return element("table", "", row("th", headings), ...rows.map((cells) => row("td", cells)));
}

function finding({ health, meaning, evidence, next_step: nextStep }) {
  const what = evidence ? `${meaning} (${evidence})` : meaning;
  return element("li", health, `${what.replace(/\.$/, "")}. ${nextStep}`);
}

function cardOf(id) {
  if (!cards.has(id)) {
    const top = element("div");
    const canvas = element("canvas");
    const findings = element("ul", "findings");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", "Power, utilisation and memory over the last minute");
    const box = element("article", "gpu", top, canvas, findings);
    box.dataset.id = id;
    cards.set(id, { box, top, findings, plot: new Plot(canvas) });
  }
  return cards.get(id);
}

function whereIs(gpu) {
  const { label, slot, module_id: module, serial, nvswitch, nvlink_peers: peers } = gpu.location;
  const mesh = peers.length > 1 && `NVLink to ${peers.map(gpuName).join(", ")}`;
  return [
    label ?? slot,
    isKnown(module) && `module ${module}`,
    gpu.pci_bus_id?.replace(/^0000/, ""),
    serial && `serial ${serial}`,
    nvswitch ? "NVSwitch" : mesh,
  ];
}

function showGpu(gpu) {
  const { box, top, findings } = cardOf(gpu.id);
  const read = gpu.readings;
  const line = (parts) => element("div", "", parts.filter(Boolean).join(" · "));
  const stat = (name, value) => element("div", "", element("dt", "", name), element("dd", "", value));
  if (top.childElementCount === 0) {
    top.append(element("div", "title"), element("div", "where"), element("dl"));
  }
  const [title, where, stats] = top.children;
  box.className = `gpu ${gpu.health}`;
  fill(
    title,
    element("h3", "", gpuName(gpu.id)),
    gpu.fenced ? element("span", "badge fenced", "fenced") : "",
    element("span", `badge ${gpu.health}`, gpu.health),
  );
  fill(where, line([gpu.name, shortId(gpu.id)]), line(whereIs(gpu)));
  fill(
    stats,
    stat("power", figure(read.power_watts, " W")),
    stat("peak", figure(read.power_max_watts, " W")),
    stat("busy", figure(read.utilization_ratio * 100, " %")),
    stat("memory", figure(read.memory_used_bytes / MIB / 1024, " GiB", 1)),
    stat("heat", figure(read.temperature_celsius, " °C")),
  );
  fill(findings, ...gpu.findings.map(finding));
}

// The two cards of an NVLink pair stand together.
function groups() {
  const placed = new Set();
  const listed = new Set(node.gpus.map((gpu) => gpu.id));
  return node.gpus.flatMap((gpu) => {
    if (placed.has(gpu.id)) return [];
    const peers = gpu.location.nvlink_peers;
    const paired = peers.length === 1 && listed.has(peers[0]) && !placed.has(peers[0]);
    const group = paired ? [gpu.id, peers[0]] : [gpu.id];
    group.forEach((id) => placed.add(id));
    return [group];
  });
}

function showNode(report) {
  node = report;
  const watts = node.gpus.map((gpu) => gpu.readings.power_watts).filter(isKnown);
  const count = (test) => node.gpus.filter(test).length;
  document.title = `${node.health} · ${location.hostname} · gpukeeper`;
  byId("node-health").className = `badge ${node.health}`;
  byId("node-health").textContent = node.health;
  byId("source").hidden = node.source === "nvml";
  byId("source").textContent = node.source === "replay" ? "replayed node" : "simulated node";
  byId("summary").textContent = [
    `${count((gpu) => gpu.health === "healthy")} of ${node.gpus.length} GPUs healthy`,
    `${count((gpu) => gpu.fenced)} fenced`,
    watts.length > 0 && figure(watts.reduce((sum, each) => sum + each), " W"),
    node.driver.version && `driver ${node.driver.version}`,
  ]
    .filter(Boolean)
    .join(" · ");
  fill(byId("node-findings"), ...node.findings.map(finding));
  node.gpus.forEach(showGpu);

  const next = groups();
  if (JSON.stringify(next) === layout) return;
  layout = JSON.stringify(next);
  const boxes = next.map(([first, second]) => {
    const pair = second ? [element("div", "link-name", "NVLink"), cardOf(second).box] : [];
    return element("div", "group", cardOf(first).box, ...pair);
  });
  byId("gpus").replaceChildren(...boxes);
}

function showSamples(samples) {
  for (const gpu of node.gpus) {
    const { plot } = cardOf(gpu.id);
    const { power_limit_watts: limit, memory_total_bytes: memory } = gpu.readings;
    if (samples.gpus[gpu.id]) plot.add(samples.gpus[gpu.id], samples.now);
    plot.draw(samples.now, limit, isKnown(memory) ? memory / MIB : null);
  }
}

function jobNotes(job) {
  const notes = [
    job.idle_gpus.length > 0 && `leaves ${job.idle_gpus.map(gpuName).join(", ")} idle`,
    job.shared && "shared",
    !job.complete && `seen in part: ${figure(job.coverage * 100, " %")}`,
  ];
  return element("span", job.idle_gpus.length ? "degraded" : "", notes.filter(Boolean).join("; "));
}

function showJobs({ jobs, stray_processes: strays }) {
  const running = jobs.filter((job) => job.end === null);
  const rows = [...running, ...jobs.filter((job) => job.end !== null).slice(0, 10)].map((job) => [
    job.id,
    job.owner,
    job.end === null ? "running" : "finished",
    duration(job.seconds),
    job.gpus.map(gpuName).join(", "),
    figure(job.usage, "", 2),
    figure((job.memory_peak_bytes ?? NaN) / MIB, " MiB"),
    energy(job.energy_joules),
    jobNotes(job),
  ]);
  const headings = ["Job", "Owner", "State", "Time", "GPUs", "Busy GPUs", "Peak memory", "Energy", ""];
  fill(byId("jobs"), table(headings, rows, "No job with a GPU is on record."));
  const stray = ({ pid, name, gpu }) =>
    element("li", "degraded", `Process ${pid} ${name ?? ""} is on ${gpuName(gpu)}, and no job owns it.`);
  fill(byId("strays"), ...strays.map(stray));
}

function showHistory({ entries, problem }) {
  const rows = entries.map((entry) => [
    new Date(entry.time).toLocaleString(),
    shortId(entry.card),
    entry.slot ?? entry.address ?? "",
    element(
      "span",
      entry.severity?.health,
      [entry.severity?.health ?? entry.type, entry.code].filter(Boolean).join(": "),
    ),
    entry.text + (entry.by ? ` (by ${entry.by})` : ""),
  ]);
  const headings = ["Time", "GPU", "Place", "Event", "Detail"];
  fill(byId("history"), table(headings, rows, problem ?? "No faults or actions are on record."));
}

async function ask(path) {
  // The page's own address may hold a password, which fetch refuses.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const answer = await fetch(url, { signal: AbortSignal.timeout(5000) });
  if (!answer.ok) throw new Error(`status ${answer.status}`);
  return answer.json();
}

async function refresh(round) {
  if (round % 4 === 0) showNode(await ask("gpus"));
  const asked = performance.now();
  const seconds = Math.min(60, Math.ceil((asked - samplesAt) / 1000 + 0.5));
  showSamples(await ask(`samples?seconds=${seconds}`));
  samplesAt = asked;
  if (round % 8 === 0) {
    showJobs(await ask("jobs"));
    showHistory(await ask("history"));
  }
}

for (let round = 0; ; ) {
  let trouble = null;
  try {
    if (!document.hidden || round === 0) await refresh(round++);
  } catch (error) {
    trouble = `The daemon does not answer (${error.message}). What is shown below is old.`;
    round = 0;
  }
  document.body.classList.toggle("offline", trouble !== null);
  byId("offline").hidden = trouble === null;
  byId("offline").textContent = trouble ?? "";
  await new Promise((resume) => setTimeout(resume, trouble ? 2000 : 250));
}
