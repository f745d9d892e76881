package shop;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/** Each phase of a benchmark runs a method of its own, on the benchmark's thread or on a helper. */
@State(Scope.Benchmark)
public class Phases {
    @Param("plain")
    public String kind;

    @Param("40")
    public int fixtureMillis;

    private final ExecutorService helper = Executors.newSingleThreadExecutor(task -> {
        Thread thread = new Thread(task, "helper");
        thread.setDaemon(true);
        return thread;
    });
    private boolean isWarmup;
    private long calls;
    private volatile long state = 1;

    @Setup(Level.Iteration)
    public void setUp(IterationParams iteration) throws Exception {
        isWarmup = iteration.getType() == IterationType.WARMUP;
        fixture();
    }

    @TearDown(Level.Iteration)
    public void tearDown() throws Exception {
        fixture();
    }

    private void fixture() throws Exception {
        fixtureWork();
        if (kind.equals("collecting")) {
            System.gc();
        }
        if (!kind.equals("own fixtures")) {
            helper.submit(this::fixtureWork).get();
        }
    }

    private void fixtureWork() {
        long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(fixtureMillis);
        while (System.nanoTime() < end) {
            state = fixtureStep(state);
        }
    }

    @Benchmark
    public long direct() {
        if (kind.equals("failing") && !isWarmup) {
            throw new IllegalStateException("planted failure");
        }
        if (kind.equals("collecting") && ++calls == 1000) {
            System.gc();
        }
        return isWarmup ? warmupStep(state) : measuredStep(state);
    }

    /** Its own thread sleeps nearly all the time. */
    @Benchmark
    public void handedOver() throws Exception {
        helper.submit(() -> {
            long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(50);
            while (System.nanoTime() < end) {
                state = direct();
            }
        }).get();
    }

    @CompilerControl(CompilerControl.Mode.DONT_INLINE)
    static long fixtureStep(long x) {
        for (int i = 0; i < 5000; i++) {
            x = x * 0x1111111 + (x >>> 7);
        }
        return x;
    }

    @CompilerControl(CompilerControl.Mode.DONT_INLINE)
    static long warmupStep(long x) {
        for (int i = 0; i < 5000; i++) {
            x = x * 0x2222223 + (x >>> 7);
        }
        return x;
    }

    static long measuredStep(long x) {
        for (int i = 0; i < 5000; i++) {
            x = x * 0x3333335 + (x >>> 7);
        }
        return x;
    }
}
