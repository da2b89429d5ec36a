package gpukeeper.testing;

import static gpukeeper.testing.Unchecked.io;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The stand-in's state file and its calls, read from the same lists that the C code includes. */
final class Layout {
  static final Path SOURCES = Path.of("src/test/c").toAbsolutePath();

  /** A run of cells, counted from the start of the node's or of one GPU's part of the file. */
  record Span(int start, int length) {}

  /** Every function, with the first driver branch that has it. */
  static final Map<String, Integer> FUNCTIONS = new LinkedHashMap<>();

  /** Every field id, with its usual value type. */
  static final Map<Integer, Integer> FIELDS = new LinkedHashMap<>();

  static final Map<String, Span> NODE = new TreeMap<>();
  static final Map<String, Span> GPU = new TreeMap<>();

  static final int EVERY_FUNCTION = 0;

  private static final Pattern ENTRY = Pattern.compile("(?m)^([A-Z_]+)\\((.*?)\\)");
  private static final Map<String, Integer> CONSTANTS = new HashMap<>();

  static {
    for (String file : List.of("calls.def", "cells.def")) {
      Matcher entry = ENTRY.matcher(io(() -> Files.readString(SOURCES.resolve(file))));
      while (entry.find()) {
        declare(entry.group(1), entry.group(2).split(", ", -1));
      }
      CONSTANTS.put("kFields", FIELDS.size());
      CONSTANTS.put("kCalls", 1 + FUNCTIONS.size() + FIELDS.size());
    }
  }

  private Layout() {}

  private static void declare(String macro, String[] words) {
    switch (macro) {
      case "FUNCTION" -> FUNCTIONS.put(words[0], Integer.valueOf(words[1]));
      case "FIELD" -> FIELDS.put(Integer.valueOf(words[0]), Integer.valueOf(words[2]));
      case "CONSTANT" -> CONSTANTS.put(words[0], Integer.valueOf(words[1]));
      case "NODE" -> NODE.put(words[0], new Span(cells(NODE), 1));
      case "GPU" -> GPU.put(words[0], new Span(cells(GPU), 1));
      case "NODE_ARRAY" -> NODE.put(words[0], new Span(cells(NODE), product(words[1])));
      case "GPU_ARRAY" -> GPU.put(words[0], new Span(cells(GPU), product(words[1])));
      default -> throw new IllegalStateException("Layout does not know the macro " + macro);
    }
  }

  private static int product(String factors) {
    return Arrays.stream(factors.split(" \\* ", -1))
        .mapToInt(factor -> factor.startsWith("k") ? constant(factor) : Integer.parseInt(factor))
        .reduce(1, Math::multiplyExact);
  }

  static int cells(Map<String, Span> part) {
    return part.values().stream().mapToInt(Span::length).sum();
  }

  static int constant(String name) {
    return Objects.requireNonNull(CONSTANTS.get(name), name);
  }

  /** The full name of a function, which may be given without {@code nvmlDeviceGet}. */
  static String symbol(String function) {
    String symbol = function.startsWith("nvml") ? function : "nvmlDeviceGet" + function;
    if (!FUNCTIONS.containsKey(symbol)) {
      throw new IllegalArgumentException("The stand-in has no " + symbol + ". See calls.def.");
    }
    return symbol;
  }

  static int callOf(String function) {
    return 1 + List.copyOf(FUNCTIONS.keySet()).indexOf(symbol(function));
  }

  static int callOf(int field) {
    return 1 + FUNCTIONS.size() + placeOf(field);
  }

  static int placeOf(int field) {
    if (!FIELDS.containsKey(field)) {
      throw new IllegalArgumentException("The stand-in has no field " + field + ". See calls.def.");
    }
    return List.copyOf(FIELDS.keySet()).indexOf(field);
  }
}
