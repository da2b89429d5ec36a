package gpukeeper.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

class ConjunctionTest {
  @Test
  void onlyWhatEveryJobMustMeetIsATerm() {
    assertThat(Conjunction.terms("((a =?= 1) && (b || c)) && f(d && e) && x == \") || \\\"\""))
        .containsExactly("a =?= 1", "b || c", "f(d && e)", "x == \") || \\\"\"");
    for (String whole :
        new String[] {"(a && b) || c", "a && b ? c : d", "!(a && b)", "(a) == (b)"}) {
      assertThat(Conjunction.terms(whole)).containsExactly(whole);
    }
  }

  @Property(seed = "1")
  void anyTextHasTermsThatArePartsOfIt(
      @ForAll @Chars({'a', ' ', '(', ')', ']', '&', '|', '?', '"', '\\'}) String text) {
    assertThat(Conjunction.terms(text)).isNotEmpty().allMatch(text::contains);
  }
}
