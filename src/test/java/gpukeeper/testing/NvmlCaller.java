package gpukeeper.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;

/** Calls the stand-in with raw memory, so that its tests need nothing of the product's binding. */
final class NvmlCaller implements AutoCloseable {
  /** Where each call writes. */
  final Memory out = new Memory(16_384);

  private final NativeLibrary library;

  NvmlCaller(StandIn standIn) {
    library = NativeLibrary.getInstance(standIn.library().toString());
    out.clear();
  }

  boolean has(String function) {
    try {
      return library.getFunction(Layout.symbol(function)) != null;
    } catch (UnsatisfiedLinkError absent) {
      return false;
    }
  }

  int call(String function, Object... arguments) {
    return library.getFunction(Layout.symbol(function)).invokeInt(arguments);
  }

  /** The outputs of a call that must succeed. */
  Memory ok(String function, Object... arguments) {
    assertThat(call(function, arguments)).as(function).isZero();
    return out;
  }

  NvmlCaller init() {
    ok("nvmlInit_v2");
    return this;
  }

  Pointer gpu(int index) {
    return ok("HandleByIndex_v2", index, out).getPointer(0);
  }

  /** Asks for one field, and returns the entry's own code. Its value is at offset 32. */
  int field(Pointer gpu, int id, int scope) {
    out.setInt(0, id);
    out.setInt(4, scope);
    return ok("FieldValues", gpu, 1, out).getInt(28);
  }

  /** {@link #out}, starting with a version word or a capacity. */
  Memory startingWith(int word) {
    out.setInt(0, word);
    return out;
  }

  @Override
  public void close() {
    call("nvmlShutdown");
    library.close();
  }
}
