import java.util.concurrent.locks.LockSupport;

/** Threads that never keep still. With an argument, one also keeps the JVM from a safepoint. */
public final class Restless {
    static volatile boolean never;

    static void spin() {
        Thread.yield(); // last call
        while (!never) {} // spin
    }

    /** Compiled with no safepoint poll, where the flags allow it. */
    static int count(int times) {
        int x = 1;
        for (int i = 0; i < times; i++) {
            for (int j = 0; j < times; j++) {
                x = x * x + j;
            }
        }
        return x;
    }

    static long block(int times) {
        long x = 3;
        for (int i = 0; i < times; i++) {
            x = 1_000_000_007L * i / (x | 1) / (i | 1) + 1_000_003L / (x | 3) % (x | 7);
        }
        return x;
    }

    static void nap() {
        while (true) {
            LockSupport.parkNanos(20_000);
        }
    }

    static void contend() {
        while (true) {
            synchronized (Restless.class) {
                Subject.sink += count(30);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            for (int i = 0; i < 20_000; i++) {
                Subject.sink += block(100);
            }
            new Thread(() -> Subject.sink = block(Integer.MAX_VALUE - 1), "blocker").start();
            Subject.ready();
            while (true) {
                System.gc();
                Thread.sleep(10);
            }
        }
        new Thread(Restless::spin, "spinner").start();
        for (int i = 0; i < 3; i++) {
            new Thread(Restless::nap, "napper-" + i).start();
            new Thread(Restless::contend, "contender-" + i).start();
        }
        Subject.ready();
    }
}
