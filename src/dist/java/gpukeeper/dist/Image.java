package gpukeeper.dist;

import com.google.cloud.tools.jib.api.CacheDirectoryCreationException;
import com.google.cloud.tools.jib.api.Containerizer;
import com.google.cloud.tools.jib.api.InvalidImageReferenceException;
import com.google.cloud.tools.jib.api.Jib;
import com.google.cloud.tools.jib.api.RegistryException;
import com.google.cloud.tools.jib.api.TarImage;
import com.google.cloud.tools.jib.api.buildplan.AbsoluteUnixPath;
import com.google.cloud.tools.jib.api.buildplan.FileEntriesLayer;
import com.google.cloud.tools.jib.api.buildplan.FilePermissions;
import com.google.cloud.tools.jib.api.buildplan.Platform;
import com.google.cloud.tools.jib.api.buildplan.Port;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ExecutionException;

/** The container image, as a file for {@code docker load} and its like. */
final class Image {
  private Image() {}

  /** The base is a registry's image, or {@code tar://FILE}. It must have glibc and a shell. */
  static Path write(Release release, Layout layout, String base)
      throws IOException,
          InterruptedException,
          InvalidImageReferenceException,
          CacheDirectoryCreationException {
    ClassArchive.add(layout, FileEntriesLayer.DEFAULT_MODIFICATION_TIME);
    // The runtime changes least, so nodes keep its layer from one version to the next.
    FileEntriesLayer.Builder runtime = FileEntriesLayer.builder().setName("runtime");
    FileEntriesLayer.Builder program = FileEntriesLayer.builder().setName("gpukeeper");
    for (Path path : FileTrees.below(layout.home())) {
      add(path.startsWith(layout.home().resolve("runtime")) ? runtime : program, layout, path);
    }
    add(program, layout, layout.at(Layout.CONFIG));

    String name = "gpukeeper-" + release.version() + "-image-" + release.processor().image;
    Path file = release.output().resolve(name + ".tar");
    Path cache = release.scratch().resolve("jib");
    try {
      Jib.from(base)
          .setPlatforms(Set.of(new Platform(release.processor().image, "linux")))
          .setFileEntriesLayers(runtime.build(), program.build())
          .setEntrypoint(Layout.HOME + "/bin/gpukeeper")
          .setProgramArguments("run")
          .setWorkingDirectory(AbsoluteUnixPath.get("/"))
          .addExposedPort(Port.tcp(19400))
          .addEnvironmentVariable("PATH", Layout.HOME + "/bin:/usr/sbin:/usr/bin:/sbin:/bin")
          .addEnvironmentVariable(
              "GPUKEEPER_JAVA_OPTS", "-XX:ErrorFile=/var/lib/gpukeeper/crash.log")
          // These make NVIDIA's container runtime bring in every GPU and the driver's own NVML.
          .addEnvironmentVariable("NVIDIA_VISIBLE_DEVICES", "all")
          .addEnvironmentVariable("NVIDIA_DRIVER_CAPABILITIES", "utility")
          .addLabel("org.opencontainers.image.title", "gpukeeper")
          .addLabel("org.opencontainers.image.version", release.version())
          .containerize(
              Containerizer.to(TarImage.at(file).named("gpukeeper:" + release.version()))
                  .setBaseImageLayersCache(cache)
                  .setApplicationLayersCache(cache));
    } catch (RegistryException | ExecutionException | IOException e) {
      throw new IOException(
          "Cannot build on the image "
              + base
              + " ("
              + e.getMessage()
              + "). Correct -Ddist.base, or give it a saved image as tar://FILE.",
          e);
    }
    return file;
  }

  private static void add(FileEntriesLayer.Builder layer, Layout layout, Path path)
      throws IOException {
    layer.addEntry(
        path,
        AbsoluteUnixPath.get(layout.installed(path)),
        FilePermissions.fromOctalString(Integer.toOctalString(FileTrees.mode(path))));
  }
}
