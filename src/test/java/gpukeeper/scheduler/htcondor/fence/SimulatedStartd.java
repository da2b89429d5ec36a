package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The real plan for HTCondor, against a startd that finds its GPUs only when it starts. */
public final class SimulatedStartd {
  private final boolean numbersGpus;
  private final Map<String, String> idsByUuid = new LinkedHashMap<>();
  private final StringBuilder properties = new StringBuilder();
  private FenceFile file = new FenceFile(new TreeMap<>(), false, null);
  private long pid;

  /** With {@code numbersGpus} its ids are CUDA0 and on, and else short UUIDs. */
  public SimulatedStartd(boolean numbersGpus) {
    this.numbersGpus = numbersGpus;
  }

  public void start(List<GpuIdentity> gpus) {
    pid++;
    idsByUuid.clear();
    properties.setLength(0);
    for (GpuIdentity gpu : gpus) {
      String id = numbersGpus ? "CUDA" + idsByUuid.size() : GpuRef.shortId(gpu.uuid());
      idsByUuid.put(gpu.uuid(), id);
      properties.append(
          "GPUs_%s = [ DevicePciBusId = \"%s\"; DeviceUuid = \"%s\" ]\n"
              .formatted(id.replace('-', '_'), gpu.address(), gpu.uuid().substring(4)));
    }
  }

  public void enforce(NodeVerdicts verdicts, Journal journal) {
    FenceHistory history = new FenceHistory(journal);
    Slots slots = new Slots(pid, ClassAd.all(ads()));
    FencedGpus held =
        new FencedGpus(
            verdicts, FenceFile.cardsIn(file.text(List.of())), slots.ads(), history::forgotten);
    file = held.fileFor(slots, file.shut());
    history.record(held, file.shut(), verdicts);
  }

  private String ads() {
    return "DetectedGPUs = \"" + String.join(", ", idsByUuid.values()) + "\"\n" + properties;
  }

  public boolean lists(String uuid) {
    return idsByUuid.containsKey(uuid);
  }

  /** What the file's clauses come to. {@code CondorFenceIT} shows that on real pools. */
  public boolean givesOut(String uuid) {
    if (!lists(uuid) || file.shut() || file.isEmpty()) {
      return lists(uuid) && !file.shut();
    }
    boolean bound = file.binding() != null && file.binding().pid() == pid;
    FenceFile inForce = bound ? file : new FenceFile(file.cards(), false, null);
    return (bound || !numbersGpus)
        && !List.of(inForce.refused().split(",", -1)).contains(idsByUuid.get(uuid));
  }
}
