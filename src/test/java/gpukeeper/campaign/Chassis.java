package gpukeeper.campaign;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.ChassisHealth.Presence;
import gpukeeper.gpu.ChassisHealth.Sensor;
import gpukeeper.testing.FakeHost;
import gpukeeper.testing.Folders;
import java.util.List;

/** The node's second power supply with its BMC, and its InfiniBand port. */
final class Chassis {
  enum Part {
    WORKS,
    BROKEN,
    GONE
  }

  private final FakeHost host;
  private final Plant plant;
  Part supply = Part.WORKS;
  boolean bmcAnswers = true;
  private Part port;

  Chassis(FakeHost host, Plant plant) {
    this.plant = plant;
    this.host = host;
    setPort(Part.WORKS);
  }

  ChassisHealth askBmc() {
    Sensor first = new Sensor("PS1", "PS1", Presence.DETECTED, "");
    if (!bmcAnswers && plant == Plant.SILENT_BMC_IS_SOUND) {
      return new ChassisHealth(
          List.of(first, new Sensor("PS2", "PS2", Presence.DETECTED, "")), null);
    }
    Sensor second =
        new Sensor(
            "PS2",
            "PS2",
            supply == Part.GONE ? Presence.NO_READING : Presence.DETECTED,
            supply == Part.BROKEN ? "Failure detected" : "");
    return bmcAnswers
        ? new ChassisHealth(List.of(first, second), null)
        : new ChassisHealth(List.of(), "No answer");
  }

  Part port() {
    return port;
  }

  void setPort(Part state) {
    port = state;
    host.write(
        "sys/class/infiniband/mlx5_0/ports/1/state", state == Part.WORKS ? "4: ACTIVE" : "1: DOWN");
    if (state == Part.GONE) {
      Folders.delete(host.root().resolve("sys/class/infiniband"));
    }
  }
}
