package gpukeeper.maintenance.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Trace;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.Wear;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.KernelMessages;
import gpukeeper.ledger.Recording;
import gpukeeper.ledger.Recordings;
import gpukeeper.testing.Folders;
import gpukeeper.util.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SupportBundleTest {
  private static final String ID = "GPU-5d1e7c40-93ab-4f26-8c17-e0b4a6d2f958";
  private static final String XID = "NVRM: Xid (PCI:0000:2a:00): ";
  private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");
  private static final CardFacts FACTS =
      CardFacts.of(
          new GpuIdentity(
              ID,
              new PciAddress(0, 0x2a, 0, 0),
              "NVIDIA H100",
              "1320000004711",
              "900-21010",
              "96.00.74",
              0,
              null,
              null));

  /** A ledger that is told record by record, a minute apart. */
  private static final class Story {
    final List<LedgerRecord> entries = new ArrayList<>();
    final List<String> warnings = new ArrayList<>();
    final Recordings recordings;
    String boot = "boot-1";

    Story(Path folder) {
      recordings = new Recordings(folder);
      seen("570.1", 3);
    }

    LedgerRecord.Stamp now() {
      return new LedgerRecord.Stamp(START.plusSeconds(60L * entries.size()), boot);
    }

    void seen(String driver, long rows) {
      Wear wear = new Wear(driver, boot, now().time(), Map.of("remapped_rows.uncorrected", rows));
      entries.add(
          LedgerRecord.about(now(), LedgerRecord.Type.SEEN, ID, FACTS.with(wear), null, "", null));
    }

    LedgerRecord fault(String card, String code, String part, String text) {
      Card of = card.equals(ID) ? new Card(ID, FACTS, null) : Card.NODE;
      var severity = new LedgerRecord.Severity(Health.FAILED, 0, 0, null);
      entries.add(LedgerRecord.fault(now(), of, code, part, text, null, severity));
      return entries.get(entries.size() - 1);
    }

    void recorded(LedgerRecord fault, String process, String... lines) throws IOException {
      List<Trace.Point> points =
          List.of(
              new Trace.Point(59.5, List.of(80.0, 0.0, 4e10, 41.0)),
              new Trace.Point(0.1, List.of(699.5, 1.0, 4e10, Double.NaN)));
      recordings.save(
          fault,
          Recording.of(fault, points, List.of(new Recording.Holder(7, process, null)))
              .with(Stream.of(lines).map(line -> "[5.000000] " + line).toList()));
    }

    void did(LedgerRecord.Type type, String card, @Nullable String code, String words) {
      entries.add(LedgerRecord.about(now(), type, card, FACTS, code, words, words));
    }

    void tested(Outcome outcome, boolean builtIn, String text, String by) {
      entries.add(
          ServiceRecords.tested(
              LedgerRecord.about(
                  now(), LedgerRecord.Type.ACTION, ID, FACTS, ServiceRecords.TEST, text, by),
              new TestResult(outcome, builtIn, 61, null, Map.of())));
    }

    SupportBundle bundle() {
      return SupportBundle.of(
          new CardStory(ID, FACTS, Map.of(), entries, recordings, warnings::add),
          Optional.empty(),
          false);
    }
  }

  static Map<String, String> unzipped(byte[] archive) throws IOException {
    Map<String, String> files = new LinkedHashMap<>();
    try (ZipInputStream zip = new ZipInputStream(new ByteArrayInputStream(archive))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        files.put(entry.getName(), new String(zip.readAllBytes(), UTF_8));
      }
    }
    return files;
  }

  private static Map<String, String> files(SupportBundle bundle) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bundle.writeZip(bytes);
    return unzipped(bytes.toByteArray());
  }

  /** At most the 15 characters of a task's name, with what could end it early. */
  @Provide
  Arbitrary<String> names() {
    Arbitrary<String> odd =
        Arbitraries.of("", ", ", "a", " ", "/", "'", ")", ",", "é")
            .list()
            .ofSize(3)
            .map(it -> String.join("", it));
    return odd.flatMap(before -> odd.map(after -> before + "Zoe" + after));
  }

  @Property(seed = "1", tries = 25)
  void aNameThatIsEverywhereInTheRecordsIsNowhereInTheArchive(@ForAll("names") String name)
      throws IOException {
    Path folder = Files.createTempDirectory("bundle");
    Story story = new Story(folder);
    String xid = XID + "119, pid=7, name=" + name + ", Timeout after 6s of waiting for GSP!";
    story.recorded(
        story.fault(ID, "xid-119", "", xid),
        name,
        xid,
        XID + "43, pid=7, name=" + name,
        XID + "31, name=" + name + ", Ch 00000010, intr 00000000. MMU Fault",
        XID + "13, Graphics Exception, pid=7, name=" + name,
        "NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus. name=" + name,
        "NVRM: API mismatch: the client '" + name + "' (pid 7) NVRM: has the version 580.1",
        "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  Release Build  (" + name + "@a)",
        "NVRM: a line of a later driver about " + name,
        "audit: " + name);
    story.fault(
        ID,
        "reset-required",
        "",
        XID + "154, pid=7, name=" + name + ", changed to 0x1 (GPU Reset)");
    story.fault(ID, "test-failed", "", name + " exited 1");
    story.fault(ID, "of-a-later-release", "", name);
    for (String code : List.of("check-failed", "no-driver", "power-or-cooling", "driver-silent")) {
      story.fault(LedgerRecord.NODE, code, name, name);
    }
    for (LedgerRecord.Type type :
        List.of(
            LedgerRecord.Type.QUARANTINE,
            LedgerRecord.Type.RELEASE,
            LedgerRecord.Type.REPEAT_OFFENDER)) {
      story.did(type, ID, null, name);
    }
    story.did(LedgerRecord.Type.CLEARED, ID, "xid-119", name);
    for (String code : List.of("reset", "reset-failed", "hold", "accept", "htcondor-evict")) {
      story.did(LedgerRecord.Type.ACTION, ID, code, name);
    }
    for (String code : List.of("slurm-reboot", "htcondor-power-cycle-failed", "bug-report")) {
      story.did(LedgerRecord.Type.ACTION, LedgerRecord.NODE, code, name);
    }
    story.tested(Outcome.FAILED, false, name + " exited 1", name);
    story.tested(Outcome.NOT_RUN, true, "A job of " + name + " holds it", name);
    story.tested(Outcome.FAILED, true, "It raised Xid 48 (/home/" + name + ").", name);
    story.did(LedgerRecord.Type.FORGET, ID, null, name);

    String all = files(story.bundle()).toString();
    Folders.delete(folder);
    assertThat(all)
        .doesNotContain("Zoe")
        .contains(
            "[5.000000] " + XID + "119, Timeout after 6s of waiting for GSP!",
            "\"problem\":\"It raised Xid 48\"",
            "\"withheld\":4");
  }

  @Test
  void aCardThatWasPulledIsReturnedForWhatItFailedWith(@TempDir Path dir) {
    Story story = new Story(dir);
    story.fault(ID, DriverRules.MISSING.code(), "", "");
    assertThat(story.bundle().summary()).containsPattern("Fault +The GPU is missing");
    story.fault(ID, "xid-64", "", XID + "64, Row remapper failed");
    story.fault(ID, DriverRules.MISSING.code(), "", "");
    assertThat(story.bundle().summary())
        .contains("Last failure, at 2026-01-01 00:02:00", "64, Row remapper failed");
  }

  @Test
  void theStoryOfACardIsToldOnOnePageAndInItsData(@TempDir Path dir) throws IOException {
    Story story = new Story(dir);
    String xid =
        XID
            + "48, pid=7, name=python3, An uncorrectable double bit error (DBE) has been detected"
            + " on GPU";
    story.recorded(
        story.fault(ID, "xid-48", "", xid),
        "python3",
        "NVRM: Xid (PCI:0000:3a:00): 13, Graphics Exception",
        xid,
        "NVRM: GPU0 RPC history (CPU -> GSP):",
        "NVRM:      0    76   GSP_RM_CONTROL  0x0000000020809001 0x0000000000000008  94us");
    story.did(LedgerRecord.Type.ACTION, ID, "reset", "");
    story.tested(Outcome.FAILED, true, "In the card's memory, 3 words were wrong.", "root");
    story.did(LedgerRecord.Type.ACTION, LedgerRecord.NODE, "slurm-reboot", "");
    story.boot = "boot-2";
    story.seen("580.2", 4);
    story.did(LedgerRecord.Type.FORGET, ID, null, "");
    story.fault(LedgerRecord.NODE, "driver-silent", "", "after the card had left");

    SupportBundle bundle = story.bundle();
    Map<String, String> files = files(bundle);
    assertThat(files.keySet()).containsExactly("summary.txt", "bundle.json", "before-fault-01.csv");
    assertThat(Json.parse(String.valueOf(files.get("bundle.json")), 1, 1, Bundle.class))
        .isEqualTo(bundle.data());
    assertThat(files.get("before-fault-01.csv"))
        .isEqualTo(
            """
            seconds,power_watts,utilization_ratio,memory_used_bytes,temperature_celsius
            -59.5,80,0,40000000000,41
            -0.1,699.5,1,40000000000,
            """);
    assertThat(bundle.data().faults())
        .singleElement()
        .extracting(it -> it.kernelLines().size())
        .isEqualTo(3);
    assertThat(bundle.summary().lines().skip(2))
        .containsExactlyElementsOf(
            """
            Card
              Model        NVIDIA H100
              Serial       1320000004711
              Part number  900-21010
              VBIOS        96.00.74
              UUID         GPU-5d1e7c40-93ab-4f26-8c17-e0b4a6d2f958
              Driver       unknown
              Slot         unknown
              PCI address  0000:2a:00.0
              PCI path     unknown
              State now    not among this node's cards

            Memory
              Remapped rows  unknown correctable, 4 uncorrectable  read 2026-01-01 00:05:00

            Faults
              1 x  last 2026-01-01 00:01:00  failed  Xid 48: an uncorrectable memory error
              It has failed in one slot only, where no other card has.

            Last failure, at 2026-01-01 00:01:00
              Fault          Xid 48: an uncorrectable memory error
              Driver then    570.1
              Evidence       NVRM: Xid (PCI:0000:2a:00): 48, An uncorrectable double bit error (DBE) has been
                             detected on GPU
              Minute before  80 to 700 W, 41 to 41 C, 0 to 100 % busy, 38147 to 38147 MiB
                             2 samples over 60 s, in before-fault-01.csv

            Tests
              2026-01-01 00:03:00  failed  In the card's memory, 3 words were wrong.

            Resets and reboots
              1 x  last 2026-01-01 00:02:00  reset
              1 x  last 2026-01-01 00:04:00  reboot
              1 x  last 2026-01-01 00:05:00  the node has booted again

            bundle.json has every fault with its kernel lines.
            """
                .lines()
                .toList());
  }

  @Test
  void theLongestStoryStillFitsAPageAndADamagedRecordingIsOnlyLeftOut(@TempDir Path dir)
      throws IOException {
    Story story = new Story(dir);
    Map<String, Long> counts = new LinkedHashMap<>();
    Wear.READINGS.forEach(reading -> counts.put(reading.field(), 999_999_999_999L));
    CardFacts worn = FACTS.with(new Wear("570.1", story.boot, START, counts));
    story.entries.add(
        LedgerRecord.about(story.now(), LedgerRecord.Type.SEEN, ID, worn, null, "", null));
    for (Rule rule : Rules.DEFAULTS.all()) {
      story.fault(ID, rule.code(), "", "a word ".repeat(70));
      story.tested(Outcome.FAILED, true, "a word ".repeat(70), "");
    }
    Path damaged = story.recordings.fileOf(story.entries.get(2));
    story.recorded(story.fault(ID, "xid-79", "", XID + "79, " + "x".repeat(400)), "");
    Files.writeString(damaged, "{");
    List.of("reset", "reset-failed")
        .forEach(code -> story.did(LedgerRecord.Type.ACTION, ID, code, ""));
    story.boot = "boot-2";
    for (String step : List.of("reboot", "power-cycle", "power-cycle-failed")) {
      story.did(LedgerRecord.Type.ACTION, LedgerRecord.NODE, "slurm-" + step, "");
    }

    assertThat(story.bundle().summary().lines())
        .hasSizeBetween(55, 62)
        .allSatisfy(line -> assertThat(line).hasSizeLessThanOrEqualTo(100));
    assertThat(story.warnings).singleElement().asString().contains(damaged.toString());
  }

  @Test
  void everyKernelLineThatGivesAVerdictIsKept() throws IOException {
    List<String> lines =
        Files.readAllLines(Path.of("src/test/resources/kernel-lines.tsv")).stream()
            .filter(row -> row.endsWith("\tfailed"))
            .map(row -> row.split("\t", -1)[1].split(" \\|\\|\\| ", -1))
            .flatMap(Stream::of)
            .map(line -> line.replace("\\x0a", " "))
            .filter(line -> line.matches(".*(Xid|fallen off|RmInitAdapter).*"))
            .toList();
    assertThat(lines)
        .hasSizeGreaterThan(15)
        .allSatisfy(
            line ->
                assertThat(
                        KernelMessages.parse(0, 0, line)
                            .flatMap(Nameless::kernelLine)
                            .orElseThrow())
                    .startsWith(line.substring(0, 28))
                    .endsWith(line.substring(line.length() - 10)));
  }
}
