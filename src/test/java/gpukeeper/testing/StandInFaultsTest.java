package gpukeeper.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StandInFaultsTest {
  @TempDir Path dir;
  private StandIn standIn;
  private NvmlCaller nvml;
  private Memory out;

  @BeforeEach
  void load() {
    standIn = StandIn.withGpus(dir, 3);
    nvml = new NvmlCaller(standIn).init();
    out = nvml.out;
  }

  @AfterEach
  void unload() {
    nvml.close();
  }

  @Test
  void initIsCountedAndHandlesDieAtTheLastShutdown() {
    long self = ProcessHandle.current().pid();
    Pointer gpu = nvml.init().gpu(0);
    nvml.ok("nvmlShutdown");
    nvml.ok("PowerUsage", gpu, out);
    assertThat(standIn.isHeldOpenBy(self)).isTrue();

    nvml.ok("nvmlShutdown");
    assertThat(standIn.isHeldOpenBy(self)).isFalse();
    assertThat(nvml.call("PowerUsage", gpu, out)).isEqualTo(1);
    standIn.init().returns(18);
    assertThat(nvml.call("nvmlInit_v2")).isEqualTo(18);
    standIn.init().recovers();
    assertThat(nvml.init().call("PowerUsage", gpu, out)).isEqualTo(2);
  }

  @Test
  void wrongArgumentsAreRefused() {
    Pointer gpu = nvml.gpu(0);
    assertThat(nvml.call("MemoryInfo_v2", gpu, nvml.startingWith(0x01000028))).isEqualTo(25);
    assertThat(nvml.call("UUID", gpu, out, 40)).isEqualTo(7);
    assertThat(nvml.call("PowerUsage", gpu, null)).isEqualTo(2);
    assertThat(nvml.call("PowerUsage", out, out)).isEqualTo(2);
    assertThat(nvml.call("HandleByIndex_v2", 3, out)).isEqualTo(2);
  }

  @Test
  void theNarrowestFaultWinsAndCallsAreCounted() {
    Pointer first = nvml.gpu(0);
    Pointer second = nvml.gpu(1);
    standIn.everyCall().returns(999);
    standIn.gpu(1).call("PowerUsage").returns(4);
    assertThat(nvml.call("PowerUsage", first, out)).isEqualTo(999);
    assertThat(nvml.call("PowerUsage", second, out)).isEqualTo(4);
    standIn.everyCall().recovers();
    standIn.gpu(1).field(186).returns(21);
    assertThat(nvml.field(second, 186, 0)).isEqualTo(21);
    assertThat(nvml.field(second, 185, 0)).isZero();

    assertThat(standIn.call("PowerUsage").count()).isEqualTo(2);
    assertThat(standIn.gpu(1).everyCall().count()).isEqualTo(4);
    assertThat(standIn.field(186).count()).isEqualTo(1);
  }

  @Test
  void aHungCallHoldsUpOnlyItsGpuUntilItIsLetGo() {
    Pointer gpu = nvml.gpu(1);
    Call power = standIn.gpu(1).call("PowerUsage").hangs();
    var stuck = CompletableFuture.supplyAsync(() -> nvml.call("PowerUsage", gpu, new Memory(4)));
    await().until(() -> power.count() == 1);
    nvml.ok("PowerUsage", nvml.gpu(0), out);
    assertThat(stuck).isNotDone();

    power.takes(Duration.ofMillis(30)).returns(10);
    assertThat(stuck).succeedsWithin(Duration.ofSeconds(10)).isEqualTo(10);
    long start = System.nanoTime();
    assertThat(nvml.call("PowerUsage", gpu, out)).isEqualTo(10);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(30));
  }

  @Test
  void aFalseSuccessWritesNothingOrGarbageWithinItsOutputs() {
    Pointer gpu = nvml.gpu(0);
    out.clear();
    standIn.gpu(0).everyCall().writesNothing();
    assertThat(nvml.ok("MemoryInfo", gpu, out).getLongArray(0, 4)).containsOnly(0);

    standIn.gpu(0).everyCall().writesGarbage(1);
    long[] first = nvml.ok("MemoryInfo", gpu, out).getLongArray(0, 3);
    assertThat(nvml.ok("MemoryInfo", gpu, out).getLongArray(0, 3))
        .doesNotContain(first)
        .doesNotContain(0);
    assertThat(out.getLong(24)).isZero();
  }

  @Test
  void cardsAreLostUnlistedAndSwapped() {
    Pointer kept = nvml.gpu(0);
    standIn.gpu(0).fallsOffTheBus(999);
    assertThat(nvml.call("Serial", kept, out, 30)).isEqualTo(999);
    assertThat(nvml.call("HandleByIndex_v2", 0, out)).isEqualTo(999);
    assertThat(nvml.ok("Count_v2", out).getInt(0)).isEqualTo(3);

    String old = standIn.gpu(0).comesBack().unlisted().uuid();
    assertThat(nvml.ok("Count_v2", out).getInt(0)).isEqualTo(2);
    assertThat(nvml.ok("UUID", nvml.gpu(0), out, 96).getString(0)).isEqualTo(standIn.gpu(1).uuid());

    standIn.gpu(0).swapped();
    assertThat(nvml.ok("UUID", nvml.gpu(0), out, 96).getString(0))
        .startsWith("GPU-")
        .isNotEqualTo(old);
    assertThat(nvml.ok("PciInfo_v3", nvml.gpu(0), out).getString(36)).isEqualTo("00000000:2A:00.0");
  }

  @Test
  void aWaiterIsWokenByEventsThatItRegisteredFor() {
    Pointer set = nvml.ok("nvmlEventSetCreate", out).getPointer(0);
    Pointer gpu = nvml.gpu(1);
    standIn.gpu(1).raisesXid(13);
    assertThat(nvml.call("nvmlDeviceRegisterEvents", gpu, 0x108L, set)).isEqualTo(3);
    nvml.ok("nvmlDeviceRegisterEvents", gpu, 0x8L, set);
    standIn.gpu(0).raisesXid(31);
    assertThat(nvml.call("nvmlEventSetWait_v2", set, out, 1)).isEqualTo(10);

    var wait =
        CompletableFuture.supplyAsync(() -> nvml.call("nvmlEventSetWait_v2", set, out, 60_000));
    await().until(() -> standIn.call("nvmlEventSetWait_v2").count() == 2);
    standIn.gpu(1).raisesXid(79);
    assertThat(wait).succeedsWithin(Duration.ofSeconds(10)).isEqualTo(0);
    assertThat(out.getPointer(0)).isEqualTo(gpu);
    assertThat(out.getLongArray(8, 2)).containsExactly(8, 79);
    nvml.ok("nvmlEventSetFree", set);
    assertThat(nvml.call("nvmlEventSetFree", set)).isEqualTo(2);
  }

  @Test
  void anInstalledCopyCrashesAnotherProcess() throws IOException {
    Path library = standIn.installVersionedIn(dir.resolve("lib"), "580.82.07");
    assertThat(Files.readSymbolicLink(library)).hasToString("libnvidia-ml.so.580.82.07");
    Files.writeString(
        dir.resolve("client.c"), "int nvmlInit_v2(void); int main(void) { return nvmlInit_v2(); }");
    var gcc = new ProcessBuilder("gcc", "client.c", library.toString(), "-o", "client");
    assertThat(Cli.run(gcc.directory(dir.toFile())).status()).isZero();
    var client = new ProcessBuilder(dir.resolve("client").toString()).directory(dir.toFile());
    client.environment().put("LD_LIBRARY_PATH", library.getParent().toString());
    assertThat(Cli.run(client).err()).contains(StandIn.STATE_VARIABLE);

    client.environment().putAll(standIn.environment());
    assertThat(Cli.run(client).status()).isZero();
    standIn.init().crashes();
    assertThat(Cli.run(client).status()).isEqualTo(128 + 11);
  }
}
