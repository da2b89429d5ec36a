package gpukeeper.jobs;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.util.Json;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Job records for tests, which name only the fields that they care about. */
public final class JobUsages {
  private static final String PLAIN =
      """
      {scheduler: test, key: key, id: '7.0', owner: alice, slot: slot1, gpus: [GPU-a],
       start: '1970-01-01T00:00:00Z', seconds: 1, coverage: 1, complete: true, idle_gpus: []}
      """;

  private JobUsages() {}

  /** Takes a JSON field's name, then its value, and so on. */
  public static JobUsage with(Object... fields) {
    JsonObject record = JsonParser.parseString(PLAIN).getAsJsonObject();
    for (int i = 0; i < fields.length; i += 2) {
      record.add((String) fields[i], JsonParser.parseString(Json.whole(fields[i + 1])));
    }
    try {
      return Json.parse(record.toString(), JobUsage.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
