package gpukeeper.system;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.util.Program;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/**
 * A BMC on loopback: OpenIPMI's {@code ipmi_sim}, with supplies 1 and 2 and fans 1 and 2, all well.
 * Every method returns once the BMC shows the change. Needs root only to install the packages.
 */
public final class IpmiSimulator implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  // Sensor numbers. A supply's or a fan's own number is added to its base.
  private static final int SUPPLY = 0x10;
  private static final int FAN = 0x20;
  private static final int FAN_PRESENCE = 0x30;
  private static final int SUPPLY_REDUNDANCY = 0x40;
  private static final int MEMORY_REDUNDANCY = 0x41;

  private static final int THRESHOLD = 0x01;
  private static final int HUNDREDS_OF_RPM = 60;

  private final Path folder;
  private final int port;
  private final List<String> setUp = new ArrayList<>();
  private Process process;

  /** Starts the BMC, with its files in {@code folder}. */
  public IpmiSimulator(Path folder) throws IOException {
    install();
    this.folder = Files.createDirectories(folder);
    try (DatagramSocket free = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Files.writeString(
        folder.resolve("lan.conf"),
        """
        name "bmc"
        set_working_mc 0x20
        startlan 1
          addr %s %d
          priv_limit admin
          allowed_auths_callback md5
          allowed_auths_user md5
          allowed_auths_operator md5
          allowed_auths_admin md5
          guid 0123456789abcdef0123456789abcdef
        endlan
        user 2 true "keeper" "secret" admin 10 md5
        """
            .formatted(LOOPBACK, port));
    describeChassis();
    Files.write(folder.resolve("bmc.emu"), setUp);
    start();
  }

  private static void install() throws IOException {
    if (Program.onPath("ipmitool").isPresent() && Program.onPath("ipmi_sim").isPresent()) {
      return;
    }
    for (String step : List.of("update", "install -y --no-install-recommends ipmitool openipmi")) {
      Program.Result result =
          Program.run(
              List.of(("apt-get -o DPkg::Lock::Timeout=300 " + step).split(" ")),
              Duration.ofMinutes(10),
              Map.of("DEBIAN_FRONTEND", "noninteractive"));
      assertThat(result.exitCode()).as("apt-get %s: %s", step, result.errors()).isZero();
    }
  }

  /** The prefix that makes {@code ipmitool} talk to this BMC. */
  public List<String> command() {
    return List.of(
        "ipmitool -I lan -H %s -p %d -U keeper -P secret -N 1 -R 2"
            .formatted(LOOPBACK, port)
            .split(" "));
  }

  /** Gives {@code PS<n> Status: Failure detected}. */
  public void failSupply(int supply) throws IOException {
    setStates(SUPPLY + supply, 0b0011);
  }

  /** Gives {@code PS<n> Status: Power Supply AC lost}. */
  public void unplugSupply(int supply) throws IOException {
    setStates(SUPPLY + supply, 0b1001);
  }

  public void removeSupply(int supply) throws IOException {
    setStates(SUPPLY + supply, 0);
  }

  public void mendSupply(int supply) throws IOException {
    setStates(SUPPLY + supply, 0b0001);
  }

  /** Gives {@code FAN<n>: Lower Critical}. */
  public void stopFan(int fan) throws IOException {
    setSpeed(fan, 0);
  }

  /** Leaves an empty bay whose tachometer reads 0. */
  public void removeFan(int fan) throws IOException {
    setStates(FAN_PRESENCE + fan, 0b01);
    setSpeed(fan, 0);
  }

  public void mendFan(int fan) throws IOException {
    setSpeed(fan, HUNDREDS_OF_RPM);
    setStates(FAN_PRESENCE + fan, 0b10);
  }

  public void loseSupplyRedundancy() throws IOException {
    setStates(SUPPLY_REDUNDANCY, 0b10);
  }

  public void loseMemoryRedundancy() throws IOException {
    setStates(MEMORY_REDUNDANCY, 0b10);
  }

  /** Starts the BMC again after {@link #stop}, on the same port and with all parts well. */
  public void start() throws IOException {
    String state = Files.createTempDirectory(folder, "state").toString();
    process =
        new ProcessBuilder("ipmi_sim", "-c", "lan.conf", "-f", "bmc.emu", "-s", state)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("ipmi_sim.log").toFile())
            .start();
    try {
      awaitReading(FAN + 1, 0, speed -> speed == HUNDREDS_OF_RPM);
    } catch (RuntimeException e) {
      stop();
      throw new IOException("No BMC: " + Files.readString(folder.resolve("ipmi_sim.log")), e);
    }
  }

  public void stop() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    stop();
  }

  private void describeChassis() {
    setUp.add("mc_setbmc 0x20");
    setUp.add("mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02");
    setUp.add("sel_enable 0x20 100 0x0a");
    for (int n = 1; n <= 2; n++) {
      addDiscrete("PS" + n + " Status", SUPPLY + n, 10, n, 0x08, 0x6f, 0);
      addDiscrete("FAN" + n + " Presence", FAN_PRESENCE + n, 29, n, 0x04, 0x08, 1);
      addSensor("FAN" + n, FAN + n, 29, n, 0x04, THRESHOLD);
      setUp.add("sensor_set_threshold 0x20 0 %d settable 000010 0 0 0 0 5 0".formatted(FAN + n));
      setUp.add("sensor_set_value 0x20 0 %d %d 0".formatted(FAN + n, HUNDREDS_OF_RPM));
    }
    addDiscrete("PS Redundancy", SUPPLY_REDUNDANCY, 7, 1, 0x08, 0x0b, 0);
    addDiscrete("Mem Redundancy", MEMORY_REDUNDANCY, 7, 1, 0x0c, 0x0b, 0);
    setUp.add("mc_enable 0x20");
  }

  private void addDiscrete(
      String name, int number, int entity, int instance, int type, int readingType, int state) {
    addSensor(name, number, entity, instance, type, readingType);
    setUp.add("sensor_set_bit 0x20 0 %d %d 1 0".formatted(number, state));
  }

  /** Adds a sensor and its full sensor record, laid out as in table 43-1 of IPMI 2.0. */
  private void addSensor(
      String name, int number, int entity, int instance, int type, int readingType) {
    int[] record = new int[48];
    record[2] = 0x51; // version
    record[3] = 0x01; // a full record
    record[4] = record.length - 5 + name.length();
    record[5] = 0x20; // owned by the BMC
    record[7] = number;
    record[8] = entity;
    record[9] = instance;
    record[10] = 0x67; // scanning from the start
    record[11] = 0x48; // re-arms itself; thresholds can be set
    record[12] = type;
    record[13] = readingType;
    if (readingType == THRESHOLD) {
      record[15] = 0x20; // lower critical is compared
      record[18] = 0x02; // and readable
      record[21] = 18; // RPM
      record[24] = 100; // for each count
      record[40] = 5; // lower critical
    } else {
      record[14] = 0x0f; // states that can raise events
      record[18] = 0x0f; // and be read
      record[20] = 0xc0; // no analogue reading
    }
    record[47] = 0xc0 + name.length();
    StringBuilder line = new StringBuilder("main_sdr_add 0x20");
    for (int value : record) {
      line.append(' ').append(value);
    }
    name.chars().forEach(letter -> line.append(' ').append(letter));
    setUp.add("sensor_add 0x20 0 %d %d %d".formatted(number, type, readingType));
    setUp.add(
        "sensor_set_event_support 0x20 0 %d enable scanning per-state %s"
            .formatted(number, "000000000001111 ".repeat(4).strip()));
    setUp.add(line.toString());
  }

  private void setStates(int sensor, int states) throws IOException {
    for (int bit = 0; bit < 4; bit++) {
      send("sensor_set_bit 0x20 0 %d %d %d 0".formatted(sensor, bit, (states >> bit) & 1));
    }
    awaitReading(sensor, 2, shown -> shown == states);
  }

  private void setSpeed(int fan, int speed) throws IOException {
    send("sensor_set_value 0x20 0 %d %d 0".formatted(FAN + fan, speed));
    awaitReading(FAN + fan, 0, shown -> shown == speed);
  }

  private void send(String line) throws IOException {
    process.getOutputStream().write((line + "\n").getBytes(US_ASCII));
    process.getOutputStream().flush();
  }

  /** Waits on one byte of the answer to Get Sensor Reading. */
  private void awaitReading(int sensor, int index, IntPredicate expected) {
    List<String> ask =
        Stream.concat(command().stream(), Stream.of("raw", "0x04", "0x2d", "" + sensor)).toList();
    await()
        .atMost(PATIENCE)
        .until(
            () -> {
              Program.Result answer = Program.run(ask, PATIENCE);
              return answer.exitCode() == 0
                  && expected.test(
                      Integer.parseInt(answer.output().strip().split(" ", -1)[index], 16));
            });
  }
}
