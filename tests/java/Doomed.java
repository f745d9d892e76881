import java.nio.file.Files;
import java.nio.file.Paths;

/** ROUNDS times, has a class compiled and at once unloaded. Run it with -Xbatch. */
public final class Doomed {
    public static final class Tenant implements Runnable {
        private int calls;

        @Override
        public void run() {
            calls++;
        }
    }

    private static final class Loader extends ClassLoader {
        Runnable tenant(byte[] bytes) throws Exception {
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    private static void compile(Runnable tenant) {
        for (int call = 0; call < 1000; call++) {
            tenant.run();
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get(Doomed.class.getResource("Doomed$Tenant.class").toURI()));
        // The writer learns of the service thread from the first event.
        compile(new Tenant());
        Thread.sleep(500);
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            compile(new Loader().tenant(bytes));
            System.gc();
            Thread.sleep(20);
        }
    }
}
