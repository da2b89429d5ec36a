package gpukeeper.export.http;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Daemon;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class RequestLimitsIT {
  private static Socket connect(Daemon daemon) throws IOException {
    return new Socket(
        InetAddress.getLoopbackAddress(), Integer.parseInt(daemon.address().replaceAll(".*:", "")));
  }

  private static String statusLine(Daemon daemon, String request) throws IOException {
    try (Socket socket = connect(daemon)) {
      socket.setSoTimeout(30_000);
      socket.getOutputStream().write(request.getBytes(US_ASCII));
      return new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII))
          .readLine();
    }
  }

  private static boolean staysOpenAfterOneMoreByte(Socket socket) {
    try {
      socket.setSoTimeout(500);
      socket.getOutputStream().write('a');
      return socket.getInputStream().read() >= 0;
    } catch (SocketTimeoutException stillWaiting) {
      return true;
    } catch (IOException closed) {
      return false;
    }
  }

  @Test
  void oversizedAndSlowRequestsAreCutOffWhileOthersAreServed(@TempDir Path dir) throws IOException {
    try (Daemon daemon = Daemon.demo(dir).start();
        Socket slow = connect(daemon)) {
      slow.getOutputStream()
          .write("GET /metrics HTTP/1.1\r\nHost: x\r\nX-Slow: ".getBytes(US_ASCII));
      assertThat(statusLine(daemon, "GET /" + "a".repeat(9000) + " HTTP/1.1\r\nHost: x\r\n\r\n"))
          .contains(" 414 ");
      assertThat(
              statusLine(
                  daemon, "GET / HTTP/1.1\r\nHost: x\r\nX: " + "a".repeat(9000) + "\r\n\r\n"))
          .contains(" 431 ");
      assertThat(
              statusLine(daemon, "GET / HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n"))
          .contains(" 413 ");
      assertThat(
              statusLine(daemon, "POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 5\r\n\r\n"))
          .contains(" 405 ");

      int bytes = 0;
      while (bytes < 120 && staysOpenAfterOneMoreByte(slow)) {
        bytes++;
        assertThat(daemon.get("/livez").statusCode()).isEqualTo(200);
      }
      assertThat(bytes)
          .as("bytes at two a second before the connection was closed")
          .isBetween(1, 60);
      assertThat(daemon.log()).doesNotContain("Exception");
    }
  }
}
