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
    for (Class<?> table : List.of(Constants.class, Layout.class, ExtraLayout.class)) {
      for (Field field : table.getDeclaredFields()) {
        C expression = field.getAnnotation(C.class);
        if (expression == null) {
          throw new AssertionError(field + " has no @C to check it by");
        }
        claims.add(
            new Claim(field.getName(), "(" + expression.value() + ") == " + field.get(null)));
      }
    }
    Matcher row = NUMBERED_ROW.matcher(Resource.text(DcgmExporter.class, "fields.txt"));
    while (row.find()) {
      claims.add(new Claim(row.group(2), "(" + row.group(2) + ") == " + row.group(1)));
    }
    for (ReturnCode code : ReturnCode.values()) {
      String name = code.ok() ? "NVML_SUCCESS" : "NVML_ERROR_" + code.name();
      claims.add(new Claim(name, name + " == " + code.number()));
    }
    claims.add(new Claim("the result", "sizeof(nvmlReturn_t) == 4"));
    for (Call call : Call.values()) {
      addSignature(call, claims);
    }
    DirectCalls.HOLDERS.forEach((call, holder) -> addDirectMapping(call, holder, claims));
    // Entries of both versions of a process list are read with one layout.
    claims.add(
        new Claim(
            "process entries",
            "__builtin_types_compatible_p(nvmlProcessInfo_t, nvmlProcessInfo_v2_t)"));
    return claims;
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
