import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Loads, compiles and unloads a class every 40 ms. All are copies of Tenant0000 under another
 * number, so each fits the addresses of the last. The path to a tenant spells its number in
 * binary, in frames of {@code zero} and {@code one}: a stack proves whose code ran.
 */
public final class ClassChurn {
    static final int BITS = 12;

    static final class Loader extends ClassLoader {
        LongUnaryOperator tenant(String template, int number) throws Exception {
            String digits = Integer.toString(10_000 + number).substring(1);
            byte[] bytes = template.replace("0000", digits).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> tenant = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) tenant.getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] file = Files.readAllBytes(Paths.get(Tenant0000.class.getResource("Tenant0000.class").toURI()));
        String template = new String(file, StandardCharsets.ISO_8859_1);
        for (int round = 1; ; round++) {
            int number = round % (1 << BITS);
            spell(BITS, number, new Loader().tenant(template, number));
            System.gc();
            if (round == 5) {
                Subject.ready();
            }
            if (round % 10 == 0) {
                System.out.println("unloaded=" + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
            }
        }
    }

    static void spell(int bits, int number, LongUnaryOperator tenant) {
        if (bits == 0) {
            visit(tenant);
        } else if ((number >> (bits - 1) & 1) == 0) {
            zero(bits - 1, number, tenant);
        } else {
            one(bits - 1, number, tenant);
        }
    }

    static void zero(int bits, int number, LongUnaryOperator tenant) {
        spell(bits, number, tenant);
    }

    static void one(int bits, int number, LongUnaryOperator tenant) {
        spell(bits, number, tenant);
    }

    static void visit(LongUnaryOperator tenant) {
        for (long end = System.nanoTime() + 35_000_000; System.nanoTime() < end; ) {
            Subject.sink = tenant.applyAsLong(Subject.sink);
        }
    }
}
