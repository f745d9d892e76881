import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Threads that never move again: two deadlocks, and one in each kind of wait. All get there through
 * code that has run often enough to be compiled and inlined, where the flags allow it.
 */
public final class Stuck {
    static final class Left {}

    static final class Right {}

    static final Object CONSTANT = new int[0];
    static final Runnable NOTHING = () -> {};
    static volatile boolean never;

    static void holding(Object outer, Runnable between, Object inner) {
        synchronized (outer) {
            between.run();
            entering(inner);
        }
    }

    static void entering(Object lock) {
        synchronized (lock) {
            Subject.sink++;
        }
    }

    static void holdingConstant(Runnable action) {
        synchronized (CONSTANT) {
            call(action);
        }
    }

    static void call(Runnable action) {
        action.run();
    }

    static void locking(ReentrantLock outer, Runnable between, ReentrantLock inner) {
        outer.lock();
        between.run();
        inner.lock();
    }

    static void looping(int rounds, Runnable[] actions) {
        for (int i = 0; i <= rounds; i++) {
            call(actions[i % 3 + i / rounds * 3]);
        }
    }

    interface Blocking {
        void run() throws Exception;
    }

    static Runnable unchecked(Blocking action) {
        return () -> {
            try {
                action.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Runnable meeting() {
        CountDownLatch latch = new CountDownLatch(2);
        return () -> {
            latch.countDown();
            while (latch.getCount() > 0) {
                Thread.yield();
            }
        };
    }

    static void parkForGood() {
        while (!never) {
            LockSupport.park();
        }
    }

    static Thread start(String name, Thread.State goal, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.start();
        if (goal != null) {
            await(thread, goal);
        }
        return thread;
    }

    static void await(Thread thread, Thread.State goal) {
        for (int seen = 0; seen < 10; seen = thread.getState() == goal ? seen + 1 : 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    static void deadlock(String name, Thread.State goal, Runnable one, Runnable other) {
        Thread first = start(name + "-1", null, one);
        start(name + "-2", goal, other);
        await(first, goal);
    }

    public static void main(String[] args) throws Exception {
        // Three kinds of action keep the compiler from betting on one, and losing.
        Runnable[] idle = {NOTHING, () -> Subject.sink++, () -> Subject.sink--};
        Object left = new Left();
        Object right = new Right();
        for (int i = 0; i < 30_000; i++) {
            holding(left, idle[i % 3], right);
            holdingConstant(idle[i % 3]);
        }

        Runnable monitorsMeet = meeting();
        deadlock("monitor", Thread.State.BLOCKED,
                () -> holding(left, monitorsMeet, right), () -> holding(right, monitorsMeet, left));
        Runnable locksMeet = meeting();
        ReentrantLock one = new ReentrantLock();
        ReentrantLock other = new ReentrantLock(true);
        deadlock("lock", Thread.State.WAITING,
                () -> locking(one, locksMeet, other), () -> locking(other, locksMeet, one));
        for (int i = 1; i <= 3; i++) {
            start("queued-" + i, Thread.State.BLOCKED, () -> entering(left));
        }
        start("a sleeper with a long name, größer", Thread.State.TIMED_WAITING,
                () -> holdingConstant(unchecked(() -> Thread.sleep(3_600_000))));
        Object signal = new StringBuilder();
        start("waiter", Thread.State.WAITING, () -> holding(signal, unchecked(signal::wait), signal));
        Runnable[] actions = {idle[0], idle[1], idle[2], Stuck::parkForGood};
        start("looper", Thread.State.WAITING, () -> looping(300_000, actions));
        Subject.ready();
        System.in.read();
    }
}
