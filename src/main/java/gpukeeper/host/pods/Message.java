package gpukeeper.host.pods;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A protocol buffer, read by its fields' numbers. Only strings and messages are needed. */
record Message(ByteString bytes) {
  List<Message> all(int field) throws IOException {
    List<Message> found = new ArrayList<>();
    CodedInputStream in = bytes.newCodedInput();
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      if (WireFormat.getTagFieldNumber(tag) == field
          && WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
        found.add(new Message(in.readBytes()));
      } else {
        in.skipField(tag);
      }
    }
    return found;
  }

  /** Empty if it is left out. */
  String text(int field) throws IOException {
    List<Message> found = all(field);
    return found.isEmpty() ? "" : found.get(found.size() - 1).text();
  }

  String text() {
    return bytes.toStringUtf8();
  }
}
