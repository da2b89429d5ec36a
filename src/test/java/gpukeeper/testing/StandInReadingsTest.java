package gpukeeper.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StandInReadingsTest {
  private static final long MIB = 1 << 20;

  @TempDir Path dir;
  private StandIn standIn;
  private NvmlCaller nvml;
  private Memory out;

  private Pointer load(StandIn prepared, int index) {
    standIn = prepared;
    nvml = new NvmlCaller(prepared).init();
    out = nvml.out;
    return nvml.gpu(index);
  }

  @AfterEach
  void unload() {
    nvml.close();
  }

  @Test
  void theLastOfTheMostGpusReadsAsItWasSet() {
    Pointer gpu = load(StandIn.withGpus(dir, 128), 127);
    standIn.gpu(127).instantWatts(400).averageWatts(250).memoryUsedMib(1000).celsius(-5);
    assertThat(nvml.ok("PowerUsage", gpu, out).getInt(0)).isEqualTo(250_000);
    assertThat(nvml.field(gpu, 186, 0)).isZero();
    assertThat(out.getInt(32)).isEqualTo(400_000);
    standIn.gpu(127).fieldType(186, 0);
    assertThat(nvml.field(gpu, 186, 0)).isZero();
    assertThat(out.getDouble(32)).isEqualTo(400_000);
    assertThat(nvml.ok("MemoryInfo", gpu, out).getLong(16)).isEqualTo(1512 * MIB);
    assertThat(nvml.ok("MemoryInfo_v2", gpu, nvml.startingWith(0x02000028)).getLong(32))
        .isEqualTo(1000 * MIB);
    out.clear();
    assertThat(nvml.ok("TemperatureV", gpu, nvml.startingWith(0x0100000c)).getInt(8)).isEqualTo(-5);
    assertThat(standIn.gpus()).extracting(StandInGpu::uuid).doesNotHaveDuplicates();
    assertThat(standIn.gpus()).extracting(StandInGpu::address).doesNotHaveDuplicates().isSorted();
  }

  @Test
  void aTextWithoutTerminatorFillsTheBufferAndNoMore() {
    Pointer gpu = load(StandIn.withGpus(dir, 1), 0);
    standIn.gpu(0).bytes("serial", "x".repeat(200).getBytes(UTF_8));
    assertThat(nvml.ok("Serial", gpu, out, 30).getString(0)).isEqualTo("x".repeat(30));
  }

  @Test
  void energyIsPowerOverTime() throws InterruptedException {
    Pointer gpu = load(StandIn.withGpus(dir, 1), 0);
    standIn.gpu(0).watts(1000);
    long start = System.nanoTime();
    standIn.gpu(0).energyJoules(7);
    Thread.sleep(20);
    long rising = nvml.ok("TotalEnergyConsumption", gpu, out).getLong(0);
    standIn.gpu(0).watts(0);
    long most = 7000 + (System.nanoTime() - start) / 1000;
    long settled = nvml.ok("TotalEnergyConsumption", gpu, out).getLong(0);
    assertThat(List.of(27_000L, rising, settled, most)).isSorted();
    assertThat(nvml.field(gpu, 83, 0)).isZero();
    assertThat(out.getLong(32)).isEqualTo(settled);
  }

  @Test
  void anOldDriverLacksSymbolsAndFields() {
    Pointer gpu = load(StandIn.withGpus(dir, 1).driver(Driver.V470).without("Serial"), 0);
    assertThat(Stream.of("MemoryInfo", "MemoryInfo_v2", "Serial").filter(nvml::has))
        .containsExactly("MemoryInfo");
    assertThat(nvml.field(gpu, 186, 0)).isEqualTo(2);
    assertThat(nvml.field(gpu, 82, 0)).isZero();
  }

  @Test
  void theCurrentDriverHasEveryFunction() {
    load(StandIn.withGpus(dir, 1), 0);
    assertThat(Layout.FUNCTIONS.keySet()).allMatch(nvml::has);
  }

  @Test
  void early535WritesWideProcessEntries() {
    Pointer gpu = load(StandIn.withGpus(dir, 1).driver(Driver.EARLY_535), 0);
    assertThat(nvml.has("ConfComputeMemSizeInfo")).isTrue();
    assertThat(nvml.has("RunningProcessDetailList")).isFalse();
    StandInProcess first = standIn.gpu(0).runs(4100);
    standIn.gpu(0).runs(4200).memoryMib(3).smPercent(40);
    Pointer entries = out.share(8);
    assertThat(nvml.call("ComputeRunningProcesses_v3", gpu, nvml.startingWith(1), entries))
        .isEqualTo(7);
    assertThat(nvml.ok("ComputeRunningProcesses_v3", gpu, out, entries).getInt(0)).isEqualTo(2);
    assertThat(entries.getLongArray(32, 2)).containsExactly(4200, 3 * MIB);
    nvml.ok("ComputeRunningProcesses_v2", gpu, out, entries);
    assertThat(entries.getInt(24)).isEqualTo(4200);
    assertThat(nvml.ok("ProcessUtilization", gpu, entries, out, 0L).getInt(0)).isEqualTo(1);
    assertThat(entries.getInt(16)).isEqualTo(40);
    first.exits();
    assertThat(nvml.ok("ComputeRunningProcesses_v2", gpu, out, entries).getInt(0)).isEqualTo(1);
  }

  @Test
  void cardsLackWhatTheirKindLacks() {
    Pointer gpu = load(StandIn.withGpus(dir, 1), 0);
    assertThat(nvml.call("FanSpeed", gpu, out)).isEqualTo(3);
    standIn.gpu(0).is(Card.GB10);
    assertThat(nvml.call("MemoryInfo", gpu, out)).isEqualTo(3);
    standIn.gpu(0).is(Card.GEFORCE);
    assertThat(nvml.call("Serial", gpu, out, 30)).isEqualTo(3);
    assertThat(nvml.field(gpu, 82, 0)).isEqualTo(3);
    nvml.ok("nvmlDeviceSetFanSpeed_v2", gpu, 1, 90);
    assertThat(standIn.gpu(0).manualFanSpeed(1)).hasValue(90);
    nvml.ok("nvmlDeviceSetDefaultFanSpeed_v2", gpu, 1);
    assertThat(standIn.gpu(0).manualFanSpeed(1)).isEmpty();
  }

  @Test
  void linksLeadToTheirPeerAndCountTraffic() {
    Pointer gpu = load(StandIn.withGpus(dir, 2).bridgedInPairs(), 0);
    standIn.gpu(0).set("link_tx_kib", 0, 5).set("link_tx_kib", 3, 6).links().down(1);
    assertThat(nvml.ok("NvLinkRemotePciInfo_v2", gpu, 3, out).getString(36))
        .isEqualTo(standIn.gpu(1).address().nvmlSpelling());
    assertThat(nvml.ok("NvLinkState", gpu, 1, out).getInt(0)).isZero();
    assertThat(nvml.call("NvLinkState", gpu, 4, out)).isEqualTo(3);
    assertThat(nvml.field(gpu, 138, -1)).isZero();
    assertThat(out.getLong(32)).isEqualTo(11);
  }

  @Test
  void switchedLinksEndAtSwitches() {
    Pointer gpu = load(StandIn.withGpus(dir, 2).switched(), 1);
    assertThat(nvml.ok("NvLinkRemoteDeviceType", gpu, 17, out).getInt(0)).isEqualTo(2);
    assertThat(nvml.ok("GpuFabricInfoV", gpu, nvml.startingWith(0x02000024)).getByte(28))
        .isEqualTo((byte) 3);
  }

  @Test
  void aMigInstanceHasItsOwnIdentityMemoryAndProfile() {
    Pointer gpu = load(StandIn.withGpus(dir, 1), 0);
    standIn.gpu(0).addMig("1g.10gb", 9984);
    StandInMig mig = standIn.gpu(0).addMig("3g.40gb", 40_192).memoryUsedMib(5).gpm(2, 62.5);
    assertThat(nvml.call("UtilizationRates", gpu, out)).isEqualTo(3);
    assertThat(nvml.call("MigDeviceHandleByIndex", gpu, 2, out)).isEqualTo(6);
    Pointer handle = nvml.ok("MigDeviceHandleByIndex", gpu, 1, out).getPointer(0);
    assertThat(nvml.ok("UUID", handle, out, 96).getString(0)).isEqualTo(mig.uuid());
    assertThat(nvml.ok("MemoryInfo", handle, out).getLong(16)).isEqualTo(5 * MIB);

    Memory query = new Memory(64);
    query.write(0, new int[] {1, 1}, 0, 2);
    query.setInt(24, 2);
    for (int offset : new int[] {8, 16}) {
      query.setPointer(offset, nvml.ok("nvmlGpmSampleAlloc", out).getPointer(0));
      nvml.ok("nvmlGpmMigSampleGet", gpu, mig.gpuInstanceId(), query.getPointer(offset));
    }
    nvml.ok("nvmlGpmMetricsGet", query);
    assertThat(query.getDouble(32)).isEqualTo(62.5);
  }
}
