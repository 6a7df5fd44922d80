import org.junit.*;

public class CalcTest {
  @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
  @Test public void stays() { Calc.add(0, 0); }
  @Ignore @Test public void waits() {}
}
