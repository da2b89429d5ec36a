package gpukeeper.scheduler.kubernetes.cluster;

import static java.nio.charset.StandardCharsets.US_ASCII;

import gpukeeper.enforce.EnforceException;
import gpukeeper.host.SmallFiles;
import gpukeeper.util.Text;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.api.model.NamedAuthInfo;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.internal.CertUtils;
import io.fabric8.kubernetes.client.internal.KubeConfigUtils;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A kubeconfig where kubectl would find it, or else the pod's token. */
final class Credentials {
  private static final String TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

  private static final int LONGEST_TOKEN = 64 * 1024;

  private Credentials() {}

  static boolean exist() {
    return !kubeconfigs().isEmpty() || hasToken();
  }

  /** The library would otherwise make up an address, and call it without a name. */
  static KubernetesClient connect(int patienceMillis) {
    if (!exist()) {
      throw new EnforceException(
          "There are no credentials for Kubernetes: no kubeconfig, and no pod's token.",
          "Name a kubeconfig in KUBECONFIG, or run this in the chart's enforce pod.");
    }
    List<File> files = kubeconfigs();
    String source = files.isEmpty() ? "the pod's token" : "the kubeconfig " + files.get(0);
    try {
      for (File file : files) {
        if (!file.canRead()) {
          throw new IllegalStateException("this user may not read " + file);
        }
      }
      Config config =
          new ConfigBuilder()
              .withConnectionTimeout(patienceMillis)
              .withRequestTimeout(patienceMillis)
              // The next pass is the retry.
              .withRequestRetryBackoffLimit(0)
              // Under HTTP/2 a timeout would leave a dead connection in use.
              .withHttp2Disable(true)
              .withUserAgent("gpukeeper")
              .build();
      if (!files.isEmpty() && config.getFileWithCluster() == null) {
        throw new IllegalStateException("it has no current context with a cluster");
      }
      user(config).ifPresent(user -> complete(config, user));
      separateKeyAndCertificates(config);
      nameKeyAlgorithm(config);
      return new KubernetesClientBuilder().withConfig(config).build();
    } catch (IOException | CertificateException | RuntimeException e) {
      throw new EnforceException(
          "Cannot use %s (%s).".formatted(source, firstLine(e)),
          "Check it with `kubectl version`.");
    }
  }

  private static Optional<AuthInfo> user(Config config) {
    return Optional.ofNullable(config.getFileWithAuthInfo()).stream()
        .flatMap(file -> KubeConfigUtils.parseConfig(file).getUsers().stream())
        .filter(it -> it.getName().equals(config.getCurrentContext().getContext().getUser()))
        .map(NamedAuthInfo::getUser)
        .findFirst();
  }

  /** In both cases the library would go on as an anonymous user. */
  private static void complete(Config config, AuthInfo user) {
    if (user.getTokenFile() != null) {
      Path file = config.getFileWithAuthInfo().toPath().resolveSibling(user.getTokenFile());
      if (!Files.isReadable(file)) {
        throw new IllegalStateException("its tokenFile " + file + " cannot be read");
      }
      config.setOauthTokenProvider(
          () -> new String(SmallFiles.bytes(file, LONGEST_TOKEN), US_ASCII).strip());
    } else if (user.getExec() != null
        && config.getAutoOAuthToken() == null
        && config.getClientCertData() == null
        && config.getClientCertFile() == null) {
      throw new IllegalStateException(
          "its plugin "
              + user.getExec().getCommand()
              + " printed no credential, or more than that");
    }
  }

  /** The library reads a file from its start, but a kubelet keeps both in one. */
  static void separateKeyAndCertificates(Config config) throws IOException {
    blocks("CERTIFICATE", config.getClientCertData(), config.getClientCertFile())
        .ifPresent(config::setClientCertData);
    blocks("PRIVATE KEY", config.getClientKeyData(), config.getClientKeyFile())
        .ifPresent(config::setClientKeyData);
  }

  /** The library takes every key in PKCS #8 for RSA. */
  static void nameKeyAlgorithm(Config config) throws CertificateException {
    String pem = config.getClientCertData();
    if (pem != null) {
      config.setClientKeyAlgo(
          CertificateFactory.getInstance("X.509")
              .generateCertificate(new ByteArrayInputStream(pem.getBytes(US_ASCII)))
              .getPublicKey()
              .getAlgorithm());
    }
  }

  private static Optional<String> blocks(String kind, @Nullable String data, @Nullable String file)
      throws IOException {
    if (data == null && (file == null || file.isEmpty())) {
      return Optional.empty();
    }
    InputStream pem = CertUtils.getInputStreamFromDataOrFile(data, file);
    return Pattern.compile("(?s)-----BEGIN ([A-Z ]*" + kind + ")-----.*?-----END \\1-----")
        .matcher(new String(pem.readAllBytes(), US_ASCII))
        .results()
        .map(block -> block.group() + "\n")
        .reduce(String::concat);
  }

  private static List<File> kubeconfigs() {
    return Config.getKubeconfigFilenames().stream()
        .map(File::new)
        .filter(file -> file.isFile() && file.length() > 0)
        .toList();
  }

  private static boolean hasToken() {
    String moved = System.getenv("KUBERNETES_AUTH_SERVICEACCOUNT_TOKEN");
    return System.getenv("KUBERNETES_SERVICE_HOST") != null
        && System.getenv("KUBERNETES_SERVICE_PORT") != null
        && new File(Objects.requireNonNullElse(moved, TOKEN)).canRead();
  }

  /** A parser's further lines quote the file, which has secrets. */
  private static String firstLine(Throwable e) {
    return e.getCause() != null
        ? firstLine(e.getCause())
        : Text.oneLine(String.valueOf(e.getMessage()).lines().findFirst().orElse(""), 200);
  }
}
