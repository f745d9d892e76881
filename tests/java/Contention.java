import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that time their own waits for a monitor and a lock, beside some that are merely idle. */
public final class Contention {
    static final class Ledger {}

    static final class Vault {}

    static final Ledger LEDGER = new Ledger();
    static final Vault VAULT = new Vault();
    static final ReentrantLock LOCK = new ReentrantLock(true), HELD = new ReentrantLock();
    static final AtomicLong MONITOR_NANOS = new AtomicLong(), LOCK_NANOS = new AtomicLong();

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        pool.submit(() -> {}).get();
        Rounds.start("latched", new CountDownLatch(1)::await);
        Rounds.start("notified", Contention::awaitNotification);
        HELD.lock();
        synchronized (VAULT) {
            Rounds.awaitState(Rounds.start("stuck", Contention::stuckOnMonitor), Thread.State.BLOCKED);
            Rounds.awaitState(Rounds.start("stuck", Contention::stuckOnLock), Thread.State.WAITING);
            round(20);
            System.gc();
            Rounds.serve(Contention::round);
            System.exit(0);
        }
    }

    static String round(long millis) throws Exception {
        long end = System.nanoTime() + millis * 1_000_000;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            Rounds.Job job = i % 2 == 0 ? Contention::useMonitor : Contention::useLock;
            threads.add(Rounds.start("worker-" + i, () -> {
                while (System.nanoTime() < end) {
                    job.run();
                    Thread.sleep(1);
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return "monitor=" + MONITOR_NANOS.getAndSet(0) + " lock=" + LOCK_NANOS.getAndSet(0);
    }

    static void useMonitor() throws InterruptedException {
        long start = System.nanoTime();
        synchronized (LEDGER) {
            MONITOR_NANOS.addAndGet(System.nanoTime() - start);
            Thread.sleep(3);
        }
    }

    static void useLock() throws InterruptedException {
        long start = System.nanoTime();
        LOCK.lock();
        try {
            LOCK_NANOS.addAndGet(System.nanoTime() - start);
            Thread.sleep(3);
        } finally {
            LOCK.unlock();
        }
    }

    static void stuckOnMonitor() {
        synchronized (VAULT) { // stuck
            Subject.sink++;
        }
    }

    static void stuckOnLock() {
        HELD.lock();
    }

    static void awaitNotification() throws InterruptedException {
        Object signal = new Object();
        synchronized (signal) {
            while (true) {
                signal.wait(5);
            }
        }
    }
}
