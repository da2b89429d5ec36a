package gpukeeper.scheduler.kubernetes.watch;

import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.RequestConfigBuilder;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import io.fabric8.kubernetes.client.dsl.Watchable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One watch, opened again when it ends. An informer would keep whole objects, and wait up to half a
 * minute after an outage.
 */
final class KeptWatch<T extends HasMetadata> {
  private static final Logger LOG = LoggerFactory.getLogger(KeptWatch.class);

  /** Nothing else tells of a connection that has died in silence. */
  private static final Duration LIFE = Duration.ofMinutes(5);

  private final Cluster cluster;
  private final String what;
  private final Duration retry;
  private final Function<KubernetesClient, Optional<Watchable<T>>> objects;
  private final Function<T, Optional<?>> gist;
  private final Consumer<T> changed;
  private final Runnable answered;

  private @Nullable Watch watch;
  private @Nullable Events events;
  private @Nullable Long triedAt;
  private boolean failing;

  /**
   * @param objects is empty if the cluster has no such kind
   * @param gist what matters of an object, or nothing
   * @param answered is told of the first event after each opening
   */
  KeptWatch(
      Cluster cluster,
      String what,
      Duration retry,
      Function<KubernetesClient, Optional<Watchable<T>>> objects,
      Function<T, Optional<?>> gist,
      Consumer<T> changed,
      Runnable answered) {
    this.cluster = cluster;
    this.what = what;
    this.retry = retry;
    this.objects = objects;
    this.gist = gist;
    this.changed = changed;
    this.answered = answered;
  }

  /**
   * Call it about once a second. Returns whether it was opened, and so may have missed a change.
   */
  boolean keep() {
    Duration wait = events == null || events.ended ? retry : LIFE;
    if (triedAt != null && System.nanoTime() - triedAt < wait.toNanos()) {
      return false;
    }
    triedAt = System.nanoTime();
    try {
      open();
      failing = false;
    } catch (RuntimeException e) {
      if (!failing) {
        LOG.warn(e instanceof EnforceException ? e.getMessage() : e.toString());
      }
      failing = true;
      close();
    }
    return watch != null;
  }

  /** The library also returns a watch that found no server, so only an event shows that. */
  boolean hears() {
    return events != null && events.heard && !events.ended;
  }

  /** The new watch begins with every object as it is, and before the old one ends. */
  private void open() {
    Events next = new Events();
    Optional<Watch> opened =
        cluster.ask(
            "watch " + what, api -> objects.apply(once(api)).map(it -> it.watch("0", next)));
    close();
    watch = opened.orElse(null);
    events = next;
  }

  private static KubernetesClient once(KubernetesClient api) {
    return api.newClient(
            new RequestConfigBuilder(api.getConfiguration().getRequestConfig())
                .withWatchReconnectLimit(0)
                .build())
        .adapt(KubernetesClient.class);
  }

  void close() {
    if (watch != null) {
      watch.close();
    }
    watch = null;
    events = null;
  }

  private final class Events implements Watcher<T> {
    private final Map<String, Object> gists = new HashMap<>();
    private volatile boolean heard;
    private volatile boolean ended;

    @Override
    public void eventReceived(Action action, T object) {
      if (action == Action.BOOKMARK || action == Action.ERROR) {
        return;
      }
      if (!heard) {
        heard = true;
        answered.run();
      }
      String uid = object.getMetadata().getUid();
      Optional<?> now = action == Action.DELETED ? Optional.empty() : gist.apply(object);
      Object before = now.isPresent() ? gists.put(uid, now.get()) : gists.remove(uid);
      if (!now.equals(Optional.ofNullable(before))) {
        changed.accept(object);
      }
    }

    @Override
    public void onClose(WatcherException cause) {
      ended = true;
    }
  }
}
