package gpukeeper.cli;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class PeriodUsageViewTest {
  @Property(seed = "1", tries = 2000)
  void aNameIsOneCellAndNoFormulaWhereverASpreadsheetSplits(
      @ForAll
          @StringLength(max = 8)
          @Chars({'a', '=', '+', '-', '@', ',', ';', '"', ' ', '\t', '\r', '\n', '\033'})
          String name) {
    String cell = PeriodUsageView.cell(name);
    assertThat(cell).matches("[^\",;\\p{Cntrl}]*|\"([^\"\\p{Cntrl}]|\"\")*\"");
    assertThat(cell.split("[,;]", -1)).noneMatch(part -> part.matches("[\" ]*[-=+@].*"));
  }

  @Test
  void ordinaryNamesStayAsTheyAre() {
    assertThat(PeriodUsageView.cell("gpu-01.example.org")).isEqualTo("gpu-01.example.org");
    assertThat(PeriodUsageView.cell("812+1")).isEqualTo("812+1");
    assertThat(PeriodUsageView.cell("Zoë, \"Z\"")).isEqualTo("\"Zoë, \"\"Z\"\"\"");
  }
}
