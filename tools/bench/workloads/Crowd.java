import java.util.concurrent.ThreadLocalRandom;

/**
 * Keeps THREADS busy, each under DEPTH frames and then one of PATHS sequences of calls.
 *
 * <pre>java Crowd THREADS DEPTH PATHS</pre>
 */
public final class Crowd {
    private static volatile long sink;

    public static void main(String[] args) {
        int depth = Integer.parseInt(args[1]);
        int paths = Integer.parseInt(args[2]);
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Thread thread = new Thread(() -> {
                while (true) {
                    descend(depth, ThreadLocalRandom.current().nextInt(paths));
                }
            });
            thread.start();
        }
        System.out.println("ready");
    }

    private static void descend(int depth, int path) {
        if (depth > 0) {
            descend(depth - 1, path);
        } else {
            follow(path);
        }
    }

    private static void follow(int path) {
        if (path == 0) {
            for (int i = 0; i < 5_000; i++) {
                sink++;
            }
        } else if (path % 2 == 0) {
            follow(path / 2);
        } else {
            odd(path / 2);
        }
    }

    private static void odd(int path) {
        follow(path);
    }
}
