/** Starts, works a little in main and in a shutdown hook, and ends. */
public final class BriefLife {
    public static void main(String[] args) throws InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(BriefLife::farewell));
        work();
        // The first samples wait for libraries to load, and can be walked only while the JVM lives.
        Thread.sleep(1500);
    }

    static void farewell() {
        work();
    }

    static void work() {
        for (int i = 0; i < 10_000_000; i++) {
            Subject.sink++;
        }
    }
}
