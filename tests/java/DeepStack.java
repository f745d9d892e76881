/** Spins under exactly DEPTH frames of {@code descend}, after WARMUP quick descents. */
public final class DeepStack {
    public static void main(String[] args) {
        int depth = Integer.parseInt(args[0]);
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            descend(depth, false);
        }
        descend(depth, true);
    }

    static long descend(int depth, boolean stay) {
        return 1 + (depth > 1 ? descend(depth - 1, stay) : spin(stay));
    }

    static long spin(boolean stay) {
        if (stay) {
            Subject.ready();
        }
        while (stay) {
            Subject.sink++;
        }
        return 0;
    }
}
