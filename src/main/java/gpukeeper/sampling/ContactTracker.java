package gpukeeper.sampling;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Sample;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** How one card answers its visits, and what the driver has said against it. */
final class ContactTracker {
  private static final Answer[] ANSWERS = Answer.values();

  /** Errors from every call for this long mean a lost card. */
  private static final long LASTING_ERRORS = Duration.ofMillis(400).toNanos();

  /** The time of the last answer is on both clocks. */
  record State(Contact contact, boolean failing, long answeredAt, long answeredAtAwake) {}

  private final int index;
  private final AwakeClock awake;
  private final Runnable onChange;
  private final Map<Answer, String> errors = new EnumMap<>(Answer.class);

  /** The errors that were handed on since the card stopped answering. */
  private final Set<Answer> told = EnumSet.noneOf(Answer.class);

  private Contact contact = Contact.PENDING;
  private long answeredAt;
  private long answeredAtAwake;
  private long failingSince;
  private boolean failing;
  private boolean driverGone;

  ContactTracker(int index, long now, AwakeClock awake, Runnable onChange) {
    this.index = index;
    this.awake = awake;
    this.onChange = onChange;
    answeredAt = now;
    answeredAtAwake = awake.nanos();
  }

  synchronized void noteErrors(Sample sample) {
    for (Answer answer : ANSWERS) {
      String call = sample.callThatSaid(answer);
      if (call != null && answer.blamesCard()) {
        complain(answer, call);
      }
    }
  }

  private void complain(Answer answer, String call) {
    boolean news = errors.put(answer, call) == null;
    // A card that is known to be gone would wake the health loop with every visit.
    if (news && contact == Contact.ANSWERING && answer != Answer.BAD_INFOROM) {
      onChange.run();
    }
  }

  synchronized void noteVisit(Sample sample, long now, boolean completed) {
    Contact before = contact;
    long nowAwake = awake.nanos();
    if (!failing) {
      failingSince = nowAwake;
    }
    failing = !completed;
    driverGone = failing && sample.saw(Answer.DRIVER_GONE);
    String erring = sample.callThatSaid(Answer.ERROR);
    if (completed) {
      contact = Contact.ANSWERING;
      answeredAt = now;
      answeredAtAwake = nowAwake;
      forgetRepeats();
    } else if (blamesCard(sample)) {
      contact = Contact.REFUSED;
    } else if (sample.saw(Answer.DENIED)) {
      contact = Contact.DENIED;
    } else if (driverGone || erring != null) {
      boolean lasting = nowAwake - failingSince >= LASTING_ERRORS;
      contact = lasting ? Contact.ERRORS : contact;
      if (lasting && erring != null && !driverGone) {
        complain(Answer.ERROR, erring);
      }
    }
    if (contact != before) {
      onChange.run();
    }
  }

  /** Judged after a release, they would fail a card that works again. */
  private void forgetRepeats() {
    if (!told.isEmpty()) {
      told.forEach(errors::remove);
      told.clear();
    }
  }

  private static boolean blamesCard(Sample sample) {
    for (Answer answer : ANSWERS) {
      if (answer.blamesCard() && answer != Answer.BAD_INFOROM && sample.saw(answer)) {
        return true;
      }
    }
    return false;
  }

  synchronized void drainErrors(List<DriverError> into) {
    errors.forEach((answer, call) -> into.add(new DriverError(index, answer, call)));
    if (failing) {
      told.addAll(errors.keySet());
    }
    errors.clear();
  }

  synchronized State state() {
    return new State(contact, failing, answeredAt, answeredAtAwake);
  }

  synchronized boolean refused() {
    return contact == Contact.REFUSED;
  }

  synchronized boolean erring() {
    return contact == Contact.ERRORS;
  }

  synchronized boolean driverGone() {
    return erring() && driverGone;
  }
}
