package gpukeeper.cli;

import gpukeeper.enforce.driver.FanPulse;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.health.CardFacts;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.inventory.Location;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "locate", description = "Say where a card sits, also when it is lost.")
final class LocateCommand extends GpuCommand {
  enum Light {
    ON,
    OFF
  }

  private record Answer(
      String id,
      @Nullable Integer index,
      @Nullable String uuid,
      @Nullable String pciBusId,
      @Nullable String name,
      Location location) {}

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Option(
      names = "--light",
      paramLabel = "on|off",
      description = "Switch the slot's attention light. Needs root.")
  @Nullable Light light;

  @Option(
      names = "--fan",
      arity = "0..1",
      fallbackValue = "30s",
      paramLabel = "TIME",
      description =
          "Pulse the card's fans for this long (default 30s), then put them back. Needs root.")
  @Nullable String fan;

  @Override
  int run(Installation installation, PrintWriter out) {
    Duration pulse = fan == null ? null : durationFlag("--fan", fan, "1s", "10m");
    LedgerClient ledger = new LedgerClient(installation, this::warn);
    GpuRef card = ledger.find(gpu);
    Location location = locate(installation, ledger, ledger.facts(card));
    GpuIdentity identity = ledger.facts(card).identity();
    PciAddress address = identity.address();
    if (json) {
      out.println(
          Json.whole(
              new Answer(
                  card.id(),
                  card.index(),
                  identity.uuid(),
                  address == null ? null : address.nvmlSpelling(),
                  identity.name(),
                  location)));
    } else {
      print(installation, ledger, card, location, out);
    }
    if (light != null) {
      switchLight(installation, ledger, card, location, light);
    }
    if (pulse != null) {
      if (ledger.demo) {
        throw new Failure("A simulated card has no fan.");
      }
      FanPulse fans = new FanPulse(installation, card.id());
      ledger.add(LedgerRecord.Type.ACTION, card, "fan-pulse", "for " + Text.span(pulse));
      warn(
          "Pulsing the fans of "
              + card.title()
              + " for "
              + Text.span(pulse)
              + ". Ctrl-C ends it sooner.");
      fans.pulse(pulse);
      warn("The fans are set as they were.");
    }
    return 0;
  }

  /** Root can read SMBIOS and the daemon may not, so the slot is looked up once more. */
  private static Location locate(Installation installation, LedgerClient ledger, CardFacts facts) {
    PciAddress address = facts.identity().address();
    Placement known = facts.placement();
    Placement now =
        address == null ? known : installation.system(ledger.demo).placement(address, known.path());
    return Location.of(facts.with(now.orElse(known)), installation.labels(ledger.demo));
  }

  private static void print(
      Installation installation,
      LedgerClient ledger,
      GpuRef card,
      Location location,
      PrintWriter out) {
    GpuIdentity identity = ledger.facts(card).identity();
    Table table = new Table();
    add(table, "Site label", location.label());
    add(
        table,
        "Slot",
        location.slot() == null ? null : location.slot() + " (" + location.slotSource() + ")");
    add(table, "Module id", location.moduleId());
    add(table, "Rack position", location.rackPosition());
    add(table, "Model", identity.name());
    add(table, "Serial", location.serial());
    add(table, "Part number", location.partNumber());
    add(table, "UUID", identity.uuid());
    add(table, "PCI address", identity.address());
    add(
        table,
        "PCI path",
        location.pciPath().stream().map(PciAddress::toString).collect(Collectors.joining(" > ")));
    add(table, "NUMA node", location.numaNode());
    add(table, "Device file", location.deviceFile());
    add(table, "NVLink", location.nvswitch() ? "through NVSwitches" : null);
    for (String peer : location.nvlinkPeers()) {
      CardFacts facts = ledger.remembered().get(peer);
      String place = facts == null ? null : locate(installation, ledger, facts).place();
      add(
          table,
          "NVLink peer",
          peer
              + (facts == null ? "" : " at " + facts.identity().address())
              + (place == null ? "" : ", " + place));
    }
    out.println(card.title());
    table.print(out, "  ");
    if (location.label() == null && location.slot() == null) {
      out.println();
      whatIsLeft(card, location).forEach(out::println);
    }
  }

  private static void add(Table table, String name, @Nullable Object value) {
    if (value != null && !value.toString().isEmpty()) {
      table.row(name, value);
    }
  }

  private static List<String> whatIsLeft(GpuRef card, Location location) {
    String command = "`gpukeeper locate " + GpuRef.shortId(card.id());
    boolean root = "root".equals(System.getProperty("user.name"));
    return List.of(
        "The firmware has no slot label for this card."
            + (root ? "" : " As root, its SMBIOS table can be read too."),
        location.attentionLight() != null
            ? "  Switch on its slot's attention light: " + command + " --light on`."
            : "  Its slot has no attention light.",
        "  If it has fans and still answers, listen for them: " + command + " --fan`.",
        location.serial() != null
            ? "  The serial should be on the card's sticker."
            : "  It gave no serial.",
        "  Once found, name its place under `labels` in the configuration.");
  }

  private void switchLight(
      Installation installation, LedgerClient ledger, GpuRef card, Location location, Light state) {
    String slot = location.attentionLight();
    if (slot == null) {
      throw new Failure(
          "The slot of "
              + card.title()
              + " has no attention light. Try --fan, or go by its serial number.");
    }
    try {
      installation.system(ledger.demo).setAttention(slot, state == Light.ON);
    } catch (IOException e) {
      throw new Failure("Cannot switch the light: " + SafeFiles.explain(e) + ". Run this as root.");
    }
    ledger.add(LedgerRecord.Type.ACTION, card, "light-" + Text.word(state), "");
    warn("The attention light of slot " + slot + " is " + Text.word(state) + ".");
  }
}
