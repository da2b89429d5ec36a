package gpukeeper.testing;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.PciAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FakeHostTest {
  private static final PciAddress GPU = new PciAddress(0, 0x2a, 0, 0);

  @TempDir Path dir;

  @Test
  void aGpuSitsBelowItsPortAsInSysfs() throws IOException {
    FakeHost host = new FakeHost(dir).addGpu(GPU).addSlot("7", GPU).bind(GPU, "vfio-pci");
    Path device = host.root().resolve("sys/bus/pci/devices/0000:2a:00.0");
    assertThat(Files.readSymbolicLink(device))
        .hasToString("../../../devices/pci0000:20/0000:20:01.1/0000:2a:00.0");
    assertThat(device.resolve("vendor")).hasContent("0x10de");
    assertThat(device.resolve("driver").toRealPath()).hasFileName("vfio-pci");
    assertThat(host.root().resolve("sys/bus/pci/slots/7/address")).hasContent("0000:2a:00");
    host.removeGpu(GPU);
    assertThat(device).doesNotExist();
  }

  @Test
  void theKernelLogStartsAgainAtEachBoot() throws IOException {
    FakeHost host = new FakeHost(dir).kernelSays("before");
    String firstBoot = host.bootId();
    host.reboot().kernelSays("two\nlines é").logsXid(GPU, 79, "gone");
    assertThat(host.root().resolve("proc/sys/kernel/random/boot_id"))
        .content()
        .isEqualTo(host.bootId() + "\n")
        .doesNotContain(firstBoot);
    assertThat(Files.readString(host.kernelLog()).replaceAll(",\\d+,-;", ",T,-;"))
        .isEqualTo(
            """
            4,0,T,-;two\\x0alines \\xc3\\xa9
            4,1,T,-;NVRM: Xid (PCI:0000:2a:00): 79, gone
            """);
  }
}
