package gpukeeper.export.http.secure;

import static gpukeeper.export.http.secure.WebConfigFile.unusable;

import gpukeeper.export.http.secure.WebConfig.Pem;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a PEM private key. The JDK knows only PKCS #8, so OpenSSL's older RSA and EC forms are
 * wrapped in it. Bouncy Castle would do that too, at nine megabytes.
 */
final class PrivateKeys {
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN (RSA |EC )?PRIVATE KEY-----([A-Za-z0-9+/=\\s]*)-----END");
  private static final byte[] VERSION_ZERO = {0x02, 0x01, 0x00};
  private static final byte OCTET_STRING = 0x04;
  private static final byte SEQUENCE = 0x30;

  private PrivateKeys() {}

  static PrivateKey read(Pem pem, PublicKey certified) {
    Matcher block = KEY.matcher(pem.text());
    if (!block.find()) {
      throw unusable(
          pem,
          "It holds no private key in PEM format without a passphrase. Make one with `openssl pkey"
              + " -in KEY -out NEW`.");
    }
    try {
      byte[] key = Base64.getMimeDecoder().decode(block.group(2));
      byte[] pkcs8 =
          block.group(1) == null
              ? key
              : element(SEQUENCE, VERSION_ZERO, algorithmOf(certified), element(OCTET_STRING, key));
      return KeyFactory.getInstance(certified.getAlgorithm())
          .generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw unusable(
          pem,
          "It is damaged, or is not the "
              + certified.getAlgorithm()
              + " key that the certificate needs. Install the two together.");
    }
  }

  /** The first element of the public key's encoding, which names the algorithm and the curve. */
  private static byte[] algorithmOf(PublicKey key) {
    byte[] encoded = key.getEncoded();
    int start = 2 + (encoded[1] < 0 ? encoded[1] & 0x7f : 0);
    return Arrays.copyOfRange(encoded, start, start + 2 + encoded[start + 1]);
  }

  private static byte[] element(byte tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteBuffer element = ByteBuffer.allocate(length + 4).put(tag);
    if (length > 0xff) {
      element.put((byte) 0x82).putShort((short) length);
    } else if (length > 0x7f) {
      element.put((byte) 0x81).put((byte) length);
    } else {
      element.put((byte) length);
    }
    Arrays.stream(parts).forEach(element::put);
    return Arrays.copyOf(element.array(), element.position());
  }
}
