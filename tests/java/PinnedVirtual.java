// requires JDK 21
/** A virtual thread that blocks its carrier, while most of its frames are still frozen. */
public final class PinnedVirtual {
    static final int DEPTH = 100;

    static void descend(int depth) throws Exception {
        if (depth > 1) {
            descend(depth - 1);
            return;
        }
        Thread.sleep(1);
        Subject.ready();
        System.in.read();
    }

    public static void main(String[] args) throws Exception {
        Thread.startVirtualThread(() -> {
            try {
                descend(DEPTH);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }).join();
    }
}
