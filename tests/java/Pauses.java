import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.util.Random;

/**
 * Makes collection pauses and slow safepoints. Each line of input, or each argument, is a command
 * and a number, such as "churn 500".
 */
public class Pauses {
    static final int MIB = 1 << 20;
    static final Object[] kept = new Object[2000];
    static final Object[] ballast = new Object[4096];
    static final Random random = new Random(1);
    static volatile boolean holding;
    static volatile long sink;
    static long[] from, to;

    /** Allocates garbage, some of which grows old, and asks for one collection. */
    static void churn(int mib) {
        int count = mib * (MIB / 16384);
        for (int i = 0; i < count; i++) {
            kept[random.nextInt(i % 16 == 0 ? kept.length : 50)] = new byte[16384];
            if (i == count / 2) {
                System.gc();
            }
        }
    }

    /** Fills the heap without a collection. */
    static void keep(int mib) {
        for (int i = 0; i < mib * 128; i++) {
            ballast[i] = new byte[MIB / 128];
        }
    }

    /** Compiled, this has no safepoint poll. */
    static long countedLoop(int rounds) {
        long value = 1;
        for (int i = 0; i < rounds; i++) {
            value = value * 6364136223846793005L + (value >>> 29) + i;
        }
        return value;
    }

    static void hugeCopy(int length) {
        System.arraycopy(from, 0, to, 0, length);
    }

    static void pollingLoop() {
        while (holding) {
            sink++;
        }
    }

    static void inNativeCode() {
        java.util.zip.Deflater deflater = new java.util.zip.Deflater();
        byte[] input = new byte[1024], output = new byte[4096];
        while (holding) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.start();
        return thread;
    }

    /** One thread holds up each of some safepoints, among others that are as busy. */
    static void hold(Runnable slow, int safepoints) throws InterruptedException {
        holding = true;
        Thread[] threads = {
            start("culprit", () -> {
                while (holding) {
                    slow.run();
                }
            }),
            start("innocent-java", Pauses::pollingLoop),
            start("innocent-native", Pauses::inNativeCode),
        };
        for (int i = 0; i < safepoints; i++) {
            Thread.sleep(15);
            Thread.getAllStackTraces();
        }
        holding = false;
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void run(String command, int number) throws InterruptedException {
        switch (command) {
            case "churn":
                churn(number);
                break;
            case "keep":
                keep(number);
                break;
            case "collect":
                for (int i = 0; i < number; i++) {
                    System.gc();
                }
                break;
            case "warm":
                from = new long[number * (MIB / 8)];
                to = new long[from.length];
                for (int i = 0; i < 30000; i++) {
                    sink += countedLoop(100);
                    hugeCopy(1);
                }
                break;
            case "loop":
                hold(() -> sink += countedLoop(50_000_000), number);
                break;
            case "copy":
                hold(() -> hugeCopy(from.length), number);
                break;
            case "heap":
                MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
                // On JDK 8, G1's MXBean has the use as of the last collection.
                long used = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
                System.out.println("heap " + used + " " + heap.getCommitted());
                break;
            default:
                throw new IllegalArgumentException(command);
        }
    }

    static void run(String line) throws InterruptedException {
        String[] words = line.split(" ");
        run(words[0], Integer.parseInt(words[1]));
        System.out.println("done");
    }

    public static void main(String[] arguments) throws Exception {
        for (String argument : arguments) {
            run(argument);
        }
        if (arguments.length > 0) {
            return;
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            run(line);
        }
    }
}
