package gpukeeper.export.http.secure;

import gpukeeper.config.ConfigException;
import gpukeeper.export.http.secure.WebConfig.ClientAuth;
import gpukeeper.export.http.secure.WebConfig.Tls;
import gpukeeper.util.Audience;
import gpukeeper.util.Timetable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** TLS, passwords and headers by the web configuration file, kept current as the files change. */
public final class Security {
  private static final Logger LOG = LoggerFactory.getLogger(Security.class);
  private static final Duration LOOK_AGAIN = Duration.ofSeconds(2);

  /** As in Prometheus, a list of suites is about TLS 1.2 alone. */
  private static final List<String> TLS13_SUITES =
      List.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256");

  private final @Nullable Path path;
  private final Audience strangers;
  private final @Nullable WebConfigFile file;
  private final SslContextFactory.@Nullable Server tls;
  private volatile WebConfig config;
  private volatile Passwords passwords;
  private @Nullable String trouble;

  public Security(@Nullable Path path) {
    this(path, Audience.PUBLIC);
  }

  /**
   * Without a file anyone may ask. A file that cannot be used is a {@link ConfigException}.
   *
   * @param strangers what a reader counts as who gave no password or certificate
   */
  public Security(@Nullable Path path, Audience strangers) {
    this.path = path;
    this.strangers = strangers;
    file = path == null ? null : new WebConfigFile(path);
    config = file == null ? WebConfig.OPEN : file.read();
    passwords = new Passwords(config.users());
    Tls wanted = config.tls();
    tls = wanted == null ? null : new SslContextFactory.Server();
    if (tls != null && wanted != null) {
      apply(wanted, Certificates.context(wanted), tls);
    }
  }

  public Optional<SslContextFactory.Server> tls() {
    return Optional.ofNullable(tls);
  }

  public Passwords passwords() {
    return passwords;
  }

  public Audience strangers() {
    return strangers;
  }

  public Map<String, String> headers() {
    return config.headers();
  }

  /** Says so if there is a file, and it keeps no reader out. */
  public Optional<String> whyOpen() {
    Tls wanted = config.tls();
    if (path == null
        || !config.users().isEmpty()
        || (wanted != null && wanted.clientAuth() == ClientAuth.REQUIRED)) {
      return Optional.empty();
    }
    String text =
        wanted == null
            ? "The web configuration %s protects nothing: it has no users and no TLS, so anyone can"
                + " read the node. Add basic_auth_users, or unset web-config-file."
            : "The web configuration %s encrypts, but asks for no password or certificate, so"
                + " anyone can read the node. basic_auth_users would ask for one.";
    return Optional.of(text.formatted(path));
  }

  /** Says so while the file is not the one in force. The log has the cause, which may quote it. */
  public Optional<String> whyOutdated() {
    String text =
        "The web configuration %s has changed, but the last good one stays in force. The daemon's"
            + " log says why.";
    return Optional.ofNullable(trouble).map(cause -> text.formatted(path));
  }

  /** Takes up a changed file. Returns the pause until the next look. */
  public Duration lookAgain() {
    if (file == null) {
      return Timetable.ON_DEMAND;
    }
    reload(file);
    return LOOK_AGAIN;
  }

  private void reload(WebConfigFile from) {
    try {
      WebConfig next = from.read();
      if (!next.equals(config)) {
        adopt(next);
        LOG.info("The new web configuration is in force");
      }
      trouble = null;
    } catch (ConfigException e) {
      if (!String.valueOf(e.getMessage()).equals(trouble)) {
        LOG.warn("{} The last good web configuration stays in force.", e.getMessage());
      }
      trouble = e.getMessage();
    }
  }

  private void adopt(WebConfig next) {
    Tls wanted = next.tls();
    // A file that is caught half written must not open the door.
    if ((wanted == null) != (tls == null)
        || (next.users().isEmpty() && !config.users().isEmpty())) {
      throw new ConfigException(
          "Switching TLS on or off, or removing every user, takes a restart.");
    }
    SslContextFactory.Server factory = tls;
    if (factory != null && wanted != null && !wanted.equals(config.tls())) {
      SSLContext context = Certificates.context(wanted);
      try {
        factory.reload(unused -> apply(wanted, context, factory));
      } catch (Exception e) {
        throw new ConfigException("The new TLS settings cannot be used: " + e.getMessage() + ".");
      }
    }
    if (!next.users().equals(config.users())) {
      passwords = new Passwords(next.users());
    }
    config = next;
  }

  private static void apply(Tls wanted, SSLContext context, SslContextFactory.Server factory) {
    List<String> suites = new ArrayList<>(wanted.cipherSuites());
    if (!suites.isEmpty()) {
      suites.addAll(TLS13_SUITES);
      factory.setExcludeCipherSuites();
    }
    factory.setSslContext(context);
    factory.setIncludeProtocols(wanted.protocols().toArray(String[]::new));
    factory.setIncludeCipherSuites(suites.toArray(String[]::new));
    factory.setUseCipherSuitesOrder(wanted.serverChoosesCipher());
    factory.setNeedClientAuth(wanted.clientAuth() == ClientAuth.REQUIRED);
    factory.setWantClientAuth(wanted.clientAuth() == ClientAuth.IF_GIVEN);
  }
}
