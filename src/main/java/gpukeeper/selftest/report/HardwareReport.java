package gpukeeper.selftest.report;

import static gpukeeper.selftest.report.child.LoadChild.Pattern.PULSES;
import static gpukeeper.selftest.report.child.LoadChild.Pattern.REST;
import static gpukeeper.selftest.report.child.LoadChild.Pattern.STEADY;
import static java.time.Duration.ofSeconds;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import picocli.CommandLine;

/** {@code gpukeeper-hardware-report}. Only its children enter the driver, so it always ends. */
public final class HardwareReport {
  /** Leaves half a minute of the eight for Java's start and for clearing up. */
  private static final Duration WHOLE_RUN = ofSeconds(450);

  private static final int USAGE = 64;

  private HardwareReport() {}

  public static void main(String[] arguments) throws InterruptedException {
    Options options = new Options();
    CommandLine line = new CommandLine(options).setExpandAtFiles(false).setStopAtPositional(true);
    try {
      line.parseArgs(arguments);
      if (options.help) {
        line.usage(System.out);
        return;
      }
      options.contradiction().ifPresent(why -> refuse(why + " See --help."));
      System.exit(run(options));
    } catch (CommandLine.ParameterException e) {
      refuse(e.getMessage() + ". See --help.");
    } catch (IOException e) {
      refuse("Cannot write the report: " + SafeFiles.explain(e) + ". Choose another --output.");
    }
  }

  private static void refuse(String why) {
    System.err.println("gpukeeper: " + why);
    System.exit(USAGE);
  }

  private static int run(Options options) throws IOException, InterruptedException {
    Deadline end = Deadline.after(WHOLE_RUN);
    Output output = new Output(options.output);
    Children children = new Children(output, options.library);
    Phases phases = new Phases(heading(options), output, System.err::println);
    Probe probe = new Probe(children, options.lengths().patience());
    plan(phases, options, output, children, probe);
    // Also after Ctrl-C.
    Runnable finish =
        () -> {
          String report = phases.save();
          children.killAll();
          System.out.print("\n" + report + "\nThe files are in " + output.folder + "\n");
        };
    Runtime.getRuntime().addShutdownHook(new Thread(finish));
    phases.run(end);
    probe.close();
    return phases.allWell() && output.isWhole() ? 0 : 1;
  }

  /** The limits before the last add up to less than the whole, so that each phase gets its turn. */
  private static void plan(
      Phases phases, Options options, Output output, Children children, Probe probe) {
    Lengths lengths = options.lengths();
    Loading load = new Loading(options, children, probe);
    Readout readout = new Readout(probe, output, lengths);
    CallTimes calls = new CallTimes(probe, lengths);
    Commands commands = new Commands(children, output, lengths);
    SensorPeriods periods = new SensorPeriods(probe, load, output, lengths);
    JobCost cost = new JobCost(children, probe, load, lengths, phases::tell);

    phases.add("GPUs", ofSeconds(60), readout::listCards);
    phases.add("Against nvidia-smi", ofSeconds(50), readout::compare);
    phases.add("Call times", ofSeconds(30), calls::time);
    phases.add("Load", ofSeconds(40), load::start);
    phases.add(
        "Against nvidia-smi, under load", ofSeconds(50), load.onlyUnder(STEADY, readout::compare));
    phases.add("Call times, under load", ofSeconds(30), load.onlyUnder(STEADY, calls::time));
    phases.add("As an ordinary user", ofSeconds(30), load.under(STEADY, calls::asNobody));
    phases.add("Capture", ofSeconds(30), load.under(PULSES, commands::capture));
    phases.add("Daemon", ofSeconds(40), load.under(PULSES, commands::daemon));
    phases.add("Sensor periods", ofSeconds(50), load.under(PULSES, periods::measure));
    phases.add("Cost to a job", WHOLE_RUN, load.under(REST, cost::measure));
  }

  private static String heading(Options options) {
    return "Hardware report of gpukeeper %s on Linux %s (%s), %s.%s"
        .formatted(
            Objects.toString(
                HardwareReport.class.getPackage().getImplementationVersion(), "unknown"),
            System.getProperty("os.version"),
            System.getProperty("os.arch"),
            Instant.now().truncatedTo(ChronoUnit.SECONDS),
            options.quick ? "\nThis is a --quick run, whose times mean little." : "");
  }
}
