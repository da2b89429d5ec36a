package gpukeeper.sampling;

import gpukeeper.gpu.Clock;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Tick;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Every card's track by UUID, so that totals go on when the driver is taken up again. */
final class Tracks implements Meters {
  private final Duration interval;
  private final Clock clock;
  private final Map<String, Track> byUuid = new HashMap<>();
  private final Set<String> claimed = new HashSet<>();

  Tracks(Duration interval, Clock clock) {
    this.clock = clock;
    this.interval = interval;
  }

  Track unnamed() {
    return new Track(interval);
  }

  /**
   * The card's track, which is {@code soFar} if it had none. Null if another card gave the UUID.
   */
  synchronized @Nullable Track claim(String uuid, Track soFar) {
    return claimed.add(uuid) ? byUuid.computeIfAbsent(uuid, unused -> soFar) : null;
  }

  @Override
  public List<Tick> ticksAfter(String uuid, long nanos) {
    Track track = find(uuid);
    return track == null ? List.of() : track.ticksAfter(nanos);
  }

  @Override
  public Parts parts(String uuid) {
    Track track = find(uuid);
    return track == null ? Parts.NONE : track.partsIfFresh(clock.nanos());
  }

  @Override
  public synchronized void readProcessesClosely(Set<String> uuids) {
    byUuid.forEach((uuid, track) -> track.readProcessesClosely(uuids.contains(uuid)));
  }

  synchronized void releaseAll() {
    claimed.clear();
  }

  synchronized @Nullable Track find(String uuid) {
    return byUuid.get(uuid);
  }
}
