/** For -Xint: three lines with no calls, which repeat one statement 6 : 3 : 1. */
public final class LineCosts {
    public static void main(String[] args) {
        Subject.ready();
        run(1, 3);
    }

    static void run(long x, long k) {
        do {
            x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; // 60%
            x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; // 30%
            x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; x += k; // 10%
        } while (k != 0);
    }
}
