package gpukeeper.cli;

import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The whole screen, taken over and given back as it was. */
final class Terminal {
  private static final String ENTER = "\033[?1049h\033[?25l\033[?7l";
  private static final String LEAVE = "\033[?7h\033[?25h\033[?1049l";

  record Size(int rows, int columns) {
    static final Size STANDARD = new Size(Integer.MAX_VALUE, 120);
  }

  private final PrintWriter out;
  private final String modes;
  private volatile boolean quit;
  private boolean left;

  Terminal(PrintWriter out) {
    this.out = out;
    modes = stty("-g");
    Runtime.getRuntime().addShutdownHook(new Thread(this::leave));
    stty("-icanon", "-echo");
    out.print(ENTER);
    Threads.start("keys", this::awaitQuit);
  }

  static boolean isOutput() {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/1"))
          .toString()
          .matches("/dev/(pts/|tty|console).*");
    } catch (IOException noProc) {
      return false;
    }
  }

  boolean quit() {
    return quit;
  }

  Size size() {
    String[] numbers = stty("size").split(" ", -1);
    boolean known =
        numbers.length == 2
            && numbers[0].matches("[1-9]\\d{0,3}")
            && numbers[1].matches("[1-9]\\d{0,3}");
    return known
        ? new Size(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1]))
        : new Size(50, Size.STANDARD.columns());
  }

  synchronized void show(List<String> lines) {
    if (!left) {
      out.print("\033[H\033[K" + String.join("\n\033[K", lines) + "\033[J");
      out.flush();
    }
  }

  synchronized void leave() {
    if (!left) {
      left = true;
      out.print(LEAVE);
      out.flush();
      stty(modes);
    }
  }

  private void awaitQuit() {
    try {
      for (int key = System.in.read(); key >= 0 && !quit; key = System.in.read()) {
        quit = key == 'q';
      }
    } catch (IOException noKeyboard) {
      // Ctrl-C still works.
    }
  }

  /** Java has no call for a terminal's modes or size. Empty if there is no terminal to ask. */
  private static String stty(String... arguments) {
    List<String> command = new ArrayList<>(List.of("stty"));
    command.addAll(List.of(arguments));
    try {
      Process stty =
          new ProcessBuilder(command)
              .redirectInput(ProcessBuilder.Redirect.INHERIT)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      return new String(stty.getInputStream().readAllBytes(), StandardCharsets.US_ASCII).strip();
    } catch (IOException noStty) {
      return "";
    }
  }
}
