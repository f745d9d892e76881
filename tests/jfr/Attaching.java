/** A native thread attaches to the JVM, and allocates one large array. */
public final class Attaching {
    static volatile Object sink;

    static native void runOnNewThread();

    public static void main(String[] args) {
        System.load(args[0]);
        runOnNewThread();
    }

    static void allocate() {
        sink = new long[1_000_000];
    }
}
