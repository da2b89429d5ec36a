package gpukeeper.export.http.secure;

import static gpukeeper.export.http.secure.WebConfigFile.unusable;

import gpukeeper.export.http.secure.WebConfig.Pem;
import gpukeeper.export.http.secure.WebConfig.Tls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** Makes a TLS context from PEM text. */
final class Certificates {
  private static final Pattern CERTIFICATE =
      Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----");

  /** The store never leaves memory, so its password protects nothing. */
  private static final char[] NO_PASSWORD = {};

  private Certificates() {}

  static boolean isKnownSuite(String suite) {
    return Arrays.asList(
            ((SSLServerSocketFactory) SSLServerSocketFactory.getDefault())
                .getSupportedCipherSuites())
        .contains(suite);
  }

  static SSLContext context(Tls tls) {
    List<Certificate> chain = certificates(tls.certificates());
    PrivateKey key = PrivateKeys.read(tls.key(), chain.get(0).getPublicKey());
    try {
      if (!belongTogether(key, chain.get(0).getPublicKey())) {
        throw unusable(
            tls.key(),
            "This key does not belong to the first certificate in "
                + tls.certificates()
                + ". Install the two together.");
      }
      KeyStore own = emptyStore();
      own.setKeyEntry("server", key, NO_PASSWORD, chain.toArray(Certificate[]::new));
      KeyManagerFactory keys =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keys.init(own, NO_PASSWORD);

      KeyStore trusted = emptyStore();
      Pem authorities = tls.clientAuthorities();
      for (Certificate authority :
          authorities == null ? List.<Certificate>of() : certificates(authorities)) {
        trusted.setCertificateEntry("authority-" + trusted.size(), authority);
      }
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(trusted);

      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw unusable(
          tls.certificates(),
          "It cannot be used for TLS ("
              + e.getMessage()
              + "). Put the server's certificate first, then its issuers in order.");
    }
  }

  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static boolean belongTogether(PrivateKey key, PublicKey open)
      throws GeneralSecurityException {
    String algorithm =
        switch (open.getAlgorithm()) {
          case "RSA" -> "SHA256withRSA";
          case "EC" -> "SHA256withECDSA";
          default -> open.getAlgorithm();
        };
    Signature signature = Signature.getInstance(algorithm);
    signature.initSign(key);
    byte[] signed = signature.sign();
    signature.initVerify(open);
    try {
      return signature.verify(signed);
    } catch (SignatureException ofAnotherSize) {
      return false;
    }
  }

  private static List<Certificate> certificates(Pem pem) {
    List<Certificate> found = new ArrayList<>();
    try {
      for (Matcher block = CERTIFICATE.matcher(pem.text()); block.find(); ) {
        found.add(
            CertificateFactory.getInstance("X.509")
                .generateCertificate(
                    new ByteArrayInputStream(block.group().getBytes(StandardCharsets.ISO_8859_1))));
      }
    } catch (CertificateException e) {
      throw unusable(pem, "A certificate in it is damaged. Install it again.");
    }
    if (found.isEmpty()) {
      throw unusable(pem, "It holds no certificate in PEM format (BEGIN CERTIFICATE).");
    }
    return found;
  }
}
