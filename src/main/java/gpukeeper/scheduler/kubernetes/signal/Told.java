package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.util.Json;
import java.io.IOException;
import java.util.List;
import java.util.Objects;

/**
 * What a node's Events have told, kept in an annotation since they expire within the hour. The
 * names of the components are the stored format.
 *
 * @param serial counts the changes, and so tells a fault's return from a second try to tell of it
 */
record Told(int version, long serial, List<Subject> subjects) {
  private static final int VERSION = 1;
  static final Told NOTHING = new Told(VERSION, 0, List.of());

  enum Kind {
    FAILED,
    FENCED,
    TAINTED,
    POD_HIT,
    EVICTION_BLOCKED
  }

  /**
   * @param card a card's id, or {@code node}
   * @param pod a pod's UID, or empty
   */
  record Subject(Kind kind, String card, String pod) {
    Subject {
      Objects.requireNonNull(kind);
      Objects.requireNonNull(card);
      Objects.requireNonNull(pod);
    }
  }

  Told {
    subjects = List.copyOf(subjects);
  }

  /** What cannot be read counts as not told, since twice is better than never. */
  static Told parse(String text) {
    try {
      return Json.parse(text, VERSION, VERSION, Told.class);
    } catch (IOException unreadable) {
      return NOTHING;
    }
  }

  Told next(List<Subject> now) {
    return new Told(VERSION, serial + 1, now);
  }
}
