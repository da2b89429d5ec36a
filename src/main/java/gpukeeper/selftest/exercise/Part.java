package gpukeeper.selftest.exercise;

/** What the child is doing, and its share of the test's length. */
enum Part {
  /** Loading, compiling and allocating wait for the whole driver, so a hang here blames no card. */
  PREPARING("preparing", 0),
  // Before the memory, so that the memory is tested warm.
  ARITHMETIC("arithmetic", 0.5),
  MEMORY("memory", 0.4),
  HOST_COPIES("host copies", 0.1),
  PEER_COPIES("peer copies", 0.1);

  final String words;
  final double share;

  Part(String words, double share) {
    this.words = words;
    this.share = share;
  }
}
