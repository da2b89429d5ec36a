package gpukeeper.selftest.cuda;

import com.sun.jna.Pointer;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Opens the binding to the system tests. */
public final class CudaClaims {
  private static final Map<Class<?>, Integer> SIZES =
      Map.of(byte.class, 1, int.class, 4, long.class, 8, Pointer.class, 8, String.class, 8);

  private CudaClaims() {}

  /** All that the binding assumes of {@code cuda.h}, as C conditions. */
  public static List<String> all() throws IllegalAccessException {
    List<String> claims = new ArrayList<>();
    claims.add("CUDA_SUCCESS == 0");
    for (Field field : LibCuda.class.getDeclaredFields()) {
      if (field.getName().startsWith("CU_")) {
        claims.add(field.getName() + " == " + field.getInt(null));
      }
    }
    for (CudaError error : CudaError.values()) {
      claims.add("CUDA_ERROR_" + error + " == " + error.code);
    }
    claims.add("sizeof(CUuuid) == " + LibCuda.UUID_SIZE);
    for (Method method : LibCuda.class.getDeclaredMethods()) {
      if (Modifier.isNative(method.getModifiers())) {
        String name = method.getName();
        String takes = method.getAnnotation(LibCuda.Takes.class).value();
        List<String> types = takes.equals("void") ? List.of() : List.of(takes.split(", ", -1));
        claims.add(
            "__builtin_types_compatible_p(__typeof__(%s), CUresult(%s))".formatted(name, takes));
        // A name that a macro turns into another is that of an older function.
        claims.add("!strcmp(EXPANDED(%s), SPELLED(%s))".formatted(name, name));
        claims.add("sizeof(CUresult) == " + SIZES.get(method.getReturnType()));
        claims.add("/* %s */ %d == %d".formatted(name, types.size(), method.getParameterCount()));
        for (int i = 0; i < Math.min(types.size(), method.getParameterCount()); i++) {
          claims.add(
              "/* %s */ sizeof(%s) == %d"
                  .formatted(name, types.get(i), SIZES.get(method.getParameterTypes()[i])));
        }
      }
    }
    return claims;
  }
}
