package gpukeeper.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.util.Program;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IpmiTest {
  private static final Duration DEADLINE = Duration.ofSeconds(30);

  private static final String GOOD_FAN = threshold("FAN1", "29.1", "Fan", "6000 (+/- 0) RPM", "ok");
  private static final String BAD_SUPPLY =
      discrete("PS2 Status", "10.2", "Power Supply", "0h", "Presence detected", "Failure detected");

  private static String discrete(
      String name, String entity, String type, String reading, String... states) {
    String indent = "\n" + " ".repeat(25);
    String asserted =
        states.length == 0
            ? ""
            : " States Asserted       : %s%s[%s]\n"
                .formatted(type, indent, String.join("]" + indent + "[", states));
    return """
    Sensor ID              : %s (0x11)
     Entity ID             : %s (Some Part)
     Sensor Type (Discrete): %s (0x08)
     Sensor Reading        : %s
     Event Message Control : Per-threshold
    %s Assertions Enabled    : Power Supply
                             [Failure detected]
     OEM                   : 0

    """
        .formatted(name, entity, type, reading, asserted);
  }

  private static String threshold(
      String name, String entity, String type, String reading, String status) {
    return """
    Sensor ID              : %s (0x21)
     Entity ID             : %s (Some Part)
     Sensor Type (Threshold)  : %s (0x04)
     Sensor Reading        : %s
     Status                : %s
     Lower critical        : 500.000

    """
        .formatted(name, entity, type, reading, status);
  }

  private static ChassisHealth read(int exitCode, String output, String errors) {
    Program.Result result = new Program.Result(exitCode, output, errors, false);
    return new Ipmi(() -> new Program.RawResult(result, new byte[0], List.of()), DEADLINE).read();
  }

  private static List<String> faults(String output) {
    ChassisHealth health = read(output);
    assertThat(health.problem()).isNull();
    return health.faults();
  }

  private static ChassisHealth read(String output) {
    return read(0, output, "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PS1 Status      | Power Supply   | 0h         | Power Supply AC lost                      | true
          PS1 Status      | Power Supply   | c0h        | AC out-of-range, but present              | true
          PS1 Status      | Power Supply   | 0h         | Config Error                              | true
          Pwr Unit Redund | Power Unit     | 0h         | Redundancy Lost                           | true
          PSU Redundancy  | Power Supply   | 0h         | Non-Redundant: Insufficient Resources     | true
          Fans            | Fan            | 0h         | Redundancy Degraded                       | true
          Fan 1           | Fan            | 5.88 percent | Transition to Degraded                  | true
          Cooling Zone 1  | Cooling Device | 0h         | Transition to Critical from less severe   | true
          PS 1 Fan Fault  | Fan            | 0h         | State Asserted                            | true
          PS 1 Fan Fault  | Fan            | 0h         | State Deasserted                          | false
          PS1 PG          | Power Supply   | 0h         | State Asserted                            | false
          Fan 1           | Fan            | 0h         | Transition to Running                     | false
          Fan 1           | Fan            | 0h         | Transition to Non-critical from OK        | false
          PS1 Status      | Power Supply   | 0h         | Predictive failure                        | false
          PS1 Status      | Power Supply   | 0h         | Power Supply Inactive                     | false
          PS1 Status      | Power Supply   | No Reading | Failure detected                          | false
          PS1 Status      | Power Supply   | Disabled   | Failure detected                          | false
          Memory Mirrored | Memory         | 0h         | Redundancy Lost                           | false
          """)
  void discreteStates(String name, String type, String reading, String state, boolean fault) {
    assertThat(faults(GOOD_FAN + discrete(name, "7.1", type, reading, state)))
        .isEqualTo(fault ? List.of(name + ": " + state) : List.of());
  }

  @ParameterizedTest
  @CsvSource({
    "Fan, 0 (+/- 0) RPM, Lower Non-Recoverable, true",
    "Power Supply, 2100 (+/- 0) Watts, Upper Critical, true",
    "Fan, 600 (+/- 0) RPM, Lower Non-Critical, false",
    "Fan, No Reading, Not Available, false",
    "Temperature, 99 (+/- 0) degrees C, Upper Critical, false"
  })
  void thresholds(String type, String reading, String status, boolean fault) {
    assertThat(faults(GOOD_FAN + threshold("X", "7.1", type, reading, status)))
        .isEqualTo(fault ? List.of("X: " + status) : List.of());
  }

  @Test
  void sensorsOfOneNameAreToldApart() {
    String first = discrete("Status", "10.1", "Power Supply", "0h");
    assertThat(read(first + BAD_SUPPLY.replace("PS2 Status", "Status")).faults())
        .containsExactly("Status (Power Supply, entity 10.2): Failure detected");
  }

  @Test
  void anAbsentPartExcusesOnlyItsOwnBay() {
    String stopped = threshold("FAN2", "29.2", "Fan", "0 (+/- 0) RPM", "Lower Critical");
    String absent = discrete("Presence", "29.2", "Entity Presence", "0h", "Absent");
    assertThat(
            faults(
                stopped
                    + absent
                    + discrete("PS1", "10.1", "Power Supply", "0h", "Presence detected")))
        .isEmpty();
    assertThat(read(stopped + absent.replace("29.2", "29.3")).faults()).hasSize(1);
    assertThat(read((stopped + absent).replace("29.2", "7.1")).faults()).hasSize(1);
    assertThat(read(stopped + absent + absent.replace("Absent", "Present")).faults()).hasSize(1);
  }

  @Test
  void noEvidenceIsAProblemAndNotGoodHealth() {
    assertThat(read("").problem()).contains("no sensors");
    assertThat(read("FAN1 | 6000 RPM | ok\n").problem()).contains("no sensors");
    assertThat(read(threshold("FAN1", "29.1", "Fan", "No Reading", "Not Available")).problem())
        .contains("no reading for any power supply or fan");
  }

  @Test
  void aBrokenListingProvesAFaultButNotHealth() {
    assertThat(read(1, BAD_SUPPLY, "").faults()).containsExactly("PS2 Status: Failure detected");
    assertThat(read(1, GOOD_FAN, "Get SDR failed\n").problem()).contains("Get SDR failed");
  }

  @Test
  void failuresNameTheirRemedy() {
    assertThat(read(1, "", "sudo: a password is required\n").problem())
        .contains("'ipmitool -v sdr list' through sudo");
    assertThat(read(1, "", "Could not open device at /dev/ipmi0\n").problem()).contains("ipmi_si");
    assertThat(new Ipmi(List.of("/no/ipmitool"), DEADLINE).read().problem())
        .contains("/no/ipmitool", "Install ipmitool");
  }

  @Test
  void aHungProgramIsKilledAndTriedAgain() {
    Ipmi ipmi = new Ipmi(List.of("sh", "-c", "sleep 30; :"), Duration.ofMillis(300));
    assertThat(ipmi.read().problem()).contains("did not finish in 0.3 s");
    await().untilAsserted(() -> assertThat(ipmi.read().problem()).contains("did not finish"));
  }

  @Test
  void noSecondProgramStartsBehindOneThatSurvived() throws IOException {
    Process survivor = new ProcessBuilder("sleep", "300").start();
    AtomicInteger starts = new AtomicInteger();
    Ipmi ipmi =
        new Ipmi(
            () -> {
              starts.incrementAndGet();
              Program.Result late = new Program.Result(-1, "", "", true);
              return new Program.RawResult(late, new byte[0], List.of(survivor.toHandle()));
            },
            DEADLINE);
    try {
      ipmi.read();
      assertThat(ipmi.read().problem()).contains("could not be killed", "" + survivor.pid());
      assertThat(starts).hasValue(1);
    } finally {
      survivor.destroyForcibly().onExit().join();
    }
    ipmi.read();
    assertThat(starts).hasValue(2);
  }

  @Property(seed = "1")
  void noSensorNameMakesOrHidesAFault(@ForAll String text) {
    String name = text.replace('\n', ' ');
    assertThat(faults(GOOD_FAN.replace("FAN1", name))).isEmpty();
    assertThat(read(BAD_SUPPLY.replace("PS2 Status", name)).faults())
        .singleElement()
        .asString()
        .matches("\\P{Cntrl}*: Failure detected");
  }

  @Property(seed = "1")
  void aHealthyListingCutAnywhereShowsNoFault(@ForAll @IntRange(max = 700) int length) {
    String listing = discrete("PS1", "10.1", "Power Supply", "0h", "Presence detected") + GOOD_FAN;
    assertThat(read(listing.substring(0, Math.min(length, listing.length()))).faults()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "0h, Presence detected, DETECTED",
    "0h, Power Supply Inactive, READING",
    "0h, Device Absent, NO_READING",
    "No Reading, Presence detected, NO_READING"
  })
  void aSensorTellsHowMuchOfItsPartIsThere(
      String reading, String state, ChassisHealth.Presence presence) {
    assertThat(read(discrete("PS2 Status", "10.2", "Power Supply", reading, state)).sensors())
        .containsExactly(new ChassisHealth.Sensor("PS2 Status@10.2", "PS2 Status", presence, ""));
  }
}
