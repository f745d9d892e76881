/** The second version: {@code descend} calls {@code right}, and each method has other lines. */
final class StormVictim {
    static long right(long x, boolean surprise) {
        for (int i = 0; i < 20; i++) {
            x = x * x + 5;
        }
        return surprise ? x / 3 : x;
    }

    static long descend(int depth, long x, boolean surprise) {
        if (depth > 1) {
            return descend(depth - 1, x, surprise) + 1;
        }
        return right(x, surprise) + 1;
    }

    static long left(long x, boolean surprise) {
        for (int i = 0; i < 20; i++) {
            x = x * x + 7;
        }
        return surprise ? x / 3 : x;
    }
}
