import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntConsumer;

/** Compiles a class, stops in C beneath it, and unloads it, so that the next takes its addresses. */
public final class Evicted {
    public static final class Guest0 implements IntConsumer {
        @Override
        public void accept(int what) {
            leaf(what);
        }
    }

    static final class Loader extends ClassLoader {
        IntConsumer guest(String template, int number) throws Exception {
            byte[] bytes = template.replace("Guest0", "Guest" + number).getBytes(StandardCharsets.ISO_8859_1);
            return (IntConsumer) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static native void leaf(int what);

    static void visit(IntConsumer guest) {
        for (int i = 1; i <= 1000; i++) {
            guest.accept(i / 1000);
        }
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        byte[] file = Files.readAllBytes(Paths.get(Evicted.class.getResource("Evicted$Guest0.class").toURI()));
        for (int number = 1; number <= 9; number++) {
            visit(new Loader().guest(new String(file, StandardCharsets.ISO_8859_1), number));
            System.gc();
            Thread.sleep(20);
            System.gc();
        }
    }
}
