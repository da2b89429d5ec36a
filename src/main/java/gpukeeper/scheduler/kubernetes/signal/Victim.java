package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.kubernetes.signal.Told.Kind;
import gpukeeper.scheduler.kubernetes.signal.Told.Subject;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A pod, with those of its cards that ruin its work. */
record Victim(Pod pod, List<GpuVerdict> cards) {
  static List<Victim> all(NodeVerdicts verdicts, FenceState state) {
    Map<String, Victim> byUid = new LinkedHashMap<>();
    for (GpuVerdict gpu : verdicts.gpus()) {
      if (verdicts.ruinsJobsOn(gpu)) {
        for (Pod pod : state.holders().getOrDefault(gpu.id(), List.of())) {
          byUid
              .computeIfAbsent(
                  pod.getMetadata().getUid(), uid -> new Victim(pod, new ArrayList<>()))
              .cards()
              .add(gpu);
        }
      }
    }
    return byUid.values().stream()
        .map(it -> new Victim(it.pod(), it.cards().stream().distinct().toList()))
        .toList();
  }

  /** One for the pod, however many of its cards fail. */
  Subject subject(Kind kind, Events events) {
    String uid = pod.getMetadata().getUid();
    return events.told().stream()
        .filter(it -> it.kind() == kind && it.pod().equals(uid))
        .findFirst()
        .orElse(new Subject(kind, cards.get(0).id(), uid));
  }

  String name() {
    return pod.getMetadata().getNamespace() + "/" + pod.getMetadata().getName();
  }
}
