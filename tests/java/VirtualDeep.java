// requires JDK 21
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that yield or park 200 frames deep, so that most of their frames stay frozen.
 * There are two kinds, A and B: a stack that mixes them has another thread's frames.
 */
public final class VirtualDeep {
    static final int DEPTH = 200;
    static final int STEPS = 10;

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 100; i++) {
            Thread.startVirtualThread(VirtualDeep::taskA);
            Thread.startVirtualThread(VirtualDeep::taskB);
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    static void taskA() {
        while (true) {
            Subject.sink = descendA(DEPTH, Subject.sink | 1);
        }
    }

    static long descendA(int depth, long x) {
        return depth + (depth == 1 ? workA(x) : descendA(depth - 1, x));
    }

    static long workA(long x) {
        for (int step = 0; step < STEPS; step++) {
            x = compute(x);
            Thread.yield();
        }
        return x;
    }

    static void taskB() {
        while (true) {
            Subject.sink = descendB(DEPTH, Subject.sink | 1);
        }
    }

    static long descendB(int depth, long x) {
        return depth + (depth == 1 ? workB(x) : descendB(depth - 1, x));
    }

    static long workB(long x) {
        for (int step = 0; step < STEPS; step++) {
            x = compute(x);
            LockSupport.parkNanos(1_000_000);
        }
        return x;
    }

    static long compute(long x) {
        for (int i = 0; i < 20_000; i++) {
            x = x * x + 1;
        }
        return x;
    }
}
