import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.ThreadLocalRandom;

/** Two sites allocate 3 : 1 in random order. A third makes arrays too big for a TLAB. */
public final class Allocations {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        round(100);
        Rounds.serve(Allocations::round);
    }

    static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static String round(long millis) {
        long start = allocated(), huge = 0;
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) {
            for (int i = 0; i < 100_000; i++) {
                sink = ThreadLocalRandom.current().nextInt(4) == 0 ? one() : three();
            }
            long before = allocated();
            sink = huge();
            huge += allocated() - before;
        }
        return "bytes=" + (allocated() - start) + " huge=" + huge;
    }

    static Object three() {
        return new byte[256];
    }

    static Object one() {
        return new long[32];
    }

    static Object huge() {
        return new String[2_000_000][];
    }
}
