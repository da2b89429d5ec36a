package gpukeeper.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class ClassAdTest {
  @Provide
  Arbitrary<String> awkward() {
    return Arbitraries.strings().withChars("aB1 \t'\"=-#.;[]\u2028").ofMaxLength(12);
  }

  @Provide
  Arbitrary<List<String>> lines() {
    return awkward().list().ofMaxSize(5);
  }

  @Provide
  Arbitrary<List<String>> ids() {
    return Arbitraries.strings().withChars("GPU-0a/").ofMinLength(1).ofMaxLength(3).list();
  }

  @Property(seed = "1")
  void aStringStaysOneValue(@ForAll("awkward") String text, @ForAll long number) {
    ClassAd ad = new ClassAd("Text = " + quoted(text) + "\n Count = " + number + "\n");

    assertThat(ad.string("TEXT")).isEqualTo(text);
    assertThat(ad.number("count")).isEqualTo((double) number);
    assertThat(ad.hasNumber("Text")).isFalse();
    assertThat(ad.names(".*")).containsExactly("Count", "Text");
  }

  @Property(seed = "1")
  void anyOutputIsReadAndReadsBackTheSame(@ForAll("lines") List<String> lines) {
    ClassAd ad = new ClassAd("a =" + String.join("\n", lines));

    assertThat(ad.names(".*"))
        .isNotEmpty()
        .allMatch(name -> new ClassAd(name + " = " + ad.raw(name)).raw(name).equals(ad.raw(name)));
    assertThat(ad.hasNumber("a")).isEqualTo(!Double.isNaN(ad.number("a")));
  }

  @Property(seed = "1")
  void eachSlotKeepsItsOwnValues(@ForAll("lines") List<String> names) {
    String text =
        names.stream().map(name -> "Name = " + quoted(name) + "\n\n").collect(Collectors.joining());

    assertThat(ClassAd.all(text).stream().map(ad -> ad.string("Name")).toList()).isEqualTo(names);
  }

  @Property(seed = "1")
  void aListKeepsItsRepeatsAndItsIdsDoNot(@ForAll("ids") List<String> ids) {
    ClassAd ad = new ClassAd("GPUs = " + quoted(String.join(", ", ids)));

    assertThat(ClassAd.items(ad.raw("GPUs"))).isEqualTo(ids);
    assertThat(ad.ids("GPUs")).isEqualTo(ids.stream().distinct().toList());
  }

  @Property(seed = "1")
  void aNestedStringDisturbsNoOther(@ForAll("awkward") String text) {
    ClassAd ad =
        new ClassAd("Gpu = [ Name = " + quoted(text) + "; Capability = 8.0; Id=\"CUDA0\" ]");

    assertThat(ad.nested("gpu").string("name")).isEqualTo(text);
    assertThat(ad.nested("gpu").string("id")).isEqualTo("CUDA0");
    assertThat(ad.names(".*")).containsExactly("Gpu");
  }

  @Example
  void aDaemonsOwnKnobWins() {
    assertThat(ClassAd.knobs("startd.X = 1\nX = 2\nSTARTER.X = 3", "STARTD").raw("x"))
        .isEqualTo("1");
  }

  private static String quoted(String text) {
    return "\"" + text.replace("\"", "\\\"") + "\"";
  }
}
