package gpukeeper.export.http;

import gpukeeper.export.http.secure.Security;
import gpukeeper.util.Audience;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import java.security.cert.X509Certificate;
import java.util.Set;

/** What every request passes before its route. */
final class RequestFilter {
  /** They tell nothing about the node, and the kubelet has no password. */
  private static final Set<String> PROBES = Set.of("/livez", "/readyz");

  private static final String AUDIENCE = Audience.class.getName();

  private final Security security;

  RequestFilter(Security security) {
    this.security = security;
  }

  void admit(Context context) {
    context.header("X-Content-Type-Options", "nosniff");
    context.header(
        "Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'");
    security.headers().forEach(context::header);
    if (context.req().getContentLengthLong() > 0 || context.header("Transfer-Encoding") != null) {
      boolean reads = Set.of("GET", "HEAD").contains(context.req().getMethod());
      refuse(
          context.header("Connection", "close"),
          reads ? HttpStatus.CONTENT_TOO_LARGE : HttpStatus.METHOD_NOT_ALLOWED,
          "gpukeeper is read-only, and takes no request body.");
    } else if (!PROBES.contains(context.path())) {
      switch (security.passwords().check(context.header("Authorization"))) {
        case OPEN ->
            context.attribute(
                AUDIENCE, hasCertificate(context) ? Audience.TRUSTED : security.strangers());
        case ADMIT -> context.attribute(AUDIENCE, Audience.TRUSTED);
        case REFUSE ->
            refuse(
                context.header("WWW-Authenticate", "Basic realm=\"gpukeeper\", charset=\"UTF-8\""),
                HttpStatus.UNAUTHORIZED,
                "A user name and password are needed.");
        case BUSY ->
            refuse(
                context.header("Retry-After", "1"),
                HttpStatus.TOO_MANY_REQUESTS,
                "Too many passwords are being checked. Try again.");
      }
    }
  }

  /** Whether this request's reader may see names. */
  static Audience audience(Context context) {
    return Audience.of(context.attribute(AUDIENCE) == Audience.TRUSTED);
  }

  /** The handshake fails for one that the site's authority has not signed. */
  private static boolean hasCertificate(Context context) {
    return context.req().getAttribute("jakarta.servlet.request.X509Certificate")
            instanceof X509Certificate[] chain
        && chain.length > 0;
  }

  private static void refuse(Context context, HttpStatus status, String why) {
    Routes.line(context, status, why);
    context.skipRemainingHandlers();
  }
}
