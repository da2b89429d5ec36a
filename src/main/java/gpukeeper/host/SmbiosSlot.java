package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * An SMBIOS type 9 structure.
 *
 * @param name what is printed beside the slot
 * @param addresses the card's or a bridge's above it; several when the slot is bifurcated
 * @param empty whether the firmware saw no card in it at boot
 */
record SmbiosSlot(String name, List<PciAddress> addresses, boolean empty) {
  private static final int TYPE = 9;
  private static final int LENGTH_AT = 0x01;
  private static final int NAME_AT = 0x04;
  private static final int USAGE_AT = 0x07;
  private static final int ADDRESS_AT = 0x0d;
  private static final int PEER_COUNT_AT = 0x12;
  private static final int PEERS_AT = 0x13;
  private static final int ADDRESS_BYTES = 4;
  private static final int PEER_BYTES = 5;
  private static final int USAGE_AVAILABLE = 3;
  private static final int NAME_LIMIT = 64;

  /** Nothing for a damaged structure, or one from before SMBIOS 2.6, which has no address. */
  static Optional<SmbiosSlot> parse(byte[] raw) {
    if (raw.length <= LENGTH_AT || raw[0] != TYPE) {
      return Optional.empty();
    }
    int length = unsigned(raw, LENGTH_AT);
    if (length < ADDRESS_AT + ADDRESS_BYTES || length > raw.length) {
      return Optional.empty();
    }
    List<PciAddress> addresses = new ArrayList<>();
    address(raw, ADDRESS_AT).ifPresent(addresses::add);
    int peers = length > PEER_COUNT_AT ? unsigned(raw, PEER_COUNT_AT) : 0;
    for (int peer = 0; peer < peers && PEERS_AT + (peer + 1) * PEER_BYTES <= length; peer++) {
      address(raw, PEERS_AT + peer * PEER_BYTES).ifPresent(addresses::add);
    }
    return string(raw, length, unsigned(raw, NAME_AT))
        .map(name -> new SmbiosSlot(name, addresses, raw[USAGE_AT] == USAGE_AVAILABLE));
  }

  private static Optional<PciAddress> address(byte[] raw, int at) {
    int segment = unsigned(raw, at) + 256 * unsigned(raw, at + 1);
    int bus = unsigned(raw, at + 2);
    int deviceAndFunction = unsigned(raw, at + 3);
    if (bus == 0xff && deviceAndFunction == 0xff) {
      return Optional.empty();
    }
    return Optional.of(new PciAddress(segment, bus, deviceAndFunction >> 3, deviceAndFunction & 7));
  }

  /** Strings follow the fixed part, each ended by a zero byte, and are numbered from 1. */
  private static Optional<String> string(byte[] raw, int start, int number) {
    String[] strings = new String(raw, start, raw.length - start, UTF_8).split("\0", -1);
    if (number == 0 || number >= strings.length) {
      return Optional.empty();
    }
    return Optional.of(Text.oneLine(strings[number - 1], NAME_LIMIT)).filter(s -> !s.isEmpty());
  }

  private static int unsigned(byte[] raw, int at) {
    return Byte.toUnsignedInt(raw[at]);
  }
}
