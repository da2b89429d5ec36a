package gpukeeper.scheduler.slurm.doctor;

import gpukeeper.doctor.DoctorReport;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Detection;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.GresMap;
import gpukeeper.scheduler.slurm.SlurmNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Whether the cards, {@code gres.conf}, {@code slurm.conf} and the controller agree. */
final class GresChecks {
  private static final String LINK = "slurm-gres";
  private static final String CONSTRAIN =
      "Set TaskPlugin=task/cgroup in slurm.conf and ConstrainDevices=yes in cgroup.conf.";

  private final DoctorReport report;

  GresChecks(DoctorReport report) {
    this.report = report;
  }

  void examine(Path slurmConf, Detection detection, SlurmNode node, List<GpuVerdict> gpus) {
    GresConf conf;
    boolean denies;
    try {
      conf = CardIndices.conf(slurmConf, node.name(), gpus, detection);
      denies = CardIndices.deniesDevices(slurmConf);
    } catch (IOException e) {
      report.broken(LINK, e.getMessage() + ".", "Mend the file, or set SLURM_CONF.");
      return;
    }
    GresMap map = CardIndices.map(conf, gpus);
    CardIndices cards = CardIndices.of(conf, denies, gpus);
    int before = report.steps().size();
    if (map.doubt().isEmpty()) {
      examineLeftOut(conf, gpus.stream().filter(gpu -> cards.doubtAbout(gpu).isPresent()).toList());
    }
    examineCounts(conf, node, map);
    String unused =
        titles(
            gpus, gpu -> gpu.ref().isListed() && !cards.inReach(gpu) && !conf.renames(gpu.ref()));
    if (!unused.isEmpty()) {
      report.note(
          LINK,
          "The node has %d cards and Slurm counts %d GPUs: it does not hand out %s."
              .formatted(gpus.size(), node.gpus(), unused),
          "If that is not meant, correct gres.conf and the node's Gres=.");
    }
    if (report.steps().size() == before) {
      report.ok(LINK, "Each of Slurm's " + node.gpus() + " GPUs is matched to a card.");
    }
    if (!denies) {
      report.note(
          LINK,
          "Jobs can open every GPU. CUDA's numbers shift when a card is lost, and may then lead a"
              + " job past the fence.",
          CONSTRAIN);
    }
  }

  /** Of cards that Slurm does not hand out, and that jobs reach all the same. */
  private void examineLeftOut(GresConf conf, List<GpuVerdict> gpus) {
    String leftOut = titles(gpus, gpu -> !conf.renames(gpu.ref()));
    if (!leftOut.isEmpty()) {
      report.broken(
          LINK,
          ("gres.conf leaves out or comments out %s, and jobs land there anyway: Slurm numbers its"
                  + " GPUs from 0, while CUDA still counts every card.")
              .formatted(leftOut),
          "List them under another name. `gpukeeper setup slurm --exclude GPU` prints the lines.");
    }
    String open = titles(gpus, gpu -> conf.renames(gpu.ref()));
    if (!open.isEmpty()) {
      report.broken(
          LINK,
          "gres.conf lists " + open + " under another name, but nothing denies them to jobs.",
          CONSTRAIN);
    }
  }

  private void examineCounts(GresConf conf, SlurmNode node, GresMap map) {
    long files = conf.devices().stream().filter(device -> device.name().equals("gpu")).count();
    if (conf.autoDetect().isEmpty() && conf.count() > 0 && files != conf.count()) {
      report.broken(
          LINK,
          "The counts differ: slurm.conf gives the node %d GPUs, and gres.conf lists %d."
              .formatted(conf.count(), files),
          "Make the node's Gres= and gres.conf agree, then restart slurmctld and slurmd.");
    } else if (map.doubt().isPresent()) {
      report.broken(
          LINK,
          "Slurm's GPUs cannot be matched to the cards: " + map.doubt().get() + ".",
          "List each card in gres.conf, with the device file that `gpukeeper locate` shows.");
    } else if (map.size() != node.gpus()) {
      report.broken(
          LINK,
          "The counts differ: the controller has %d GPUs for this node, and its files give %d."
              .formatted(node.gpus(), map.size()),
          "Put the same files on both, drain the node, then restart slurmctld and slurmd.");
    } else if (!map.vacant().isEmpty()) {
      report.broken(
          LINK,
          "The counts differ: some of Slurm's " + map.size() + " GPUs are no card of this node.",
          "Take them out of gres.conf and the node's Gres=, or put the cards back.");
    }
  }

  private static String titles(List<GpuVerdict> gpus, Predicate<GpuVerdict> which) {
    return gpus.stream().filter(which).map(GpuVerdict::title).collect(Collectors.joining(", "));
  }
}
