/** The first version: {@code descend} calls {@code left}. See Storm. */
final class StormVictim {
    static long descend(int depth, long x, boolean surprise) {
        if (depth > 1) {
            return descend(depth - 1, x, surprise) + 1;
        }
        return left(x, surprise) + 1;
    }

    static long left(long x, boolean surprise) {
        for (int i = 0; i < 20; i++) {
            x = x * x + 1;
        }
        return surprise ? x / 3 : x;
    }

    static long right(long x, boolean surprise) {
        for (int i = 0; i < 20; i++) {
            x = x * x + 3;
        }
        return surprise ? x / 3 : x;
    }
}
