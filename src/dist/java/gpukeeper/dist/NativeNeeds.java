package gpukeeper.dist;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;

/** What a folder's programs need from the node, read from their 64-bit ELF headers. */
final class NativeNeeds {
  private static final byte[] ELF = {0x7f, 'E', 'L', 'F'};
  private static final int DYNAMIC_SECTION = 6;
  private static final int NEEDED = 1;
  private static final Pattern GLIBC = Pattern.compile("GLIBC_2\\.(\\d+)");

  private final SortedSet<String> libraries = new TreeSet<>();
  private final SortedSet<Integer> glibcMinors = new TreeSet<>();

  private NativeNeeds() {}

  static NativeNeeds of(Path folder) throws IOException {
    NativeNeeds needs = new NativeNeeds();
    List<Path> paths = FileTrees.below(folder);
    for (Path path : paths) {
      try (InputStream in = FileTrees.content(path)) {
        if (Arrays.equals(in.readNBytes(ELF.length), ELF)) {
          needs.read(ByteBuffer.wrap(Files.readAllBytes(path)).order(ByteOrder.LITTLE_ENDIAN));
        }
      }
    }
    paths.forEach(own -> needs.libraries.remove(own.getFileName().toString()));
    if (needs.glibcMinors.isEmpty()) {
      throw new IOException("This JDK is not for glibc, as NVML is. Set JAVA_HOME to another.");
    }
    return needs;
  }

  /** The oldest version that has every symbol. */
  String glibc() {
    return "2." + glibcMinors.last();
  }

  /** The file names of the libraries that are not glibc's. */
  List<String> otherLibraries() {
    return libraries.stream()
        .filter(name -> !name.matches("(lib(c|m|dl|rt|pthread)|ld-linux.*|ld64)\\.so\\.\\d"))
        .toList();
  }

  private void read(ByteBuffer elf) {
    int table = (int) elf.getLong(0x28);
    int headerSize = elf.getShort(0x3a);
    for (int index = 0; index < elf.getShort(0x3c); index++) {
      int header = table + index * headerSize;
      if (elf.getInt(header + 4) == DYNAMIC_SECTION) {
        int namesHeader = table + elf.getInt(header + 0x28) * headerSize;
        String names = ISO_8859_1.decode(section(elf, namesHeader)).toString();
        GLIBC.matcher(names).results().forEach(v -> glibcMinors.add(Integer.valueOf(v.group(1))));
        for (ByteBuffer entries = section(elf, header); entries.hasRemaining(); ) {
          long tag = entries.getLong();
          int name = (int) entries.getLong();
          if (tag == NEEDED) {
            libraries.add(names.substring(name, names.indexOf(0, name)));
          }
        }
      }
    }
  }

  private static ByteBuffer section(ByteBuffer elf, int header) {
    return elf.slice((int) elf.getLong(header + 0x18), (int) elf.getLong(header + 0x20))
        .order(elf.order());
  }
}
