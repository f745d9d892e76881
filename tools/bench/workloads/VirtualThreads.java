// requires JDK 21
import java.util.Locale;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * 1,000 virtual threads that descend 30 frames and, staying down there, compute and park or yield.
 * HotSpot thaws a resumed virtual thread's frames lazily, so the outer ones may be in the heap
 * rather than on the carrier's stack. A correct sample of {@code compute} always shows
 * {@code task}, then exactly 30 {@code descend} frames, then {@code work}.
 *
 * <pre>java VirtualThreads SECONDS [WARMUP_SECONDS]</pre>
 *
 * Prints "ready" after the warm-up (default 5 s), runs for SECONDS, then prints "ops_per_s=N".
 * One operation is one compute step followed by a park or yield. Needs JDK 21+.
 */
public final class VirtualThreads {
    private static final int THREADS = 1_000;
    private static final int DEPTH = 30;
    private static final int STEPS_PER_DESCENT = 10;
    private static final LongAdder STEPS = new LongAdder();
    private static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        if (args.length < 1) {
            System.err.println("usage: java VirtualThreads SECONDS [WARMUP_SECONDS]");
            System.exit(2);
        }
        for (int i = 0; i < THREADS; i++) {
            Thread.ofVirtual().name("virtual-" + i).start(VirtualThreads::task);
        }
        measure(args.length > 1 ? Integer.parseInt(args[1]) : 5);
        System.out.println("ready");
        System.out.printf(Locale.ROOT, "ops_per_s=%.0f%n", measure(Integer.parseInt(args[0])));
    }

    /** Waits for the given time and returns steps per second. */
    private static double measure(int seconds) throws InterruptedException {
        long before = STEPS.sum();
        long start = System.nanoTime();
        Thread.sleep(seconds * 1000L);
        return (STEPS.sum() - before) * 1e9 / (System.nanoTime() - start);
    }

    private static void task() {
        long state = Thread.currentThread().threadId();
        while (true) {
            state = descend(DEPTH, state);
            sink = state;
        }
    }

    private static long descend(int depth, long state) {
        return depth + (depth == 1 ? work(state) : descend(depth - 1, state));
    }

    private static long work(long state) {
        for (int step = 0; step < STEPS_PER_DESCENT; step++) {
            state = compute(state);
            STEPS.increment();
            if (step % 2 == 0) {
                LockSupport.parkNanos(1_000_000);
            } else {
                Thread.yield();
            }
        }
        return state;
    }

    private static long compute(long x) {
        for (int i = 0; i < 10_000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x;
    }
}
