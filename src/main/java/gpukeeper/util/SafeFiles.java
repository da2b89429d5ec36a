package gpukeeper.util;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.Set;

/**
 * File access in folders that root's commands share with an unprivileged daemon: links are not
 * followed, readers never see half a file, and what root makes stays the folder owner's.
 */
public final class SafeFiles {
  /** How {@link #explain} tells of a file that is closed to this user. */
  public static final String DENIED = ": permission denied to user ";

  public static final String PUBLIC = "rw-r--r--";

  /** For what holds names or kernel lines. */
  public static final String CLOSED = "rw-r-----";

  public static final String PRIVATE = "rw-------";

  /** Of a file that is being written, and is yet to take the place of the real one. */
  public static final String DRAFT_ENDING = ".new";

  private static final int LARGEST_READ = 16 << 20;

  private SafeFiles() {}

  /** Makes the folder and its missing parents so that all may read them, whatever the umask. */
  public static void makeFolder(Path folder) throws IOException {
    if (Files.isDirectory(folder)) {
      return;
    }
    Path parent = folder.toAbsolutePath().getParent();
    if (parent != null) {
      makeFolder(parent);
    }
    try {
      Files.createDirectory(folder);
      Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
      giveToFoldersOwner(folder);
    } catch (FileAlreadyExistsException e) {
      if (!Files.isDirectory(folder)) {
        throw new FileSystemException(folder.toString(), null, "it is a file, not a folder");
      }
    }
  }

  /** Replaces a file that everyone may read. A crash of the machine may lose the change. */
  public static void replace(Path file, String text) throws IOException {
    replace(file, text, PUBLIC);
  }

  public static void replace(Path file, String text, String permissions) throws IOException {
    replace(file, text, permissions, false);
  }

  /** The same, on the disk when it returns. */
  public static void replaceDurably(Path file, String text) throws IOException {
    replaceDurably(file, text, PUBLIC);
  }

  public static void replaceDurably(Path file, String text, String permissions) throws IOException {
    replace(file, text, permissions, true);
    syncFolder(folderOf(file));
  }

  private static void replace(Path file, String text, String permissions, boolean sync)
      throws IOException {
    makeFolder(folderOf(file));
    Path draft = file.resolveSibling(file.getFileName() + DRAFT_ENDING);
    Files.deleteIfExists(draft);
    try {
      try (FileChannel channel = create(draft, permissions)) {
        writeAll(channel, text);
        if (sync) {
          channel.force(true);
        }
      }
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      Files.deleteIfExists(draft);
      throw e;
    }
  }

  /** Makes a new file with exactly these permissions, and gives it to the folder's owner. */
  public static FileChannel create(Path file, String permissions) throws IOException {
    FileChannel channel =
        FileChannel.open(file, Set.of(CREATE_NEW, WRITE, NOFOLLOW_LINKS), atMost(permissions));
    try {
      PosixFileAttributeView view =
          Files.getFileAttributeView(file, PosixFileAttributeView.class, NOFOLLOW_LINKS);
      view.setPermissions(PosixFilePermissions.fromString(permissions));
      giveToFoldersOwner(file);
    } catch (FileSystemException notOnThisFileSystem) {
      // The file still serves its maker.
    }
    return channel;
  }

  /** From the start, since whoever has opened a file can read all that is written later. */
  static FileAttribute<?> atMost(String permissions) {
    return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
  }

  private static void giveToFoldersOwner(Path made) throws IOException {
    if ("root".equals(System.getProperty("user.name"))) {
      takeFromFolder(made, "unix:gid");
      takeFromFolder(made, "unix:uid");
    }
  }

  /** By number, since a name would be looked up in the user database at every write. */
  static void takeFromFolder(Path file, String id) throws IOException {
    Object value = Files.getAttribute(folderOf(file), id);
    try {
      if (!value.equals(0)) {
        Files.setAttribute(file, id, value, NOFOLLOW_LINKS);
      }
    } catch (FileSystemException notAllowedHere) {
      // It still serves its maker.
    }
  }

  public static void writeAll(FileChannel channel, String text) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(text.getBytes(StandardCharsets.UTF_8));
    while (bytes.hasRemaining()) {
      channel.write(bytes);
    }
  }

  /** A pipe in a file's place would block whoever opens it for good. */
  public static void requireRegular(Path file) throws IOException {
    if (!Files.readAttributes(file, PosixFileAttributes.class, NOFOLLOW_LINKS).isRegularFile()) {
      throw new FileSystemException(file.toString(), null, "it is not a regular file");
    }
  }

  /** Opens a regular file. */
  public static InputStream open(Path file) throws IOException {
    requireRegular(file);
    return Files.newInputStream(file, NOFOLLOW_LINKS);
  }

  /** Reads a regular file of at most 16 MiB. */
  public static byte[] read(Path file) throws IOException {
    try (InputStream in = open(file)) {
      byte[] bytes = in.readNBytes(LARGEST_READ + 1);
      if (bytes.length > LARGEST_READ) {
        throw new FileSystemException(file.toString(), null, "it is larger than 16 MiB");
      }
      return bytes;
    }
  }

  public static void syncFolder(Path folder) throws IOException {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    }
  }

  private static Path folderOf(Path file) {
    return Objects.requireNonNull(file.toAbsolutePath().getParent());
  }

  /** The cause in plain words. Java leaves it out of the message for the commonest two. */
  public static String explain(IOException e) {
    if (e instanceof AccessDeniedException) {
      return e.getMessage() + DENIED + System.getProperty("user.name");
    }
    if (e instanceof NoSuchFileException) {
      return e.getMessage() + ": no such file";
    }
    return Objects.requireNonNullElse(e.getMessage(), e.toString());
  }
}
