import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.function.LongUnaryOperator;

/**
 * Gets {@code outer -> middle -> inner} compiled as one method, and then costs no CPU until a line
 * on stdin asks for some. Run it with -Xbatch. Each command is answered with "done".
 *
 * <ul>
 *   <li>"spin N": calls {@code outer} N times
 *   <li>"churn N": loads, compiles and unloads N copies of a class
 *   <li>"exit"
 * </ul>
 */
public final class Mapped {
    private static final long[] TABLE = new long[16];
    private static volatile long sink;

    public static final class Copy implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            return x * 31 + (x >>> 7);
        }
    }

    private static final class Loader extends ClassLoader {
        LongUnaryOperator copy(byte[] bytes) throws Exception {
            Class<?> type = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) type.getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        spin(10_000);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null && !line.equals("exit"); ) {
            String[] words = line.split(" ");
            if (words[0].equals("spin")) {
                spin(Integer.parseInt(words[1]));
            } else {
                churn(Integer.parseInt(words[1]));
            }
            System.out.println("done");
        }
    }

    private static void spin(int calls) {
        for (int i = 0; i < calls; i++) {
            sink = outer(sink | 1);
        }
    }

    private static long outer(long x) {
        for (int i = 0; i < 200; i++) {
            x = middle(x); // line of outer
        }
        return x;
    }

    private static long middle(long x) {
        return inner(x) ^ (x >>> 31); // line of middle
    }

    private static long inner(long x) {
        return x * 6364136223846793005L + (TABLE[(int) x & 15] += x); // line of inner
    }

    private static void churn(int copies) throws Exception {
        byte[] bytes;
        try (InputStream file = Mapped.class.getResourceAsStream("Mapped$Copy.class")) {
            bytes = new byte[file.available()];
            new DataInputStream(file).readFully(bytes);
        }
        for (int i = 0; i < copies; i++) {
            LongUnaryOperator copy = new Loader().copy(bytes);
            for (int call = 0; call < 3000; call++) {
                sink = copy.applyAsLong(call);
            }
            if (i % 100 == 99) {
                System.gc();
            }
        }
    }
}
