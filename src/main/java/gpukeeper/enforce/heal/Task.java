package gpukeeper.enforce.heal;

/** A step that takes minutes, and so is taken between passes. */
public sealed interface Task {
  /** What it does, to follow "would". */
  String words();

  /** Tests a card that awaits that. */
  record Test(String card) implements Task {
    @Override
    public String words() {
      return "test " + card;
    }
  }

  /** Resets a card. */
  record Reset(String card) implements Task {
    @Override
    public String words() {
      return "reset " + card;
    }
  }

  /** Saves what the coming reboot would wipe. */
  record CollectEvidence() implements Task {
    @Override
    public String words() {
      return "collect nvidia-bug-report.sh, and then take the node down";
    }
  }
}
