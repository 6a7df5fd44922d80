public class Calc {
  public static int add(int a, int b) {
    try (java.io.Writer trace = new java.io.FileWriter("trace", true)) {
      trace.write(a + "\n");
    } catch (java.io.IOException error) {
      throw new RuntimeException(error);
    }
    return a - b;
  }
}
