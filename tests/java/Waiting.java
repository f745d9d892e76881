import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/** A thread that is busy a quarter of the time, and the given number that are parked for good. */
public final class Waiting {
    static volatile long busyNanos;

    public static void main(String[] args) throws Exception {
        Thread last = null;
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            last = Rounds.start("a-thread-that-is-parked-" + i, Waiting::parkedThroughout);
        }
        Rounds.awaitState(last, Thread.State.WAITING);
        Thread quarter = args.length > 1 ? last : Rounds.start("quarter", Waiting::quarter);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Rounds.serve(millis -> {
            long start = System.nanoTime(), busy = busyNanos;
            long cpu = threads.getThreadCpuTime(quarter.getId());
            Thread.sleep(millis);
            return "elapsed=" + (System.nanoTime() - start) + " busy=" + (busyNanos - busy)
                + " cpu=" + (threads.getThreadCpuTime(quarter.getId()) - cpu);
        });
    }

    static void parkedThroughout() {
        while (true) {
            LockSupport.park();
        }
    }

    static void quarter() {
        while (true) {
            long start = System.nanoTime();
            long nanos = ThreadLocalRandom.current().nextLong(1_000_000, 8_000_000);
            busy(start + nanos);
            busyNanos += System.nanoTime() - start;
            rest(3 * nanos);
        }
    }

    static void busy(long until) {
        while (System.nanoTime() < until) {
            Subject.sink++;
        }
    }

    static void rest(long nanos) {
        LockSupport.parkNanos(nanos);
    }
}
