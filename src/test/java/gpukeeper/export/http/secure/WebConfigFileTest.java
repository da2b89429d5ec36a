package gpukeeper.export.http.secure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import at.favre.lib.crypto.bcrypt.BCrypt;
import gpukeeper.config.ConfigException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WebConfigFileTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          rate_limit: {burst: 1}                                           | rate_limit is not supported
          tls_server_config: {cert: a, key: b, curve_preferences: [X]}     | curve_preferences is not supported
          tls_server_config: {cert: a, key: b, client_allowed_sans: [a]}   | client_allowed_sans is not supported
          tls_server_config: {cert: a, key: b, min_version: TLS10}         | It takes TLS12, TLS13
          tls_server_config: {cert: a, key: b, cipher_suites: [ROT13]}     | ROT13 is not supported
          tls_server_config: {cert: a, key: b, client_ca: c}               | Set both or neither
          tls_server_config: {cert: a, key: b, client_auth_type: RequestClientCert} | is not supported
          tls_server_config: {cert_file: gone.crt, key: b}                 | gone.crt: no such file
          tls_server_config: {cert: a}                                     | needs key_file
          tls_server_config: {certfile: a}                                 | cert_file
          http_server_config: {http2: true}                                | http2 is not supported
          http_server_config: {headers: {Set-Cookie: a}}                   | Unknown key
          basic_auth_users: {prometheus: plain-password}                   | htpasswd
          basic_auth_user: {}                                              | basic_auth_users
          """)
  void whatWouldHaveNoEffectIsRefusedWithItsLine(String line, String message, @TempDir Path dir)
      throws IOException {
    Path file = Files.writeString(dir.resolve("web.yml"), "# Ours\r\n" + line + "\r\n");
    assertThatThrownBy(() -> new WebConfigFile(file).read())
        .isInstanceOf(ConfigException.class)
        .hasMessageStartingWith(file + ":2: ")
        .hasMessageContaining(message)
        .hasMessageNotContaining("plain-password");
  }

  @Test
  void anEmptyFileLeavesEverythingOpen(@TempDir Path dir) throws IOException {
    assertThat(
            new WebConfigFile(Files.writeString(dir.resolve("web.yml"), "\uFEFF# nothing\n"))
                .read())
        .isEqualTo(WebConfig.OPEN);
  }

  @Provide
  Arbitrary<List<String>> pieces() {
    return Arbitraries.of(
            "tls_server_config:",
            "basic_auth_users:",
            "http_server_config:",
            "\n",
            "\n  ",
            "cert: ",
            "key: ",
            "headers:",
            "cipher_suites: ",
            "[",
            "]",
            "{",
            "}",
            "a",
            "~",
            "&x ",
            "*x",
            "- ",
            "\"")
        .list()
        .ofMaxSize(14);
  }

  @Property(seed = "1")
  void anyFileIsTakenOrRefusedInWords(@ForAll("pieces") List<String> pieces) throws IOException {
    Path file = Files.writeString(Files.createTempFile("web", ".yml"), String.join("", pieces));
    Throwable thrown = catchThrowable(() -> new Security(file));
    Files.delete(file);
    assertThat(thrown)
        .satisfiesAnyOf(
            none -> assertThat(none).isNull(),
            refusal ->
                assertThat(refusal)
                    .isInstanceOf(ConfigException.class)
                    .hasMessageContaining(file.toString()));
  }

  @Property(seed = "1", tries = 60)
  void onlyTheRightPasswordIsAdmitted(@ForAll String other) {
    Passwords passwords =
        new Passwords(Map.of("ada", BCrypt.withDefaults().hashToString(4, "pä:ss".toCharArray())));
    assertThat(passwords.check(basic("ada:pä:ss"))).isEqualTo(Passwords.Answer.ADMIT);
    assertThat(
            List.of(
                basic("ada:" + other),
                basic(other + "x:pä:ss"),
                basic("ada:" + "x".repeat(500)),
                "Basic " + other,
                other))
        .allSatisfy(
            header -> assertThat(passwords.check(header)).isEqualTo(Passwords.Answer.REFUSE));
  }

  private static String basic(String credentials) {
    return "Basic "
        + Base64.getEncoder().encodeToString(credentials.getBytes(StandardCharsets.UTF_8));
  }
}
