package gpukeeper.scheduler.kubernetes.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CredentialsTest {
  private static String block(String kind) {
    return "-----BEGIN %s-----\nAAAA\n-----END %1$s-----\n".formatted(kind);
  }

  @Test
  void theCertificateTellsTheKeysAlgorithm() throws Exception {
    Config config = Config.empty();
    config.setClientCertData(
        Files.readString(Path.of("src/test/resources/kubernetes/ec-certificate.pem")));

    Credentials.nameKeyAlgorithm(config);

    assertThat(config.getClientKeyAlgo()).isEqualTo("EC");
  }

  @Test
  void oneFileMayHoldTheChainAndTheKey(@TempDir Path folder) throws IOException {
    String chain = block("CERTIFICATE").repeat(2);
    String key = block("EC PRIVATE KEY");
    Path file = Files.writeString(folder.resolve("pem"), chain + block("EC PARAMETERS") + key);
    Config config = Config.empty();
    config.setClientCertFile(file.toString());
    config.setClientKeyFile(file.toString());

    Credentials.separateKeyAndCertificates(config);

    assertThat(config.getClientCertData()).isEqualTo(chain);
    assertThat(config.getClientKeyData()).isEqualTo(key);
  }
}
