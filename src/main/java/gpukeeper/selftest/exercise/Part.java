package gpukeeper.selftest.exercise;

/** What the child is doing, and its share of the test's length. */
enum Part {
  /** Loading, compiling and allocating wait for the whole driver, so a hang here blames no card. */
  PREPARING("preparing", 0),
  ARITHMETIC("arithmetic", 0.15),
  MEMORY("memory", 0.25),
  /** Both at once, which draws more power than either. */
  FULL_LOAD("full load", 0.5),
  HOST_COPIES("host copies", 0.1),
  PEER_COPIES("peer copies", 0.1);

  final String words;
  final double share;

  Part(String words, double share) {
    this.words = words;
    this.share = share;
  }
}
