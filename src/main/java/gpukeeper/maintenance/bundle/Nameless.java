package gpukeeper.maintenance.bundle;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.TestResult;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.health.detect.TestRules;
import gpukeeper.host.KernelMessages;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The only texts that go into a bundle: kernel lines of known forms, and our own findings. */
final class Nameless {
  private static final Pattern XID_HEAD = Pattern.compile("NVRM: Xid \\([\\w:. -]*\\): \\d+");

  /** A task's name has up to 15 bytes, and may hold the comma that seems to end it. */
  private static final Pattern ENDS_IN_NAME = Pattern.compile("name=.{0,15}$");

  /** The driver has many other lines, and some name the process or who built the module. */
  private static final Pattern DRIVERS_CONTEXT =
      Pattern.compile(
          "NVRM: (?:GPU\\d+ (?:GSP RPC buffer contains|RPC (?:event )?history)[\\w ().<>:-]*|"
              + " {3,}(?:entry function[\\w ]*|[A-Za-z /-]+:|[\\w :\\[\\]-]*0x\\p{XDigit}{8}[\\w"
              + " :\\[\\]-]*)|A GPU crash dump has been created\\..*|The NVIDIA probe routine"
              + " failed for \\d+ device\\(s\\)\\.)");

  /** Where a text goes on to quote a path, a process or the kernel. */
  private static final Pattern QUOTE = Pattern.compile("[ ,(]*(?:(?<!\\w)/|name=|pid=|NVRM:)");

  private Nameless() {}

  /** Empty if the line is of no form that is known to be safe. */
  static Optional<String> kernelLine(KernelEvent line) {
    String text = line.text();
    boolean known;
    if (line.kind() == KernelEvent.Kind.XID) {
      Matcher head = XID_HEAD.matcher(text);
      known = head.lookingAt();
      String detail = ENDS_IN_NAME.matcher(text).find() ? "" : line.detail();
      text = known ? head.group() + ", " + detail : text;
    } else {
      known =
          line.kind() != KernelEvent.Kind.OTHER
              || isOfSwitch(line)
              || isOfPcie(line)
              || DRIVERS_CONTEXT.matcher(text).matches();
    }
    // Another driver may name the process further on.
    return known
        ? Optional.of(text.replaceFirst("[ ,]*(?:(?:pid|name)=.*)?$", ""))
        : Optional.empty();
  }

  static boolean isOfSwitch(KernelEvent line) {
    return line.number() >= 0 && line.text().matches("(?:nvidia-nvswitch\\d*|NVRM): SXid .*");
  }

  private static boolean isOfPcie(KernelEvent line) {
    return !line.text().startsWith("NVRM:") && !line.text().startsWith("nvidia-nvswitch");
  }

  /** A card's rules put only figures into words. The node's quote the site's programs and paths. */
  static Optional<String> evidence(LedgerRecord fault) {
    Optional<KernelEvent> line = KernelMessages.parse(0, 0, fault.text());
    if (line.isPresent()) {
      return kernelLine(line.get());
    }
    Optional<Rule> rule = Rules.DEFAULTS.overridable(String.valueOf(fault.code()));
    return rule.filter(it -> !fault.card().equals(LedgerRecord.NODE))
        .filter(it -> !it.code().equals(TestRules.FAILED.code()))
        .flatMap(it -> upToAQuote(fault.text()));
  }

  /** A site's command may print anything, and a test that was not run says who held the card. */
  static Optional<String> problem(TestResult result, String text) {
    return result.builtIn() && result.outcome() == TestResult.Outcome.FAILED
        ? upToAQuote(text)
        : Optional.empty();
  }

  private static Optional<String> upToAQuote(String text) {
    return Optional.of(QUOTE.split(text, 2)[0]).filter(words -> !words.isBlank());
  }
}
