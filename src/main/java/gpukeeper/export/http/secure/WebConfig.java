package gpukeeper.export.http.secure;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a web configuration file asks for. It holds the text of the files that it names, so it
 * differs from the last one as soon as a certificate is renewed.
 *
 * @param users bcrypt hashes by user name; with none, no password is asked for
 */
record WebConfig(@Nullable Tls tls, Map<String, String> users, Map<String, String> headers) {
  static final WebConfig OPEN = new WebConfig(null, Map.of(), Map.of());

  enum ClientAuth {
    NONE,
    IF_GIVEN,
    REQUIRED
  }

  /** PEM text, and where it came from. */
  record Pem(String text, String origin) {
    @Override
    public String toString() {
      return origin;
    }
  }

  /** No {@code cipherSuites} means the JDK's choice. */
  record Tls(
      Pem certificates,
      Pem key,
      @Nullable Pem clientAuthorities,
      ClientAuth clientAuth,
      List<String> protocols,
      List<String> cipherSuites,
      boolean serverChoosesCipher) {}
}
