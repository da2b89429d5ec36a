package gpukeeper.export.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Function;
import com.sun.jna.LastErrorException;
import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The datagram socket on which systemd listens to a service. Java has only Unix streams. */
final class NotifySocket {
  private static final short AF_UNIX = 1;
  private static final int SOCK_DGRAM = 2;
  private static final int SOCK_CLOEXEC = 0x80000;
  private static final int MSG_DONTWAIT = 0x40;

  private final byte[] address;
  private final int descriptor;

  /** Looked up once: a look-up needs the loader's lock, which a hung driver library may hold. */
  private final Function sendTo = libc("sendto");

  /** The name is a path, or an abstract name after {@code @}. */
  NotifySocket(String name) throws IOException {
    if (!name.startsWith("/") && !name.startsWith("@")) {
      throw new IOException("it is not the name of a Unix socket");
    }
    byte[] path = name.replaceFirst("^@", "\0").getBytes(UTF_8);
    address =
        ByteBuffer.allocate(Short.BYTES + path.length)
            .order(ByteOrder.nativeOrder())
            .putShort(AF_UNIX)
            .put(path)
            .array();
    descriptor = call(libc("socket"), (int) AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  }

  void send(String message) throws IOException {
    byte[] bytes = message.getBytes(UTF_8);
    call(sendTo, descriptor, bytes, (long) bytes.length, MSG_DONTWAIT, address, address.length);
  }

  private static Function libc(String name) {
    return NativeLibrary.getProcess().getFunction(name, Function.THROW_LAST_ERROR);
  }

  private static int call(Function function, Object... arguments) throws IOException {
    try {
      return function.invokeInt(arguments);
    } catch (LastErrorException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}
