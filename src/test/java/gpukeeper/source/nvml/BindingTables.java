package gpukeeper.source.nvml;

import gpukeeper.export.dcgm.DcgmExporter;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Reading;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Resource;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Opens the binding's private tables to the system tests. */
public final class BindingTables {
  /** A C condition that holds if the binding is right about {@code subject}. */
  public record Claim(String subject, String condition) {}

  private static final Pattern NUMBERED_ROW = Pattern.compile("(?m)^\\w+:(\\d+).* # (.+)$");

  private BindingTables() {}

  public static List<String> symbols() {
    return Stream.of(Call.values()).map(Call::symbol).toList();
  }

  public static Map<Reading, Double> readFirstCard(StandIn nvml) throws DriverException {
    try (OpenCard card = new OpenCard(nvml)) {
      return card.read();
    }
  }

  /** All that the binding assumes of {@code nvml.h}. */
  public static List<Claim> claims() throws IllegalAccessException, IOException {
    List<Claim> claims = new ArrayList<>();
    List<Class<?>> tables = new ArrayList<>(List.of(Constants.class, Layout.class));
    tables.addAll(List.of(Layout.class.getDeclaredClasses()));
    for (Class<?> table : tables) {
      for (Field field : table.getDeclaredFields()) {
        String subject = table.getSimpleName() + "." + field.getName();
        claims.add(new Claim(subject, "(" + expression(field) + ") == " + field.get(null)));
      }
    }
    Matcher row = NUMBERED_ROW.matcher(Resource.text(DcgmExporter.class, "fields.txt"));
    while (row.find()) {
      claims.add(new Claim(row.group(2), "(" + row.group(2) + ") == " + row.group(1)));
    }
    for (ReturnCode code : ReturnCode.values()) {
      String name = code.ok() ? "NVML_SUCCESS" : "NVML_ERROR_" + code.name();
      claims.add(new Claim(name, name + " == " + code.number));
    }
    claims.add(new Claim("the result", "sizeof(nvmlReturn_t) == 4"));
    for (Call call : Call.values()) {
      addSignature(call, claims);
    }
    DirectCalls.HOLDERS.forEach((call, holder) -> addDirectMapping(call, holder, claims));
    // Despite their names, these two have no version word: each is read as one flag.
    claims.add(width("unrepairable memory", "nvmlUnrepairableMemoryStatus_v1_t", false));
    claims.add(width("C2C mode", "nvmlC2cModeInfo_v1_t", false));
    // Entries of both versions of a process list are read with one layout.
    claims.add(
        new Claim(
            "process entries",
            "__builtin_types_compatible_p(nvmlProcessInfo_t, nvmlProcessInfo_v2_t)"));
    return claims;
  }

  /** What the constant stands for in C. */
  private static String expression(Field field) {
    C given = field.getAnnotation(C.class);
    Layout.Struct struct = field.getDeclaringClass().getAnnotation(Layout.Struct.class);
    if (given != null) {
      return given.value();
    }
    if (struct == null) {
      return "NVML_" + field.getName();
    }
    String member =
        Pattern.compile("_(.)")
            .matcher(field.getName().toLowerCase(Locale.ROOT))
            .replaceAll(letter -> letter.group(1).toUpperCase(Locale.ROOT));
    int bytes =
        field.isAnnotationPresent(Layout.U8.class)
            ? 1
            : field.isAnnotationPresent(Layout.U64.class) ? 8 : 4;
    return switch (member) {
      case "size" -> "sizeof(" + struct.value() + ")";
      case "version" -> struct.version();
      default -> "AT(%s, %s, %d)".formatted(struct.value(), member, bytes);
    };
  }

  private static void addSignature(Call call, List<Claim> claims) {
    List<String> types = call.parameters();
    claims.add(
        new Claim(
            call.symbol(),
            "__builtin_types_compatible_p(__typeof__(%s), nvmlReturn_t(%s))"
                .formatted(call.symbol(), types.isEmpty() ? "void" : String.join(", ", types))));
    for (String type : types) {
      claims.add(width(call.symbol(), type, Call.isWide(type)));
    }
  }

  private static void addDirectMapping(Call call, Class<?> holder, List<Claim> claims) {
    List<Method> natives =
        Arrays.stream(holder.getDeclaredMethods())
            .filter(method -> Modifier.isNative(method.getModifiers()))
            .toList();
    Method method = natives.get(0);
    Class<?>[] passed = method.getParameterTypes();
    if (natives.size() > 1
        || !method.getName().equals(call.symbol())
        || method.getReturnType() != int.class
        || passed.length != call.parameters().size()
        || !List.of(int.class, long.class).containsAll(List.of(passed))) {
      throw new AssertionError(natives + " is no direct mapping of " + call.symbol());
    }
    for (int i = 0; i < passed.length; i++) {
      claims.add(
          width("direct " + call.symbol(), call.parameters().get(i), passed[i] == long.class));
    }
  }

  private static Claim width(String function, String type, boolean wide) {
    return new Claim(function + ": " + type, "sizeof(" + type + ") == " + (wide ? 8 : 4));
  }
}
