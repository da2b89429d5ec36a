// One GPU's last minute of samples, and its drawing.

const SPAN_MS = 60_000;

export class Plot {
  #samples = [];

  constructor(canvas) {
    this.canvas = canvas;
  }

  // Answers overlap, so that a late one loses nothing.
  add(series, now) {
    if (this.#samples.at(-1)?.time > now + 1000) this.#samples = []; // The node has rebooted.
    const last = this.#samples.at(-1)?.time ?? -Infinity;
    series.times.forEach((time, i) => {
      if (time <= last) return;
      const power = series.power_watts[i];
      const load = series.utilization_percent[i];
      this.#samples.push({ time, power, load, memory: series.memory_used_mib[i] });
    });
    this.#samples = this.#samples.filter((sample) => now - sample.time <= SPAN_MS);
    this.canvas.dataset.samples = this.#samples.length;
  }

  draw(now, limitWatts, totalMib) {
    const scale = window.devicePixelRatio;
    this.canvas.width = this.canvas.clientWidth * scale;
    this.canvas.height = this.canvas.clientHeight * scale;
    const highest = (name) => this.#samples.reduce((top, sample) => Math.max(top, sample[name]), 1);
    this.#trace(now, "load", 100, { fill: true });
    this.#trace(now, "memory", Math.max(totalMib ?? 0, highest("memory")), { fill: false });
    this.#trace(now, "power", Math.max(limitWatts ?? 0, highest("power")), { fill: false });
  }

  #trace(now, name, top, { fill }) {
    const { width, height } = this.canvas;
    const pen = this.canvas.getContext("2d");
    const x = (sample) => width * (1 - (now - sample.time) / SPAN_MS);
    const y = (sample) => height - 1 - ((height - 2) * sample[name]) / top;
    pen.strokeStyle = pen.fillStyle = getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
    pen.lineWidth = window.devicePixelRatio;
    pen.globalAlpha = fill ? 0.25 : 1;
    for (const run of this.#runs(name)) {
      pen.beginPath();
      run.forEach((sample) => pen.lineTo(x(sample), y(sample)));
      if (fill) {
        pen.lineTo(x(run.at(-1)), height);
        pen.lineTo(x(run[0]), height);
        pen.fill();
      } else {
        pen.stroke();
      }
    }
  }

  // A gap stays a gap: a line across it would show samples that were never taken.
  #runs(name) {
    const steps = this.#samples.slice(1).map((sample, i) => sample.time - this.#samples[i].time);
    const usualStep = steps.sort((a, b) => a - b)[steps.length >> 1] ?? 0;
    const runs = [];
    let previous = null;
    for (const sample of this.#samples) {
      if (sample[name] !== null) {
        if (!previous || sample.time - previous.time > 5 * usualStep) runs.push([]);
        runs.at(-1).push(sample);
      }
      previous = sample[name] === null ? null : sample;
    }
    return runs;
  }
}
