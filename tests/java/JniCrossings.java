/** Java, C, Java, C, in calls so short that many samples land in the crossings themselves. */
public final class JniCrossings {
    public static void main(String[] args) {
        System.load(args[0]);
        down(1);
        Subject.ready();
        while (true) {
            Subject.sink = down(Subject.sink);
        }
    }

    static native long down(long x);

    static long up(long x) {
        return leaf(x) + 1;
    }

    static native long leaf(long x);
}
