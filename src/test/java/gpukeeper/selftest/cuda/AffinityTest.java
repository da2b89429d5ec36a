package gpukeeper.selftest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Set;
import java.util.concurrent.FutureTask;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AffinityTest {
  @TempDir Path dir;

  @Test
  void theThreadMovesToTheMaskAndStaysWhereItIsIfThatIsNoUse() throws Exception {
    BigInteger all = allowedAfter("");
    BigInteger last = BigInteger.ONE.shiftLeft(all.bitLength() - 1);

    assertThat(allowedAfter(sysfs(last))).isEqualTo(last);
    assertThat(allowedAfter("00000000\n")).isEqualTo(all);
    assertThat(allowedAfter("not a mask")).isEqualTo(all);
  }

  @Property(seed = "1")
  void everyProcessorKeepsItsNumber(@ForAll Set<@IntRange(max = 2047) Integer> processors) {
    BigInteger mask =
        processors.stream().reduce(BigInteger.ZERO, BigInteger::setBit, BigInteger::or);

    assertThat(BitSet.valueOf(Affinity.words(sysfs(mask))).stream())
        .containsExactlyInAnyOrderElementsOf(processors);
  }

  private static String sysfs(BigInteger mask) {
    return "%0512x".formatted(mask).replaceAll("(.{8})(?!$)", "$1,") + "\n";
  }

  private BigInteger allowedAfter(String mask) throws Exception {
    Path file = Files.writeString(dir.resolve("local_cpus"), mask);
    FutureTask<String> status =
        new FutureTask<>(
            () -> {
              Affinity.moveTo(file);
              return Files.readString(Path.of("/proc/thread-self/status"));
            });
    new Thread(status).start();
    String allowed = status.get().replaceAll("(?s).*Cpus_allowed:\\s*(\\S+).*", "$1");
    return new BigInteger(allowed.replace(",", ""), 16);
  }
}
