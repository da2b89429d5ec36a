package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.gpu.GpuRef;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.GresMap;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Turns what Slurm calls a job's GPUs into cards and MIG instances. */
final class AllocatedGpus {
  private AllocatedGpus() {}

  /** Empty unless every UUID is one of the node's. */
  static List<Holding> named(List<String> uuids, List<GpuRef> gpus) {
    List<Holding> holdings = new ArrayList<>();
    for (String uuid : uuids) {
      for (GpuRef gpu : gpus) {
        if (gpu.id().equals(uuid)) {
          holdings.add(new Holding(uuid));
        } else if (gpu.migUuids().contains(uuid)) {
          holdings.add(new Holding(gpu.id(), uuid));
        }
      }
    }
    return holdings.size() == uuids.size() ? holdings : List.of();
  }

  /** By the configuration that slurmd named to the prolog. */
  static List<Holding> indexed(JobRecord record, List<GpuRef> gpus) throws IOException {
    GresMap map =
        GresMap.of(GresConf.read(Path.of(record.value("conf")), record.value("node")), gpus);
    List<Holding> holdings = new ArrayList<>();
    for (int index : record.indices()) {
      Optional<String> card = map.cardAt(index);
      if (card.isEmpty()) {
        throw new IOException(
            "Slurm's GPU %d is no known card: %s"
                .formatted(index, map.doubt().orElse("compare gres.conf with gpukeeper status")));
      }
      holdings.add(new Holding(card.get()));
    }
    return holdings;
  }
}
