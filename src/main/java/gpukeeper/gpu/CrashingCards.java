package gpukeeper.gpu;

import java.util.Set;

/**
 * The cards that must not be asked, because that crashes the library.
 *
 * @param among how many cards the driver counted. With another count the indices mean nothing.
 */
public record CrashingCards(Set<Integer> indices, int among) {
  public static final CrashingCards NONE = new CrashingCards(Set.of(), 0);

  public Set<Integer> indicesAmong(int cards) {
    return cards == among ? indices : Set.of();
  }
}
