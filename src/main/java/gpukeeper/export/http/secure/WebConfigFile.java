package gpukeeper.export.http.secure;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Values;
import gpukeeper.config.YamlValue;
import gpukeeper.export.http.secure.WebConfig.ClientAuth;
import gpukeeper.export.http.secure.WebConfig.Pem;
import gpukeeper.export.http.secure.WebConfig.Tls;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Reads Prometheus's web configuration format. A setting that would have no effect is refused. */
final class WebConfigFile {
  private static final int LARGEST_PEM = 1 << 20;
  private static final List<String> VERSIONS = List.of("TLS12", "TLS13");
  private static final List<String> PROTOCOLS = List.of("TLSv1.2", "TLSv1.3");
  private static final List<String> HEADERS =
      List.of(
          "Content-Security-Policy",
          "X-Frame-Options",
          "X-Content-Type-Options",
          "X-XSS-Protection",
          "Strict-Transport-Security");

  private final Path file;

  WebConfigFile(Path file) {
    this.file = file;
  }

  WebConfig read() {
    return YamlValue.read(file, this::config);
  }

  private WebConfig config(YamlValue root) {
    root.allow(
        List.of("tls_server_config", "http_server_config", "basic_auth_users"),
        List.of("rate_limit"));
    YamlValue tls = root.get("tls_server_config");
    return new WebConfig(
        tls.entries().isEmpty() ? null : tls(tls),
        users(root.get("basic_auth_users")),
        headers(root.get("http_server_config")));
  }

  private Tls tls(YamlValue section) {
    section.allow(
        List.of(
            "cert_file",
            "cert",
            "key_file",
            "key",
            "client_ca_file",
            "client_ca",
            "client_auth_type",
            "min_version",
            "max_version",
            "cipher_suites",
            "prefer_server_cipher_suites"),
        List.of("client_allowed_sans", "curve_preferences"));
    Pem certificates =
        pem(section, "cert")
            .orElseThrow(() -> section.get("cert_file").mistake("TLS needs cert_file or cert."));
    Pem key =
        pem(section, "key")
            .orElseThrow(() -> section.get("key_file").mistake("TLS needs key_file or key."));
    Optional<Pem> authorities = pem(section, "client_ca");
    ClientAuth clientAuth =
        ClientAuth.values()[
            choice(
                section.get("client_auth_type"),
                List.of("NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"),
                0)];
    if (authorities.isPresent() == (clientAuth == ClientAuth.NONE)) {
      throw section
          .get("client_auth_type")
          .mistake(
              "client_ca_file and a client_auth_type that verifies go together. Set both or"
                  + " neither.");
    }
    int oldest = choice(section.get("min_version"), VERSIONS, 0);
    int newest = choice(section.get("max_version"), VERSIONS, VERSIONS.size() - 1);
    if (oldest > newest) {
      throw section.get("max_version").mistake("max_version is below min_version. Raise it.");
    }
    List<String> suites = section.get("cipher_suites").words();
    for (String suite : suites) {
      if (!Certificates.isKnownSuite(suite)) {
        throw section
            .get("cipher_suites")
            .mistake("The cipher suite " + suite + " is not supported. Remove it.");
      }
    }
    return new Tls(
        certificates,
        key,
        authorities.orElse(null),
        clientAuth,
        PROTOCOLS.subList(oldest, newest + 1),
        suites,
        section.get("prefer_server_cipher_suites").parse(Values::bool, true));
  }

  /** The place of the value among {@code choices}. */
  private static int choice(YamlValue value, List<String> choices, int standard) {
    String text = value.text().orElse(choices.get(standard));
    if (!choices.contains(text)) {
      throw value.mistake(
          "%s '%s' is not supported. It takes %s."
              .formatted(value.name, text, String.join(", ", choices)));
    }
    return choices.indexOf(text);
  }

  private Optional<Pem> pem(YamlValue section, String name) {
    Optional<String> inline = section.get(name).text();
    Optional<String> named = section.get(name + "_file").text();
    if (inline.isPresent() && named.isPresent()) {
      throw section.get(name).mistake("Set " + name + " or " + name + "_file, not both.");
    }
    if (named.isEmpty()) {
      return inline.map(text -> new Pem(text, name + " in " + file));
    }
    try {
      Path path = file.toAbsolutePath().resolveSibling(named.get());
      try (InputStream in = Files.newInputStream(path)) {
        return Optional.of(
            new Pem(
                new String(in.readNBytes(LARGEST_PEM), StandardCharsets.ISO_8859_1),
                path.toString()));
      }
    } catch (IOException e) {
      throw section
          .get(name + "_file")
          .mistake(
              "Cannot read it ("
                  + SafeFiles.explain(e)
                  + "). Correct the path, or let the daemon's user read it.");
    } catch (InvalidPathException e) {
      throw section.get(name + "_file").mistake("That is not a path. Correct it.");
    }
  }

  private static Map<String, String> users(YamlValue section) {
    Map<String, String> users = new TreeMap<>();
    for (YamlValue user : section.entries().values()) {
      String hash = user.text().orElse("");
      if (user.name.contains(":")
          || !hash.matches("\\$2[aby]\\$(0[4-9]|1[0-6])\\$[./A-Za-z0-9]{53}")) {
        throw user.mistake(
            "Each user needs a name without a colon and a bcrypt hash of cost 4 to 16. Make one"
                + " with `htpasswd -nB USER`.");
      }
      users.put(user.name, hash);
    }
    return users;
  }

  private static Map<String, String> headers(YamlValue http) {
    http.allow(List.of("http2", "headers"), List.of());
    if (http.get("http2").parse(Values::bool, false)) {
      throw http.get("http2")
          .mistake(
              "http2 is not supported: gpukeeper speaks HTTP/1.1. Set it to false, or remove it.");
    }
    YamlValue section = http.get("headers");
    section.allow(HEADERS, List.of());
    Map<String, String> headers = new TreeMap<>();
    for (YamlValue header : section.entries().values()) {
      String value = header.text().orElse("").strip();
      if (!value.matches("[ -~]+")) {
        throw header.mistake(header.name + " needs a value of one line in ASCII.");
      }
      headers.put(header.name, value);
    }
    return headers;
  }

  static ConfigException unusable(Pem pem, String problem) {
    return new ConfigException(pem.origin() + ": " + problem);
  }
}
