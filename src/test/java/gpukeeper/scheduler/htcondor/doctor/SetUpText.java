package gpukeeper.scheduler.htcondor.doctor;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.api.RunFolder;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.StartdConfig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The printed text and the file that it includes, with their own macros expanded. */
final class SetUpText {
  private SetUpText() {}

  static String of(Path home, RunFolder runFolder) {
    String text =
        StartdConfig.of(home, runFolder, Duration.ZERO, false, StartdConfig.UpdateAd.AUTO)
            + io(() -> Files.readString(Path.of("src/main/tree/libexec/gpukeeper-startd.conf")))
                .replace("\\\n", "");
    ClassAd knobs = new ClassAd(text);
    for (String name : knobs.names("GPUKEEPER_.*")) {
      text = text.replace("$(" + name + ")", knobs.raw(name));
    }
    return text;
  }
}
