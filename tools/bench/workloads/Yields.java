// requires JDK 21
import java.util.Locale;

/** Prints "ns_per_yield=N": the best of several rounds in which one virtual thread only yields. */
public final class Yields {
    private static final int ROUNDS = 8;
    private static final int YIELDS = 200_000;

    public static void main(String[] args) throws InterruptedException {
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            Thread.ofVirtual().start(Yields::yieldOften).join();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf(Locale.ROOT, "ns_per_yield=%.0f%n", (double) best / YIELDS);
    }

    private static void yieldOften() {
        for (int i = 0; i < YIELDS; i++) {
            Thread.yield();
        }
    }
}
