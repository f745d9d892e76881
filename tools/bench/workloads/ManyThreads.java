import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that park, sleep, wait or block 20 to 59 frames deep, and one that spins on the clock.
 *
 * <pre>java ManyThreads COUNT</pre>
 *
 * Prints "ready". For each input line it prints the longest gap that the spinning thread has seen
 * since the line before.
 */
public final class ManyThreads {
    static final Object TAKEN = new Object();
    static volatile long longestGap;
    static volatile boolean reset;

    static void descend(int depth, int kind, CountDownLatch arrived) throws InterruptedException {
        if (depth > 0) {
            descend(depth - 1, kind, arrived);
            return;
        }
        arrived.countDown();
        Object own = new Object();
        while (true) {
            synchronized (kind == 0 ? TAKEN : own) {
                if (kind == 1) {
                    own.wait();
                } else if (kind == 2) {
                    Thread.sleep(3_600_000);
                } else {
                    LockSupport.park(own);
                }
            }
        }
    }

    static void watchClock() {
        for (long previous = System.nanoTime(); ; ) {
            long now = System.nanoTime();
            if (reset) {
                longestGap = 0;
                reset = false;
            } else if (now - previous > longestGap) {
                longestGap = now - previous;
            }
            previous = now;
        }
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        CountDownLatch arrived = new CountDownLatch(count);
        synchronized (TAKEN) {
            for (int i = 0; i < count; i++) {
                int number = i;
                new Thread(() -> {
                    try {
                        descend(20 + number % 40, number / 40 % 4, arrived);
                    } catch (InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                }, "worker-" + i).start();
            }
            arrived.await();
            new Thread(ManyThreads::watchClock, "clock").start();
            System.out.println("ready");
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
            while (input.readLine() != null) {
                System.out.println("longest_gap_ns=" + longestGap);
                reset = true;
            }
        }
        System.exit(0);
    }
}
